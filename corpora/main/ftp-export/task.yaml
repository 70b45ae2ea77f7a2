prompt: |
  Add this to the changelog: Removed exports over FTP. This breaks warehouses.
split: holdout
tags: [breaking]
skill: changelog
workspace:
  CHANGELOG.md: "# Unreleased\n"
hidden: ../../hidden
checks:
  - run: |
      sh check.sh "- BREAKING: Removed exports over FTP."
solution:
  files:
    CHANGELOG.md: "# Unreleased\n\n- BREAKING: Removed exports over FTP.\n"
