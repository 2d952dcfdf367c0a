#!/bin/sh
# Updates this checkout and installs it. Runs and settings are kept, a live run keeps its version, and
# after a failure the old version stays. Options go to install.sh.
set -eu
CDPATH='' cd -- "$(dirname -- "$0")"

if [ -e .git ] && git rev-parse --verify --quiet '@{upstream}' >/dev/null 2>&1; then
  git pull --ff-only --quiet || {
    echo "update.sh: git could not update this checkout, so the version that you had is still in place." >&2
    echo "Fix what git reports above, or run ./install.sh to install the checkout as it is." >&2
    exit 1
  }
else
  echo "This checkout follows no remote branch, so it is installed as it is."
fi
exec sh ./install.sh "$@"
