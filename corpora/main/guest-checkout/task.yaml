prompt: |
  Add this to the changelog: Added guest checkout. (ticket 96)
split: holdout
tags: [ticket]
skill: changelog
workspace:
  CHANGELOG.md: "# Unreleased\n"
hidden: ../../hidden
checks:
  - run: |
      sh check.sh "- Added guest checkout. [SHOP-96]"
solution:
  files:
    CHANGELOG.md: "# Unreleased\n\n- Added guest checkout. [SHOP-96]\n"
