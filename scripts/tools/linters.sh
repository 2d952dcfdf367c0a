#!/usr/bin/env bash
# Installs TypeScript and ESLint, for the guard's catalogue, under $UNTILDONE_TEST_TOOLS/linters/.
set -euo pipefail

PACKAGES=(typescript@5.9.3 eslint@9.39.5)
target="${UNTILDONE_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/untildone-test-tools}/linters"

[ "$(cat "$target/installed" 2>/dev/null)" != "${PACKAGES[*]}" ] || exit 0
if ! command -v npm >/dev/null; then
  echo "${PACKAGES[*]} cannot be installed without npm. Their tests will skip." >&2
  exit 0
fi

rm -rf "$target"
npm install --prefix "$target" --ignore-scripts --no-audit --no-fund --no-package-lock --silent "${PACKAGES[@]}"
echo "${PACKAGES[*]}" >"$target/installed"
