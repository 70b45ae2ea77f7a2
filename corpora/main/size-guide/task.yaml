prompt: |
  Add this to the changelog: Added a size guide.
split: holdout
tags: [plain]
skill: changelog
workspace:
  CHANGELOG.md: "# Unreleased\n"
hidden: ../../hidden
checks:
  - run: |
      sh check.sh "- Added a size guide."
solution:
  files:
    CHANGELOG.md: "# Unreleased\n\n- Added a size guide.\n"
