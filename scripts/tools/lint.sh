#!/usr/bin/env bash
# Installs actionlint and shellcheck, and the shells whose completion we test, as $UNTILDONE_TEST_TOOLS/lint/bin/*.
set -euo pipefail

PACKAGES=(actionlint=1.7.12 shellcheck=0.11.0 zsh=5.9 fish=4.6.0)
target="${UNTILDONE_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/untildone-test-tools}/lint"

[ "$(cat "$target/installed" 2>/dev/null)" != "${PACKAGES[*]}" ] || exit 0
if ! command -v micromamba >/dev/null; then
  echo "actionlint, shellcheck, zsh and fish are not installed: that needs micromamba. Their tests will skip." >&2
  exit 0
fi

rm -rf "$target"
micromamba create --quiet --yes --prefix "$target" -c conda-forge "${PACKAGES[@]}"
echo "${PACKAGES[*]}" >"$target/installed"
