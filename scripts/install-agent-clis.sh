#!/bin/sh
# Installs the agent CLIs that test/agent-clis runs, about 1.2 GB. EVOLVE_AGENT_CLIS names a folder to share.
set -eu
cd "$(dirname "$0")/.."

packages="@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.4 @google/gemini-cli@0.72.0 opencode-ai@1.19.5"
folder="${EVOLVE_AGENT_CLIS:-.cache/agent-clis}"

sh scripts/system-packages.sh rg:ripgrep
[ "$(cat "$folder/installed" 2>/dev/null)" != "$packages" ] || exit 0

echo "Installing in $folder, for tests only: $packages" >&2
mkdir -p "$folder"
# shellcheck disable=SC2086
npm install --prefix "$folder" --ignore-scripts --no-audit --no-fund --save-exact $packages >&2
echo "$packages" >"$folder/installed"
