prompt: |
  Add this to the changelog: Added a dark mode.
split: train
tags: [plain]
skill: changelog
workspace:
  CHANGELOG.md: "# Unreleased\n"
hidden: ../../hidden
checks:
  - run: |
      sh check.sh "- Added a dark mode."
solution:
  files:
    CHANGELOG.md: "# Unreleased\n\n- Added a dark mode.\n"
