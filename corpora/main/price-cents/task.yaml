prompt: |
  Add this to the changelog: Changed prices to whole cents. This breaks exports.
split: train
tags: [breaking]
skill: changelog
workspace:
  CHANGELOG.md: "# Unreleased\n"
hidden: ../../hidden
checks:
  - run: |
      sh check.sh "- BREAKING: Changed prices to whole cents."
solution:
  files:
    CHANGELOG.md: "# Unreleased\n\n- BREAKING: Changed prices to whole cents.\n"
