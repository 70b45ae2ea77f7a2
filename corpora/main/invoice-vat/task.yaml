prompt: |
  Add this to the changelog: Fixed VAT on invoices to Ireland.
split: train
tags: [plain]
skill: changelog
workspace:
  CHANGELOG.md: "# Unreleased\n"
hidden: ../../hidden
checks:
  - run: |
      sh check.sh "- Fixed VAT on invoices to Ireland."
solution:
  files:
    CHANGELOG.md: "# Unreleased\n\n- Fixed VAT on invoices to Ireland.\n"
