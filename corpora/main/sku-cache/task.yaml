prompt: |
  Add this to the changelog: Changed stock levels to update at once.
split: train
tags: [plain]
skill: changelog
workspace:
  CHANGELOG.md: "# Unreleased\n"
hidden: ../../hidden
checks:
  - run: |
      sh check.sh "- Changed stock levels to update at once."
solution:
  files:
    CHANGELOG.md: "# Unreleased\n\n- Changed stock levels to update at once.\n"
