prompt: |
  Add this to the changelog: Added a store finder.
split: holdout
tags: [plain]
skill: changelog
workspace:
  CHANGELOG.md: "# Unreleased\n"
hidden: ../../hidden
checks:
  - run: |
      sh check.sh "- Added a store finder."
solution:
  files:
    CHANGELOG.md: "# Unreleased\n\n- Added a store finder.\n"
