#!/bin/sh
# Installs this checkout for the current user. Each version gets an environment of its own, and the
# command is switched to it only once it works, so neither a failure nor a live run is affected.
# Runs and settings are stored elsewhere and are never touched.
set -eu

usage="usage: ./install.sh [--demo] [--with uv|pipx|venv]

  --demo   run \`untildone demo\` afterwards
  --with   the installer; by default the one used last time, else the first of these that is present

Set PYTHON to choose the interpreter."
home="${XDG_DATA_HOME:-$HOME/.local/share}/untildone"

fail() {
  printf 'install.sh: %s\n' "$1" >&2
  exit "${2:-1}"
}

has() {
  command -v "$1" >/dev/null 2>&1
}

read_options() {
  demo="" installer=""
  while [ $# -gt 0 ]; do
    case "$1 ${2:-}" in
      "--demo "*) demo=yes ;;
      "--with uv" | "--with pipx" | "--with venv") installer=$2 && shift ;;
      "-h "* | "--help "*) echo "$usage" && exit 0 ;;
      *) fail "cannot read the options: $*
$usage" 2 ;;
    esac
    shift
  done
}

choose_installer() {
  for candidate in "$installer" "$(cat "$home/installer" 2>/dev/null || true)" uv pipx venv; do
    if [ "$candidate" = venv ] || { [ -n "$candidate" ] && has "$candidate"; }; then
      installer=$candidate
      return
    fi
    [ -z "$installer" ] || fail "$installer is not installed. Install it, or leave out --with."
  done
}

choose_python() {
  if [ -n "${PYTHON:-}" ]; then set -- "$PYTHON"; else set -- python3 python3.15 python3.14 python3.13 python3.12 python3.11 python; fi
  found=""
  for candidate; do
    has "$candidate" || continue
    python=$("$candidate" -I -c 'import sys; assert sys.version_info >= (3, 11); print(sys.executable)' 2>/dev/null) && return
    found=${found:-"$candidate is $("$candidate" --version 2>&1 || true)"}
  done
  [ "$installer" = uv ] && [ -z "${PYTHON:-}" ] && python=">=3.11" && return # uv fetches one
  fail "untildone needs Python 3.11 or newer, and ${found:-$1 was not found}. Install a newer Python or uv, or set PYTHON to its path."
}

choose_folders() {
  case $installer in
    uv) bin=$(uv --color never tool dir --bin) ;;
    pipx) bin=$(pipx environment --value PIPX_BIN_DIR) ;;
    venv) bin="${XDG_BIN_HOME:-$HOME/.local/bin}" ;;
  esac
  if [ -e "$bin/untildone" ] && [ ! -L "$bin/untildone" ]; then
    fail "$bin/untildone is a file that this script did not put there. Move it away, then run this again."
  fi
  version="$home/versions/$(date -u +%Y%m%d%H%M%S)-$$"
  environment="$version/venvs/untildone"
  mkdir -p "$home/versions" "$bin" || fail "cannot create $home and $bin. Set XDG_DATA_HOME and XDG_BIN_HOME to folders of your own."
}

# Always by path: a package of this name on an index would be someone else's.
build() {
  case $installer in
    uv)
      uv venv --quiet --no-project --python "$python" "$environment" &&
        uv pip install --quiet --compile-bytecode --reinstall-package untildone --python "$environment/bin/python" '.[acp,api]'
      ;;
    pipx)
      PIPX_HOME="$version" PIPX_BIN_DIR="$version/bin" PIPX_MAN_DIR="$version/man" PATH="$version/bin:$PATH" \
        pipx install --python "$python" '.[acp,api]' >/dev/null
      ;;
    venv)
      "$python" -I -m venv "$environment" || fail "$python cannot make a virtual environment. On Debian or Ubuntu, install python3-venv."
      "$environment/bin/python" -I -m pip install --quiet --disable-pip-version-check '.[acp,api]'
      ;;
  esac
}

# Only --isolate needs it, so a failure is told and stops nothing.
add_sandbox_runtime() {
  if ! has node || ! has npm; then
    echo "--isolate will not work: it needs Node 22.12 or newer. Install that, then run this again."
    return
  fi
  pinned=$(sed -n 's/^VERSION = "\([^"]*\)".*/\1/p' orchestrator/untildone/workspace/isolation/runtime.py)
  npm install --loglevel error --no-audit --no-fund --ignore-scripts --prefix "$environment/sandbox-runtime" \
    "@anthropic-ai/sandbox-runtime@$pinned" >/dev/null ||
    echo "--isolate will not work: npm could not install sandbox-runtime. Its own message is above." >&2
}

# One real turn in a scratch folder, because a version that installs may still not run.
works() (
  cd "$scratch" && mkdir tree && cd tree &&
    env -i PATH="$PATH" HOME="$scratch" LD_LIBRARY_PATH="${LD_LIBRARY_PATH:-}" "$environment/bin/untildone" \
      wrap --quiet --verify 'test -f ok' --judge none -- touch ok && test -f ok
)

discard() {
  rm -rf "$scratch" "$version"
  [ ! -e "$bin/untildone" ] || echo "The version that you had is still in place." >&2
}

install_version() {
  scratch=$(mktemp -d)
  trap discard EXIT
  trap 'exit 130' INT TERM HUP
  build || fail "$installer could not install untildone. Its own message is above."
  works || fail "the new version does not run. Its own message is above."
  add_sandbox_runtime
  trap - EXIT INT TERM HUP
  rm -rf "$scratch"
  "$environment/bin/python" -I -m untildone.system.installed_versions "$home" "$bin/untildone" ||
    fail "cannot link $bin/untildone to the new version. The cause is above."
  echo "$installer" >"$home/installer"
}

read_options "$@"
CDPATH='' cd -- "$(dirname -- "$0")"
[ -d orchestrator/untildone ] || fail "this script installs the checkout that it is in. Clone the repository, and run it there."
git --version >/dev/null 2>&1 || fail "git is not installed. Install it first: untildone keeps its checkpoints with it."
has bash || fail "bash is not installed. Install it first: untildone runs checks with it."
choose_installer
choose_python
choose_folders
echo "Installing untildone with $installer into $environment"
install_version
echo "Installed $("$bin/untildone" --version) as $bin/untildone"

[ -z "$demo" ] || "$bin/untildone" demo
# shellcheck disable=SC3013 # -ef works in dash, bash and busybox
if ! has untildone; then
  printf '\n%s is not on your PATH. Add this line to your shell profile:\n  export PATH="%s:%s"\n' "$bin" "$bin" "\$PATH"
elif [ ! "$(command -v untildone)" -ef "$bin/untildone" ]; then
  printf '\nAnother untildone, %s, comes first on your PATH. Put %s before it.\n' "$(command -v untildone)" "$bin"
fi
