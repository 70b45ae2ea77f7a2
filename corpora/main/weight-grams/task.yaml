prompt: |
  Add this to the changelog: Changed weights to grams.
split: holdout
tags: [plain]
skill: changelog
workspace:
  CHANGELOG.md: "# Unreleased\n"
hidden: ../../hidden
checks:
  - run: |
      sh check.sh "- Changed weights to grams."
solution:
  files:
    CHANGELOG.md: "# Unreleased\n\n- Changed weights to grams.\n"
