prompt: |
  Add this to the changelog: Changed loyalty points to expire on 30 November 2031.
split: holdout
tags: [date]
skill: changelog
workspace:
  CHANGELOG.md: "# Unreleased\n"
hidden: ../../hidden
checks:
  - run: |
      sh check.sh "- Changed loyalty points to expire on 2031-11-30."
solution:
  files:
    CHANGELOG.md: "# Unreleased\n\n- Changed loyalty points to expire on 2031-11-30.\n"
