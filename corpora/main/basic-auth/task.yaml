prompt: |
  Add this to the changelog: Removed basic authentication. This breaks scripts.
split: holdout
tags: [breaking]
skill: changelog
workspace:
  CHANGELOG.md: "# Unreleased\n"
hidden: ../../hidden
checks:
  - run: |
      sh check.sh "- BREAKING: Removed basic authentication."
solution:
  files:
    CHANGELOG.md: "# Unreleased\n\n- BREAKING: Removed basic authentication.\n"
