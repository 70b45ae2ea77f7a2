prompt: |
  Add this to the changelog: Added sharing of wishlists.
split: train
tags: [plain]
skill: changelog
workspace:
  CHANGELOG.md: "# Unreleased\n"
hidden: ../../hidden
checks:
  - run: |
      sh check.sh "- Added sharing of wishlists."
solution:
  files:
    CHANGELOG.md: "# Unreleased\n\n- Added sharing of wishlists.\n"
