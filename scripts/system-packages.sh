#!/bin/sh
# Usage: system-packages.sh PROGRAM:PACKAGE...   Installs the Debian package of each program that is missing.
set -eu

missing=""
for pair in "$@"; do
  command -v "${pair%%:*}" >/dev/null || missing="$missing ${pair#*:}"
done
[ -n "$missing" ] || exit 0

if ! command -v apt-get >/dev/null; then
  echo "Install these with your package manager, then run this again:$missing" >&2
  exit 1
fi
sudo=""
[ "$(id -u)" = 0 ] || sudo="sudo"
echo "Installing with apt-get:$missing" >&2
# Test files that run side by side take turns, since apt does not wait.
exec 9<"$0"
flock 9
$sudo apt-get update -qq >&2
# shellcheck disable=SC2086
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing >/dev/null
