prompt: |
  Add this to the changelog: Removed the legacy theme.
split: holdout
tags: [plain]
skill: changelog
workspace:
  CHANGELOG.md: "# Unreleased\n"
hidden: ../../hidden
checks:
  - run: |
      sh check.sh "- Removed the legacy theme."
solution:
  files:
    CHANGELOG.md: "# Unreleased\n\n- Removed the legacy theme.\n"
