prompt: |
  Add this to the changelog: Added gift wrapping.
split: holdout
tags: [plain]
skill: changelog
workspace:
  CHANGELOG.md: "# Unreleased\n"
hidden: ../../hidden
checks:
  - run: |
      sh check.sh "- Added gift wrapping."
solution:
  files:
    CHANGELOG.md: "# Unreleased\n\n- Added gift wrapping.\n"
