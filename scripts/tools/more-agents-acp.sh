#!/usr/bin/env bash
# Installs GitHub Copilot CLI and Qwen Code, which are driven over ACP, as $UNTILDONE_TEST_TOOLS/acp-agents/bin/*.
# They run on the Node that agents.sh installs, so this script's name must sort after that one's.
set -euo pipefail

PACKAGES=(@github/copilot@1.0.102 @qwen-code/qwen-code@0.24.4)
tools="${UNTILDONE_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/untildone-test-tools}"
target="$tools/acp-agents"

[ "$(cat "$target/installed" 2>/dev/null)" != "${PACKAGES[*]}" ] || exit 0
if [ ! -f "$tools/agents/installed" ]; then
  echo "copilot and qwen are not installed: they need the Node from agents.sh. Their tests will skip." >&2
  exit 0
fi

rm -rf "$target"
mkdir -p "$target/bin"
PATH="$tools/agents/bin:$PATH"
npm install --silent --no-audit --no-fund --ignore-scripts --save-exact --prefix "$target" "${PACKAGES[@]}"
for cli in copilot qwen; do
  ln -s "../node_modules/.bin/$cli" "$target/bin/$cli"
done
# copilot unpacks 235 MB on its first start. The tests share this copy, so that each need not make its own.
env -i PATH="$PATH" HOME="$target/home" COPILOT_PKG_CACHE_HOME="$target/unpacked" COPILOT_OFFLINE=true \
  COPILOT_AUTO_UPDATE=false "$target/bin/copilot" --help >/dev/null
echo "${PACKAGES[*]}" >"$target/installed"
