prompt: |
  Add this to the changelog: Removed the legacy theme. This breaks custom shops.
split: holdout
tags: [breaking]
skill: changelog
workspace:
  CHANGELOG.md: "# Unreleased\n"
hidden: ../../hidden
checks:
  - run: |
      sh check.sh "- BREAKING: Removed the legacy theme."
solution:
  files:
    CHANGELOG.md: "# Unreleased\n\n- BREAKING: Removed the legacy theme.\n"
