#!/bin/sh
# Installs what a checkout lacks, says what it installs, and builds.
set -eu
cd "$(dirname "$0")/.."

sh scripts/system-packages.sh bwrap:bubblewrap git:git prlimit:util-linux
if [ ! node_modules/.package-lock.json -nt package-lock.json ]; then
  echo "Installing npm packages" >&2
  npm ci --ignore-scripts --no-audit --no-fund >&2
fi
node scripts/build.mjs
