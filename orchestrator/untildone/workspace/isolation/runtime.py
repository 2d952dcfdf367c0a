"""Finding sandbox-runtime, and the programs that it needs."""

import json
import shlex
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

from untildone.errors import Invalid
from untildone.system.versions import numbers, version_in

PACKAGE = "@anthropic-ai/sandbox-runtime"
VERSION = "0.0.84"  # install.sh reads this line
OWN_FOLDER = Path(sys.prefix, "sandbox-runtime")
_LINUX_PACKAGES = {"bwrap": "bubblewrap", "socat": "socat", "rg": "ripgrep"}
_NODE = "Node 22.12 or newer"


class Runtime(NamedTuple):
    """An installed sandbox-runtime."""

    node: Path
    package: Path
    version: str


def find() -> Runtime:
    """Return our own install, or else the `srt` on PATH. Raises `Invalid` if a part is missing."""
    node = shutil.which("node")
    if not node:
        raise Invalid("--isolate needs Node, which is not on PATH.", f"Install {_NODE}.")
    missing = [name for program, name in _LINUX_PACKAGES.items() if not shutil.which(program)]
    if missing and sys.platform == "linux":
        raise Invalid(
            f"--isolate needs packages that are not installed: {', '.join(missing)}.",
            f"On Debian or Ubuntu: `sudo apt install {' '.join(missing)}`.",
        )
    folders = [OWN_FOLDER / "node_modules" / PACKAGE]
    if srt := shutil.which("srt"):
        folders.append(Path(srt).resolve().parent.parent)
    for folder in folders:
        if version := _usable_version(folder):
            return Runtime(Path(node).resolve(), folder, version)
    install = shlex.join(["npm", "install", "--prefix", str(OWN_FOLDER), f"{PACKAGE}@{VERSION}"])
    raise Invalid(
        f"--isolate needs sandbox-runtime {VERSION}, which is not installed.",
        f"Run ./install.sh again, or `{install}`.",
    )


def cannot_start(said: str) -> Invalid:
    """Return the error for a sandbox that printed `said` and did not start."""
    remedy = f"Check that `node` is {_NODE}, and that this is not inside another sandbox."
    if any(word in said for word in ("bwrap", "namespace", "uid", "seccomp")):
        remedy = (
            "Allow unprivileged user namespaces: on Ubuntu, "
            "`sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`; in Docker, --privileged."
        )
    return Invalid(f"--isolate cannot work here: {said.rstrip('.') or 'it was killed'}.", remedy)


def _usable_version(folder: Path) -> str:
    """Return the version in this folder, or "" if it is another package or too old."""
    try:
        manifest = json.loads((folder / "package.json").read_bytes())
        name, version = manifest["name"], str(manifest["version"])
        is_a_release = name == PACKAGE and version == version_in(version)
        return version if is_a_release and numbers(version) >= numbers(VERSION) else ""
    except (OSError, ValueError, LookupError):
        return ""
