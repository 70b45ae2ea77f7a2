prompt: |
  Add this to the changelog: Changed order ids to strings. This breaks integrations.
split: holdout
tags: [breaking]
skill: changelog
workspace:
  CHANGELOG.md: "# Unreleased\n"
hidden: ../../hidden
checks:
  - run: |
      sh check.sh "- BREAKING: Changed order ids to strings."
solution:
  files:
    CHANGELOG.md: "# Unreleased\n\n- BREAKING: Changed order ids to strings.\n"
