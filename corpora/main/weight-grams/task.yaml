prompt: |
  Add this to the changelog: Changed weights to grams. This breaks carriers.
split: holdout
tags: [breaking]
skill: changelog
workspace:
  CHANGELOG.md: "# Unreleased\n"
hidden: ../../hidden
checks:
  - run: |
      sh check.sh "- BREAKING: Changed weights to grams."
solution:
  files:
    CHANGELOG.md: "# Unreleased\n\n- BREAKING: Changed weights to grams.\n"
