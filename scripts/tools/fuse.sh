#!/usr/bin/env bash
# Installs libfuse 2 and fusermount, which the tests on a case-insensitive mount load through fusepy.
set -euo pipefail

if [ "$(uname)" != Linux ]; then
  exit 0
fi

installed() {
  PATH="$PATH:/sbin" ldconfig -p | grep -F libfuse.so.2 >/dev/null && command -v fusermount >/dev/null
}

if ! installed && [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
  apt-get -qq -o DPkg::Lock::Timeout=600 update
  # Debian 13 and Ubuntu 24.04 call the package libfuse2t64; it provides the old name.
  DEBIAN_FRONTEND=noninteractive apt-get -qq -y -o DPkg::Lock::Timeout=600 --no-install-recommends \
    install libfuse2 fuse3 >/dev/null
fi
if ! installed; then
  echo "libfuse 2 is not installed: that needs apt-get as root. The tests on a case-insensitive mount will skip." >&2
fi
