#!/usr/bin/env bash
# Installs what --isolate needs as $UNTILDONE_TEST_TOOLS/sandbox-runtime/bin/*: the pinned srt and, on Linux, socat and ripgrep.
set -euo pipefail

checkout="$(cd "$(dirname "$0")/../.." && pwd)"
target="${UNTILDONE_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/untildone-test-tools}/sandbox-runtime"
version=$(sed -n 's/^VERSION = "\([^"]*\)".*/\1/p' "$checkout/orchestrator/untildone/workspace/isolation/runtime.py")

installed() {
  command -v socat >/dev/null && command -v rg >/dev/null
}

if [ "$(uname)" = Linux ] && ! installed && [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
  apt-get -qq -o DPkg::Lock::Timeout=600 update
  DEBIAN_FRONTEND=noninteractive apt-get -qq -y -o DPkg::Lock::Timeout=600 --no-install-recommends \
    install socat ripgrep >/dev/null
fi
if ! command -v npm >/dev/null || { [ "$(uname)" = Linux ] && ! installed; }; then
  echo "sandbox-runtime is not installed: it needs npm, socat and ripgrep. The tests of --isolate will skip." >&2
  exit 0
fi

if [ "$(cat "$target/installed" 2>/dev/null)" != "$version" ]; then
  rm -rf "$target"
  mkdir -p "$target/bin"
  npm install --silent --no-audit --no-fund --ignore-scripts --prefix "$target" "@anthropic-ai/sandbox-runtime@$version"
  ln -s ../node_modules/.bin/srt "$target/bin/srt"
  echo "$version" >"$target/installed"
fi
# The tests run with a bare PATH.
for program in socat rg; do
  if found=$(command -v "$program"); then ln -sfn "$found" "$target/bin/$program"; fi
done
