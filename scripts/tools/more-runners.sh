#!/usr/bin/env bash
# Installs Mocha, CMake with ctest, and cargo-nextest, under $UNTILDONE_TEST_TOOLS/more-runners/.
set -euo pipefail

MOCHA=(mocha@12.0.3 mocha-10@npm:mocha@10.8.2) # 12 is an ES module, and 10 is still widely used
NATIVE=(cmake=4.4.4 cargo-nextest=0.9.132)
tools="${UNTILDONE_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/untildone-test-tools}/more-runners"

install_js() {
  npm install --prefix "$tools/js" --no-audit --no-fund --no-package-lock --silent "$@"
}

install_conda() {
  micromamba create --yes --quiet --prefix "$tools/conda" -c conda-forge "$@"
}

# NAME INSTALLER PINS...
ensure() {
  local name=$1 installer=$2
  shift 2
  [ "$(cat "$tools/$name.pins" 2>/dev/null)" != "$*" ] || return 0
  if ! command -v "$installer" >/dev/null; then
    echo "$* cannot be installed without $installer. Their tests will skip." >&2
    return 0
  fi
  rm -rf "${tools:?}/$name"
  mkdir -p "$tools"
  "install_$name" "$@" >/dev/null
  echo "$*" >"$tools/$name.pins"
}

ensure js npm "${MOCHA[@]}"
ensure conda micromamba "${NATIVE[@]}"
