#!/usr/bin/env bash
# The real test runners whose results the gate reads: Jest, Vitest and go, and mise. cargo comes from the machine.
set -euo pipefail
tools="${UNTILDONE_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/untildone-test-tools}/runners"
mkdir -p "$tools"

# install NAME PROGRAM PINS COMMAND...: runs COMMAND unless these pins are installed already.
install() {
  local name=$1 program=$2 pins=$3
  shift 3
  [ "$(cat "$tools/$name.pins" 2>/dev/null)" = "$pins" ] && return
  if ! command -v "$program" >/dev/null; then
    echo "runners.sh: $program is not installed, so $pins cannot be." >&2
    return
  fi
  rm -rf "${tools:?}/$name"
  # shellcheck disable=SC2086
  "$program" "$@" $pins >/dev/null
  echo "$pins" >"$tools/$name.pins"
}

install js npm "jest@30.5.2 vitest@3.2.4 vite@6.3.5" install --prefix "$tools/js" --no-audit --no-fund --no-package-lock --silent
install conda micromamba "go-nocgo=1.26.3 mise=2026.4.3" create --yes --quiet --prefix "$tools/conda" -c conda-forge
command -v cargo >/dev/null || install rust micromamba "rust" create --yes --quiet --prefix "$tools/rust" -c conda-forge

# The tests run with a bare PATH, so they find the machine's Node here.
mkdir -p "$tools/node"
for program in node npm npx; do
  found=$(command -v "$program") && ln -sfn "$found" "$tools/node/$program"
done
