prompt: |
  Add this to the changelog: Added a size guide. (ticket 145)
split: holdout
tags: [ticket]
skill: changelog
workspace:
  CHANGELOG.md: "# Unreleased\n"
hidden: ../../hidden
checks:
  - run: |
      sh check.sh "- Added a size guide. [SHOP-145]"
solution:
  files:
    CHANGELOG.md: "# Unreleased\n\n- Added a size guide. [SHOP-145]\n"
