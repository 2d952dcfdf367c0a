#!/usr/bin/env bash
# Installs Gemini CLI, OpenCode and aider for tests/agents/, each in a folder of its own with the program in bin/.
set -euo pipefail

GEMINI=0.72.0
OPENCODE=1.19.5
AIDER=0.86.2

checkout="$(cd "$(dirname "$0")/../.." && pwd)"
tools="${UNTILDONE_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/untildone-test-tools}"
PATH="$checkout/.venv/bin:$PATH"

npm_install() {
  npm install --prefix "$1" --ignore-scripts --no-audit --no-fund --no-package-lock --loglevel=error "$2" >/dev/null
}

install_gemini() {
  npm_install "$1" "@google/gemini-cli@$GEMINI"
  ln -sf ../node_modules/.bin/gemini "$1/bin/gemini"
}

install_opencode() {
  local platform
  platform="$(node -p 'process.platform + "-" + process.arch')"
  npm_install "$1" "opencode-$platform@$OPENCODE"
  ln -sf "../node_modules/opencode-$platform/bin/opencode" "$1/bin/opencode"
}

install_aider() {
  uv venv --quiet --clear --python '>=3.10,<3.13' "$1/venv"
  uv pip install --quiet --python "$1/venv" "aider-chat==$AIDER"
  ln -sf ../venv/bin/aider "$1/bin/aider"
}

# NAME VERSION INSTALLER
ensure() {
  local folder="$tools/$1"
  [ "$(cat "$folder/version" 2>/dev/null)" != "$2" ] || return 0
  if ! command -v "$3" >/dev/null; then
    echo "$1 is not installed: it needs $3." >&2
    return 0
  fi
  mkdir -p "$folder/bin"
  "install_$1" "$folder"
  echo "$2" > "$folder/version"
}

ensure gemini "$GEMINI" npm
ensure opencode "$OPENCODE" npm
ensure aider "$AIDER" uv
