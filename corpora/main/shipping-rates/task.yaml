prompt: |
  Add this to the changelog: Changed shipping rates from 15 April 2031.
split: train
tags: [date]
skill: changelog
workspace:
  CHANGELOG.md: "# Unreleased\n"
hidden: ../../hidden
checks:
  - run: |
      sh check.sh "- Changed shipping rates from 2031-04-15."
solution:
  files:
    CHANGELOG.md: "# Unreleased\n\n- Changed shipping rates from 2031-04-15.\n"
