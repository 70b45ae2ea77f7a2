prompt: |
  Add this to the changelog: Added sharing of wishlists. (ticket 233)
split: train
tags: [ticket]
skill: changelog
workspace:
  CHANGELOG.md: "# Unreleased\n"
hidden: ../../hidden
checks:
  - run: |
      sh check.sh "- Added sharing of wishlists. [SHOP-233]"
solution:
  files:
    CHANGELOG.md: "# Unreleased\n\n- Added sharing of wishlists. [SHOP-233]\n"
