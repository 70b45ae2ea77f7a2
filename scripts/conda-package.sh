#!/bin/sh
# Usage: conda-package.sh PROGRAM [PACKAGE]   Prints the program's path. One that is missing is installed from conda-forge.
set -eu
prefix="$(cd "$(dirname "$0")/.." && pwd)/.cache/conda/$1"

command -v "$1" && exit 0
if [ ! -x "$prefix/bin/$1" ]; then
  if ! command -v micromamba >/dev/null; then
    echo "Install $1, or micromamba, which can fetch it. Then run this again." >&2
    exit 1
  fi
  echo "Installing with micromamba: ${2:-$1}" >&2
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "${2:-$1}" >&2
fi
echo "$prefix/bin/$1"
