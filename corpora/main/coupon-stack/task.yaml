prompt: |
  Add this to the changelog: Fixed coupons that stacked twice. (ticket 702)
split: holdout
tags: [ticket]
skill: changelog
workspace:
  CHANGELOG.md: "# Unreleased\n"
hidden: ../../hidden
checks:
  - run: |
      sh check.sh "- Fixed coupons that stacked twice. [SHOP-702]"
solution:
  files:
    CHANGELOG.md: "# Unreleased\n\n- Fixed coupons that stacked twice. [SHOP-702]\n"
