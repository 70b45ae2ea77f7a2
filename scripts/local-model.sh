#!/bin/sh
# Usage: local-model.sh [MODEL [llama-server options]]
# Serves a small model on loopback. MODEL is a GGUF file, or a SmolLM2 repository on Hugging Face.
set -eu

model=${1:-HuggingFaceTB/SmolLM2-1.7B-Instruct}
[ $# -eq 0 ] || shift
port=${PORT:-8080}
cache=${XDG_CACHE_HOME:-$HOME/.cache}/evolve/local-model
name=$(basename "$model" .gguf | tr '[:upper:]' '[:lower:]')

fail() {
  echo "$1" >&2
  exit 3
}

case $model in
  *.gguf) file=$model && [ -f "$file" ] || fail "There is no file $model." ;;
  HuggingFaceTB/SmolLM2-*) file=$cache/$name.gguf ;;
  *) fail "$model is neither a .gguf file nor a SmolLM2 repository, such as HuggingFaceTB/SmolLM2-360M-Instruct." ;;
esac

# Your own llama.cpp comes first: conda-forge's build uses no AVX, and is several times slower.
PATH=$PATH:$cache/llama/bin
mkdir -p "$cache"
if ! command -v llama-server >/dev/null; then
  command -v micromamba >/dev/null || fail "Install llama.cpp, or micromamba so that this script can fetch it."
  micromamba create --yes --quiet --prefix "$cache/llama" --channel conda-forge 'llama.cpp=*=cpu*'
fi

if [ ! -f "$file" ]; then
  echo "Downloading and converting $model. This happens once." >&2
  work=$(mktemp -d "$cache/work.XXXXXX")
  trap 'rm -rf "$work"' EXIT
  trap 'exit 130' INT TERM
  python3 -m venv "$work/venv"
  "$work/venv/bin/pip" install --quiet gguf huggingface_hub ml_dtypes safetensors
  "$work/venv/bin/python" "$(dirname "$0")/local-model-convert.py" "$model" "$work/full.gguf"
  llama-quantize --token-embedding-type q4_0 "$work/full.gguf" "$work/small.gguf" Q4_0 >"$cache/quantize.log" 2>&1 ||
    fail "llama-quantize failed. See $cache/quantize.log."
  mv "$work/small.gguf" "$file"
  rm -rf "$work"
fi

echo "For evolve.yaml:"
echo "agent: { kind: builtin, provider: openai, baseUrl: \"http://127.0.0.1:$port/v1\", model: $name, tools: false }"
exec llama-server --model "$file" --alias "$name" --host 127.0.0.1 --port "$port" --parallel 4 --ctx-size 12288 "$@"
