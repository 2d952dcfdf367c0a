#!/usr/bin/env bash
# Finds or installs Chromium, which opens the HTML report in the tests. The version is the distribution's.
set -euo pipefail
target="${UNTILDONE_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/untildone-test-tools}/browser"
[ -x "$target/chromium" ] && exit 0

find_browser() {
  for name in chromium chromium-browser google-chrome "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"; do
    command -v "$name" && return
  done
}

if ! find_browser >/dev/null && [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
  apt-get -qq -o DPkg::Lock::Timeout=600 update
  DEBIAN_FRONTEND=noninteractive apt-get -qq -y -o DPkg::Lock::Timeout=600 --no-install-recommends \
    install chromium fonts-dejavu-core >/dev/null
fi
if ! browser=$(find_browser); then
  echo "No Chromium or Chrome is on PATH, and installing one needs root and apt-get: the browser tests will skip." >&2
  exit 0
fi
mkdir -p "$target"
ln -sf "$browser" "$target/chromium"
