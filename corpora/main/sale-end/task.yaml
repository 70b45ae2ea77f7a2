prompt: |
  Add this to the changelog: Changed the winter sale to end on 3 March 2031.
split: train
tags: [date]
skill: changelog
workspace:
  CHANGELOG.md: "# Unreleased\n"
hidden: ../../hidden
checks:
  - run: |
      sh check.sh "- Changed the winter sale to end on 2031-03-03."
solution:
  files:
    CHANGELOG.md: "# Unreleased\n\n- Changed the winter sale to end on 2031-03-03.\n"
