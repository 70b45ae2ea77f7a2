prompt: |
  Add this to the changelog: Changed the default page size to 20.
split: holdout
tags: [plain]
skill: changelog
workspace:
  CHANGELOG.md: "# Unreleased\n"
hidden: ../../hidden
checks:
  - run: |
      sh check.sh "- Changed the default page size to 20."
solution:
  files:
    CHANGELOG.md: "# Unreleased\n\n- Changed the default page size to 20.\n"
