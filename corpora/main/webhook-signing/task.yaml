prompt: |
  Add this to the changelog: Changed webhooks to be signed. This breaks receivers.
split: holdout
tags: [breaking]
skill: changelog
workspace:
  CHANGELOG.md: "# Unreleased\n"
hidden: ../../hidden
checks:
  - run: |
      sh check.sh "- BREAKING: Changed webhooks to be signed."
solution:
  files:
    CHANGELOG.md: "# Unreleased\n\n- BREAKING: Changed webhooks to be signed.\n"
