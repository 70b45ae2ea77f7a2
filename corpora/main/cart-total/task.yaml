prompt: |
  Add this to the changelog: Fixed the cart total for gift cards. (ticket 412)
split: train
tags: [ticket]
skill: changelog
workspace:
  CHANGELOG.md: "# Unreleased\n"
hidden: ../../hidden
checks:
  - run: |
      sh check.sh "- Fixed the cart total for gift cards. [SHOP-412]"
solution:
  files:
    CHANGELOG.md: "# Unreleased\n\n- Fixed the cart total for gift cards. [SHOP-412]\n"
