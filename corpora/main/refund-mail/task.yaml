prompt: |
  Add this to the changelog: Fixed the refund email's subject.
split: holdout
tags: [plain]
skill: changelog
workspace:
  CHANGELOG.md: "# Unreleased\n"
hidden: ../../hidden
checks:
  - run: |
      sh check.sh "- Fixed the refund email's subject."
solution:
  files:
    CHANGELOG.md: "# Unreleased\n\n- Fixed the refund email's subject.\n"
