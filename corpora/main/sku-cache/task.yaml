prompt: |
  Add this to the changelog: Changed the SKU cache to write-through.
split: train
tags: [wording]
skill: changelog
workspace:
  CHANGELOG.md: "# Unreleased\n"
hidden: ../../hidden
checks:
  - run: |
      sh check.sh "- Changed stock levels to update at once."
solution:
  files:
    CHANGELOG.md: "# Unreleased\n\n- Changed stock levels to update at once.\n"
