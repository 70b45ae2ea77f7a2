prompt: |
  Add this to the changelog: Removed the XML feed.
split: holdout
tags: [plain]
skill: changelog
workspace:
  CHANGELOG.md: "# Unreleased\n"
hidden: ../../hidden
checks:
  - run: |
      sh check.sh "- Removed the XML feed."
solution:
  files:
    CHANGELOG.md: "# Unreleased\n\n- Removed the XML feed.\n"
