#!/bin/bash
# A stand-in for GitHub's CLI. What GitHub would hold lies beside it: artifacts.json, artifacts/RUN/ and pulls.json.
set -euo pipefail
: "${GH_TOKEN:?gh needs a token}"
hub=$(dirname "$(realpath "$0")")
args=("$@")

option() {
  for at in "${!args[@]}"; do [ "${args[$at]}" != "$1" ] || echo "${args[$at + 1]}"; done
}
update() {
  jq "${@:2}" "$hub/$1" >"$hub/draft" && mv "$hub/draft" "$hub/$1"
}

case "$*" in
  "auth setup-git") ;;
  "api repos/team/shop/actions/artifacts?name=evolve-state&"*) jq -c "{artifacts: .} | $(option --jq)" "$hub/artifacts.json" ;;
  "api --method DELETE repos/team/shop/actions/artifacts/"*) update artifacts.json "map(select(.id != ${4##*/}))" ;;
  "run download "*) mkdir -p "$(option --dir)" && cp "$hub/artifacts/$3/"* "$(option --dir)" ;;
  "pr list "*) jq -r --arg head "$(option --head)" "map(select(.head == \$head)) | $(option --jq)" "$hub/pulls.json" ;;
  "pr create "*)
    update pulls.json --arg head "$(option --head)" --rawfile body "$(option --body-file)" \
      '. + [{$head, $body, token: env.GH_TOKEN, state: "OPEN", isCrossRepository: false}]'
    ;;
  *) echo "The stand-in does not know: gh $*" >&2 && exit 1 ;;
esac
