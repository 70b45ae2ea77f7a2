prompt: |
  Add this to the changelog: Fixed the links in the footer.
split: holdout
tags: [plain]
skill: changelog
workspace:
  CHANGELOG.md: "# Unreleased\n"
hidden: ../../hidden
checks:
  - run: |
      sh check.sh "- Fixed the links in the footer."
solution:
  files:
    CHANGELOG.md: "# Unreleased\n\n- Fixed the links in the footer.\n"
