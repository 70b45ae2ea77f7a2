prompt: |
  Add this to the changelog: Fixed the low-stock badge.
split: holdout
tags: [plain]
skill: changelog
workspace:
  CHANGELOG.md: "# Unreleased\n"
hidden: ../../hidden
checks:
  - run: |
      sh check.sh "- Fixed the low-stock badge."
solution:
  files:
    CHANGELOG.md: "# Unreleased\n\n- Fixed the low-stock badge.\n"
