#!/bin/sh
# Installs the servers that the queue's tests start: Redis, and SeaweedFS for S3. EVOLVE_SERVERS names a folder to share.
set -eu
cd "$(dirname "$0")/.."

folder="${EVOLVE_SERVERS:-.cache/servers}"

sh scripts/system-packages.sh redis-server:redis-server openssl:openssl
[ ! -x "$folder/bin/weed" ] || exit 0

if ! command -v micromamba >/dev/null; then
  echo "The S3 tests need SeaweedFS. Install micromamba and run this again, or put weed in $folder/bin." >&2
  exit 1
fi
echo "Installing in $folder, for tests only: seaweedfs" >&2
mkdir -p "$(dirname "$folder")"
micromamba create --yes --quiet --prefix "$(realpath "$folder")" --channel conda-forge seaweedfs >&2
