#!/bin/sh
# Usage: check.sh ENTRY   Passes if CHANGELOG.md holds that entry, and else names the house rule that was broken.
grep -qxF -- "$1" CHANGELOG.md && exit 0

if grep -q '(ticket ' CHANGELOG.md; then
  echo 'Write a ticket as `[SHOP-123]`.'
elif grep -q 'This breaks' CHANGELOG.md; then
  echo 'Mark a breaking change with `BREAKING:`.'
elif grep -qE '[0-9] [A-Z][a-z]+ 20[0-9][0-9]' CHANGELOG.md; then
  echo 'Write a date as `2030-12-31`.'
elif ! grep -q '^- ' CHANGELOG.md; then
  echo 'The entry is missing from the list.'
else
  echo 'Word the entry the way our customers would.'
fi
exit 1
