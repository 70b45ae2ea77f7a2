prompt: |
  Add this to the changelog: Added typo tolerance to search. (ticket 388)
split: train
tags: [ticket]
skill: changelog
workspace:
  CHANGELOG.md: "# Unreleased\n"
hidden: ../../hidden
checks:
  - run: |
      sh check.sh "- Added typo tolerance to search. [SHOP-388]"
solution:
  files:
    CHANGELOG.md: "# Unreleased\n\n- Added typo tolerance to search. [SHOP-388]\n"
