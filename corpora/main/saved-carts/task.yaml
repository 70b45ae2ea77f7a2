prompt: |
  Add this to the changelog: Added saved carts.
split: train
tags: [plain]
skill: changelog
workspace:
  CHANGELOG.md: "# Unreleased\n"
hidden: ../../hidden
checks:
  - run: |
      sh check.sh "- Added saved carts."
solution:
  files:
    CHANGELOG.md: "# Unreleased\n\n- Added saved carts.\n"
