#!/usr/bin/env bash
# Installs the last claude and pi that are too old to judge, under $UNTILDONE_TEST_TOOLS/old-agents.
set -euo pipefail

PACKAGES=(@anthropic-ai/claude-code@2.1.168 @earendil-works/pi-coding-agent@1.0.3)
tools="${UNTILDONE_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/untildone-test-tools}"
target="$tools/old-agents"

if [ "$(cat "$target/installed" 2>/dev/null)" = "${PACKAGES[*]}" ]; then
  exit 0
fi
if [ ! -e "$tools/agents/installed" ]; then
  echo "The old claude and pi are not installed: they need the Node of agents.sh. Their tests will skip." >&2
  exit 0
fi

rm -rf "$target"
mkdir -p "$target"
PATH="$tools/agents/bin:$PATH" npm install --silent --no-audit --no-fund --save-exact --prefix "$target" "${PACKAGES[@]}"
echo "${PACKAGES[*]}" >"$target/installed"
