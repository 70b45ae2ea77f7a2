prompt: |
  Add this to the changelog: Changed the session TTL to 30 days.
split: holdout
tags: [wording]
skill: changelog
workspace:
  CHANGELOG.md: "# Unreleased\n"
hidden: ../../hidden
checks:
  - run: |
      sh check.sh "- Changed sign-ins to last a month."
solution:
  files:
    CHANGELOG.md: "# Unreleased\n\n- Changed sign-ins to last a month.\n"
