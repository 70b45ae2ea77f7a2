prompt: |
  Add this to the changelog: Changed image hosting to the CDN.
split: train
tags: [wording]
skill: changelog
workspace:
  CHANGELOG.md: "# Unreleased\n"
hidden: ../../hidden
checks:
  - run: |
      sh check.sh "- Changed product photos to load faster."
solution:
  files:
    CHANGELOG.md: "# Unreleased\n\n- Changed product photos to load faster.\n"
