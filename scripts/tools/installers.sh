#!/usr/bin/env bash
# Installs uv and pipx, which install.sh may use, and pre-commit, as $UNTILDONE_TEST_TOOLS/installers/bin/*.
set -euo pipefail

PACKAGES=(uv==0.13.8 pipx==1.18.4 pre-commit==4.7.0)
target="${UNTILDONE_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/untildone-test-tools}/installers"

[ "$(cat "$target/installed" 2>/dev/null)" != "${PACKAGES[*]}" ] || exit 0
rm -rf "$target"
"${PYTHON:-python3}" -m venv "$target"
"$target/bin/python" -m pip install --quiet "${PACKAGES[@]}"
echo "${PACKAGES[*]}" >"$target/installed"
