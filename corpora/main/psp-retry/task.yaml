prompt: |
  Add this to the changelog: Added a second try for declined payments.
split: train
tags: [plain]
skill: changelog
workspace:
  CHANGELOG.md: "# Unreleased\n"
hidden: ../../hidden
checks:
  - run: |
      sh check.sh "- Added a second try for declined payments."
solution:
  files:
    CHANGELOG.md: "# Unreleased\n\n- Added a second try for declined payments.\n"
