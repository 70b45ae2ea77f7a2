prompt: |
  Add this to the changelog: Removed version 1 of the orders API. This breaks old apps.
split: train
tags: [breaking]
skill: changelog
workspace:
  CHANGELOG.md: "# Unreleased\n"
hidden: ../../hidden
checks:
  - run: |
      sh check.sh "- BREAKING: Removed version 1 of the orders API."
solution:
  files:
    CHANGELOG.md: "# Unreleased\n\n- BREAKING: Removed version 1 of the orders API.\n"
