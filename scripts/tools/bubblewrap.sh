#!/usr/bin/env bash
# Links a bubblewrap as $UNTILDONE_TEST_TOOLS/bubblewrap/bin/bwrap, for the tests of --sandbox.
set -euo pipefail

target="${UNTILDONE_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/untildone-test-tools}/bubblewrap"
[ -x "$target/bin/bwrap" ] && exit 0

if [ "$(uname)" != Linux ]; then
  echo "bubblewrap needs Linux. The tests of --sandbox will skip." >&2
  exit 0
fi
if ! command -v bwrap >/dev/null && [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
  { apt-get update -qq && apt-get install -y -qq bubblewrap; } >/dev/null || true
fi

rm -rf "$target"
if command -v bwrap >/dev/null; then
  mkdir -p "$target/bin"
  ln -s "$(command -v bwrap)" "$target/bin/bwrap"
elif command -v micromamba >/dev/null; then
  micromamba create --quiet --yes --prefix "$target" -c conda-forge bubblewrap
else
  echo "bubblewrap is not installed: that needs apt-get as root, or micromamba. The tests of --sandbox will skip." >&2
fi
