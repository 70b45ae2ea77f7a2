prompt: |
  Add this to the changelog: Fixed the low-stock badge. (ticket 354)
split: holdout
tags: [ticket]
skill: changelog
workspace:
  CHANGELOG.md: "# Unreleased\n"
hidden: ../../hidden
checks:
  - run: |
      sh check.sh "- Fixed the low-stock badge. [SHOP-354]"
solution:
  files:
    CHANGELOG.md: "# Unreleased\n\n- Fixed the low-stock badge. [SHOP-354]\n"
