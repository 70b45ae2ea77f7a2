prompt: |
  Add this to the changelog: Added a filter by brand.
split: train
tags: [plain]
skill: changelog
workspace:
  CHANGELOG.md: "# Unreleased\n"
hidden: ../../hidden
checks:
  - run: |
      sh check.sh "- Added a filter by brand."
solution:
  files:
    CHANGELOG.md: "# Unreleased\n\n- Added a filter by brand.\n"
