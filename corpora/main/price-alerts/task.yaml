prompt: |
  Add this to the changelog: Added price alerts.
split: train
tags: [plain]
skill: changelog
workspace:
  CHANGELOG.md: "# Unreleased\n"
hidden: ../../hidden
checks:
  - run: |
      sh check.sh "- Added price alerts."
solution:
  files:
    CHANGELOG.md: "# Unreleased\n\n- Added price alerts.\n"
