prompt: |
  Add this to the changelog: Changed old vouchers to expire on 9 May 2031.
split: holdout
tags: [date]
skill: changelog
workspace:
  CHANGELOG.md: "# Unreleased\n"
hidden: ../../hidden
checks:
  - run: |
      sh check.sh "- Changed old vouchers to expire on 2031-05-09."
solution:
  files:
    CHANGELOG.md: "# Unreleased\n\n- Changed old vouchers to expire on 2031-05-09.\n"
