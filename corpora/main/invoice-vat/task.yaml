prompt: |
  Add this to the changelog: Fixed VAT on invoices to Ireland. (ticket 501)
split: train
tags: [ticket]
skill: changelog
workspace:
  CHANGELOG.md: "# Unreleased\n"
hidden: ../../hidden
checks:
  - run: |
      sh check.sh "- Fixed VAT on invoices to Ireland. [SHOP-501]"
solution:
  files:
    CHANGELOG.md: "# Unreleased\n\n- Fixed VAT on invoices to Ireland. [SHOP-501]\n"
