prompt: |
  Add this to the changelog: Fixed a redirect loop at login. (ticket 617)
split: train
tags: [ticket]
skill: changelog
workspace:
  CHANGELOG.md: "# Unreleased\n"
hidden: ../../hidden
checks:
  - run: |
      sh check.sh "- Fixed a redirect loop at login. [SHOP-617]"
solution:
  files:
    CHANGELOG.md: "# Unreleased\n\n- Fixed a redirect loop at login. [SHOP-617]\n"
