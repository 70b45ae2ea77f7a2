prompt: |
  Add this to the changelog: Added notes to orders. (ticket 281)
split: holdout
tags: [ticket]
skill: changelog
workspace:
  CHANGELOG.md: "# Unreleased\n"
hidden: ../../hidden
checks:
  - run: |
      sh check.sh "- Added notes to orders. [SHOP-281]"
solution:
  files:
    CHANGELOG.md: "# Unreleased\n\n- Added notes to orders. [SHOP-281]\n"
