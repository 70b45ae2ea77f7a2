prompt: |
  Add this to the changelog: Added recently viewed items.
split: holdout
tags: [plain]
skill: changelog
workspace:
  CHANGELOG.md: "# Unreleased\n"
hidden: ../../hidden
checks:
  - run: |
      sh check.sh "- Added recently viewed items."
solution:
  files:
    CHANGELOG.md: "# Unreleased\n\n- Added recently viewed items.\n"
