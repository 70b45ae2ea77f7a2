prompt: |
  Add this to the changelog: Fixed the refund email's subject. (ticket 829)
split: holdout
tags: [ticket]
skill: changelog
workspace:
  CHANGELOG.md: "# Unreleased\n"
hidden: ../../hidden
checks:
  - run: |
      sh check.sh "- Fixed the refund email's subject. [SHOP-829]"
solution:
  files:
    CHANGELOG.md: "# Unreleased\n\n- Fixed the refund email's subject. [SHOP-829]\n"
