#!/usr/bin/env bash
# Installs the pinned claude, pi and codex, and a Node new enough for pi, as $UNTILDONE_TEST_TOOLS/agents/bin/*.
set -euo pipefail

PACKAGES=(@anthropic-ai/claude-code@2.1.358 @earendil-works/pi-coding-agent@1.10.0 @openai/codex@0.177.3)
NODE_MAJOR=24
target="${UNTILDONE_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/untildone-test-tools}/agents"

new_enough() {
  "$1" -e 'const [a, b] = process.versions.node.split(".").map(Number); process.exit(a * 1000 + b >= 22019 ? 0 : 1)' 2>/dev/null
}

if [ "$(cat "$target/installed" 2>/dev/null)" = "${PACKAGES[*]}" ] && new_enough "$target/bin/node"; then
  exit 0
fi

rm -rf "$target"
mkdir -p "$target/bin"
if new_enough node && command -v npm >/dev/null; then
  node=$(command -v node)
elif command -v micromamba >/dev/null; then
  micromamba create --quiet --yes --prefix "$target/node" -c conda-forge "nodejs=$NODE_MAJOR"
  node="$target/node/bin/node"
elif command -v npm >/dev/null; then
  npm install --silent --no-audit --no-fund --prefix "$target/node" "node@$NODE_MAJOR"
  node="$target/node/node_modules/node/bin/node"
else
  echo "claude, pi and codex are not installed: that needs npm or micromamba. Their tests will skip." >&2
  exit 0
fi

PATH="$(dirname "$node"):$PATH"
npm install --silent --no-audit --no-fund --save-exact --prefix "$target" "${PACKAGES[@]}"
ln -s "$node" "$(command -v npm)" "$(command -v npx)" "$target/bin/"
for cli in claude pi codex; do
  ln -s "../node_modules/.bin/$cli" "$target/bin/$cli"
done
echo "${PACKAGES[*]}" >"$target/installed"
