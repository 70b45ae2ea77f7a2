prompt: |
  Add this to the changelog: Added photos to reviews.
split: holdout
tags: [plain]
skill: changelog
workspace:
  CHANGELOG.md: "# Unreleased\n"
hidden: ../../hidden
checks:
  - run: |
      sh check.sh "- Added photos to reviews."
solution:
  files:
    CHANGELOG.md: "# Unreleased\n\n- Added photos to reviews.\n"
