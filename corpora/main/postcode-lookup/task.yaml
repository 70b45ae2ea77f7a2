prompt: |
  Add this to the changelog: Fixed postcode lookup in Wales. (ticket 558)
split: holdout
tags: [ticket]
skill: changelog
workspace:
  CHANGELOG.md: "# Unreleased\n"
hidden: ../../hidden
checks:
  - run: |
      sh check.sh "- Fixed postcode lookup in Wales. [SHOP-558]"
solution:
  files:
    CHANGELOG.md: "# Unreleased\n\n- Fixed postcode lookup in Wales. [SHOP-558]\n"
