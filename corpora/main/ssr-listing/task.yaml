prompt: |
  Add this to the changelog: Changed listings to server-side rendering.
split: holdout
tags: [wording]
skill: changelog
workspace:
  CHANGELOG.md: "# Unreleased\n"
hidden: ../../hidden
checks:
  - run: |
      sh check.sh "- Changed category pages to open faster."
solution:
  files:
    CHANGELOG.md: "# Unreleased\n\n- Changed category pages to open faster.\n"
