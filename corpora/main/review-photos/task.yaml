prompt: |
  Add this to the changelog: Added photos to reviews. (ticket 470)
split: holdout
tags: [ticket]
skill: changelog
workspace:
  CHANGELOG.md: "# Unreleased\n"
hidden: ../../hidden
checks:
  - run: |
      sh check.sh "- Added photos to reviews. [SHOP-470]"
solution:
  files:
    CHANGELOG.md: "# Unreleased\n\n- Added photos to reviews. [SHOP-470]\n"
