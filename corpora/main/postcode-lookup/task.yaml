prompt: |
  Add this to the changelog: Fixed postcode lookup in Wales.
split: holdout
tags: [plain]
skill: changelog
workspace:
  CHANGELOG.md: "# Unreleased\n"
hidden: ../../hidden
checks:
  - run: |
      sh check.sh "- Fixed postcode lookup in Wales."
solution:
  files:
    CHANGELOG.md: "# Unreleased\n\n- Fixed postcode lookup in Wales.\n"
