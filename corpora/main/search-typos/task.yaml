prompt: |
  Add this to the changelog: Added typo tolerance to search.
split: train
tags: [plain]
skill: changelog
workspace:
  CHANGELOG.md: "# Unreleased\n"
hidden: ../../hidden
checks:
  - run: |
      sh check.sh "- Added typo tolerance to search."
solution:
  files:
    CHANGELOG.md: "# Unreleased\n\n- Added typo tolerance to search.\n"
