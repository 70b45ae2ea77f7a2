prompt: |
  Add this to the changelog: Added retries to the PSP client.
split: train
tags: [wording]
skill: changelog
workspace:
  CHANGELOG.md: "# Unreleased\n"
hidden: ../../hidden
checks:
  - run: |
      sh check.sh "- Added a second try for declined payments."
solution:
  files:
    CHANGELOG.md: "# Unreleased\n\n- Added a second try for declined payments.\n"
