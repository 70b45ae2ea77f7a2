#!/bin/sh
# Usage: local-model.sh [MODEL [llama-server options]]
# Serves a small model on loopback. MODEL is a GGUF file, or a SmolLM2 or SmolLM3 repository on Hugging Face.
set -eu

model=${1:-HuggingFaceTB/SmolLM3-3B}
[ $# -eq 0 ] || shift
port=${PORT:-8080}
cache=${XDG_CACHE_HOME:-$HOME/.cache}/evolve/local-model
name=$(basename "$model" .gguf | tr '[:upper:]' '[:lower:]')

fail() {
  echo "$1" >&2
  exit 3
}

case $model in
  *.gguf) [ -f "$model" ] && file=$(realpath "$model") || fail "There is no file $model." ;;
  HuggingFaceTB/SmolLM[23]-*) file=$cache/$name.gguf ;;
  *) fail "$model is neither a .gguf file nor a SmolLM repository, such as HuggingFaceTB/SmolLM2-360M-Instruct." ;;
esac

mkdir -p "$cache"
work=$(mktemp -d "$cache/work.XXXXXX")
server=
trap 'rm -rf "$work"; [ -z "$server" ] || kill "$server" 2>/dev/null' EXIT
trap 'exit 130' INT TERM

# Ollama is the one to fetch: conda-forge's llama.cpp uses no AVX, and is about ten times slower.
PATH=$PATH:$cache/ollama/bin
if ! command -v llama-server >/dev/null; then
  [ $# -eq 0 ] || fail "Options are for llama-server, which is not on PATH. Install llama.cpp, or leave them out."
  if ! command -v ollama >/dev/null; then
    command -v micromamba >/dev/null || fail "Install llama.cpp or Ollama, or micromamba so that this script can fetch Ollama."
    micromamba create --yes --quiet --prefix "$cache/ollama" --channel conda-forge 'ollama=*=cpu*'
  fi
fi

if [ ! -f "$file" ]; then
  echo "Downloading and converting $model. This happens once." >&2
  python3 -m venv "$work/venv"
  "$work/venv/bin/pip" install --quiet gguf huggingface_hub ml_dtypes safetensors
  "$work/venv/bin/python" "$(dirname "$0")/local-model-convert.py" "$model" "$work/model.gguf"
  mv "$work/model.gguf" "$file"
fi

serve_with_ollama() {
  export OLLAMA_HOST=127.0.0.1:$port OLLAMA_MODELS=$cache/ollama-models OLLAMA_NO_CLOUD=1
  ! ollama list >/dev/null 2>&1 || fail "An Ollama already listens on port $port. Set PORT to another."
  ollama serve >"$cache/ollama.log" 2>&1 &
  server=$!
  until ollama list >/dev/null 2>&1; do
    kill -0 "$server" 2>/dev/null || fail "Ollama did not start. See $cache/ollama.log."
    sleep 1
  done
  ln -s "$file" "$work/model.gguf"
  echo "FROM ./model.gguf" >"$work/Modelfile"
  # Ollama does not run a GGUF file's own template, and without this ending SmolLM3 thinks at length.
  case $name in smollm3*) cat >>"$work/Modelfile" <<'END' ;; esac
TEMPLATE """{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
<think>

</think>
"""
END
  ollama create "$name" --file "$work/Modelfile"
}

if command -v llama-server >/dev/null; then
  llama-server --model "$file" --alias "$name" --host 127.0.0.1 --port "$port" --parallel 4 --ctx-size 12288 "$@" &
  server=$!
else
  serve_with_ollama
fi
echo "For evolve.yaml:"
echo "agent: { kind: builtin, provider: openai, baseUrl: \"http://127.0.0.1:$port/v1\", model: $name, tools: false }"
wait "$server"
