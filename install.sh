#!/bin/sh
# Installs this checkout for the current user, in an environment of its own. If anything fails, an earlier
# installation is put back. Runs and settings live elsewhere and are never touched.
set -eu

usage="usage: ./install.sh [--demo] [--with uv|pipx|venv]

  --demo   run \`untildone demo\` afterwards
  --with   the installer; by default the one used last time, else the first of these that is present

Set PYTHON to choose the interpreter."
home="${XDG_DATA_HOME:-$HOME/.local/share}/untildone"
previous="$home/previous"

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
    uv) environment="$(uv --color never tool dir)/untildone" bin=$(uv --color never tool dir --bin) ;;
    pipx) environment="$(pipx environment --value PIPX_LOCAL_VENVS)/untildone" bin=$(pipx environment --value PIPX_BIN_DIR) ;;
    venv) environment="$home/venv" bin="${XDG_BIN_HOME:-$HOME/.local/bin}" ;;
  esac
  if [ -e "$bin/untildone" ] && [ ! -L "$bin/untildone" ]; then
    fail "$bin/untildone is a file that this script did not put there. Move it away, then run this again."
  fi
  mkdir -p "$home" "$bin" || fail "cannot create $home and $bin. Set XDG_DATA_HOME and XDG_BIN_HOME to folders of your own."
}

# Always by path: a package of this name on an index would be someone else's.
build() {
  case $installer in
    uv) uv tool install --quiet --force --compile-bytecode --reinstall-package untildone --python "$python" '.[api]' ;;
    pipx) pipx install --force --python "$python" '.[api]' >/dev/null ;;
    venv)
      "$python" -I -m venv "$environment" || fail "$python cannot make a virtual environment. On Debian or Ubuntu, install python3-venv."
      "$environment/bin/python" -I -m pip install --quiet --disable-pip-version-check '.[api]'
      ;;
  esac
}

# One real turn in a scratch folder, because a version that installs may still not run.
works() (
  cd "$scratch" && mkdir tree && cd tree &&
    env -i PATH="$PATH" HOME="$scratch" LD_LIBRARY_PATH="${LD_LIBRARY_PATH:-}" "$environment/bin/untildone" \
      wrap --quiet --verify 'test -f ok' --judge none -- touch ok && test -f ok
)

put_previous_back() {
  rm -rf "$environment"
  mv "$previous" "$environment"
}

undo() {
  rm -rf "$scratch"
  if [ -d "$previous" ]; then put_previous_back; else rm -rf "$environment"; fi
  if [ -n "$old_link" ]; then
    ln -sf "$old_link" "$bin/untildone"
    echo "The version that you had is still in place." >&2
  else
    rm -f "$bin/untildone"
  fi
}

install_or_undo() {
  [ ! -d "$previous" ] || put_previous_back # an earlier attempt was killed half way
  old_link=$(readlink "$bin/untildone" || true)
  scratch=$(mktemp -d)
  # An environment cannot be built elsewhere and moved in, so it is the old one that steps aside.
  [ ! -d "$environment" ] || mv "$environment" "$previous"
  trap undo EXIT
  trap 'exit 130' INT TERM HUP
  build || fail "$installer could not install untildone. Its own message is above."
  works || fail "the new version does not run. Its own message is above."
  ln -sf "$environment/bin/untildone" "$bin/untildone"
  trap - EXIT INT TERM HUP
  [ ! -d "$previous" ] || mv "$previous" "$home/old.$$" # at one stroke: half of it must never be put back
  rm -rf "$scratch" "$home"/old.*
  echo "$installer" >"$home/installer"
}

read_options "$@"
CDPATH='' cd -- "$(dirname -- "$0")"
[ -d orchestrator/untildone ] || fail "this script installs the checkout that it lies in. Clone the repository, and run it there."
git --version >/dev/null 2>&1 || fail "git is not installed. Install it first: untildone keeps its checkpoints with it."
has bash || fail "bash is not installed. Install it first: untildone runs checks with it."
choose_installer
choose_python
choose_folders
echo "Installing untildone with $installer into $environment"
install_or_undo
echo "Installed $("$bin/untildone" --version) as $bin/untildone"

[ -z "$demo" ] || "$bin/untildone" demo
# shellcheck disable=SC3013 # -ef works in dash, bash and busybox
if ! has untildone; then
  printf '\n%s is not on your PATH. Add this line to your shell profile:\n  export PATH="%s:%s"\n' "$bin" "$bin" "\$PATH"
elif [ ! "$(command -v untildone)" -ef "$bin/untildone" ]; then
  printf '\nAnother untildone, %s, comes first on your PATH. Put %s before it.\n' "$(command -v untildone)" "$bin"
fi
