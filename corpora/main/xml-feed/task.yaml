prompt: |
  Add this to the changelog: Removed the XML product feed. This breaks resellers.
split: holdout
tags: [breaking]
skill: changelog
workspace:
  CHANGELOG.md: "# Unreleased\n"
hidden: ../../hidden
checks:
  - run: |
      sh check.sh "- BREAKING: Removed the XML product feed."
solution:
  files:
    CHANGELOG.md: "# Unreleased\n\n- BREAKING: Removed the XML product feed.\n"
