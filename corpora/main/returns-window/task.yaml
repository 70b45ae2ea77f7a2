prompt: |
  Add this to the changelog: Changed the returns policy from 1 June 2031.
split: holdout
tags: [date]
skill: changelog
workspace:
  CHANGELOG.md: "# Unreleased\n"
hidden: ../../hidden
checks:
  - run: |
      sh check.sh "- Changed the returns policy from 2031-06-01."
solution:
  files:
    CHANGELOG.md: "# Unreleased\n\n- Changed the returns policy from 2031-06-01.\n"
