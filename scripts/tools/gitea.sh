#!/usr/bin/env bash
# Installs a real forge as $UNTILDONE_TEST_TOOLS/gitea/bin/gitea, for the tests of --issue, --pr and queue.
set -euo pipefail

PACKAGE=gitea=1.25.5
target="${UNTILDONE_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/untildone-test-tools}/gitea"

[ "$(cat "$target/installed" 2>/dev/null)" != "$PACKAGE" ] || exit 0
if ! command -v micromamba >/dev/null; then
  echo "Gitea is not installed: that needs micromamba. Its tests will skip." >&2
  exit 0
fi

rm -rf "$target"
micromamba create --quiet --yes --prefix "$target" -c conda-forge "$PACKAGE"
echo "$PACKAGE" >"$target/installed"
