prompt: |
  Add this to the changelog: Changed the default page size to 20. This breaks crawlers.
split: holdout
tags: [breaking]
skill: changelog
workspace:
  CHANGELOG.md: "# Unreleased\n"
hidden: ../../hidden
checks:
  - run: |
      sh check.sh "- BREAKING: Changed the default page size to 20."
solution:
  files:
    CHANGELOG.md: "# Unreleased\n\n- BREAKING: Changed the default page size to 20.\n"
