"""The process around one sandbox. It outlives a killed supervisor, and so always cleans up.

Its arguments are the sandbox's folder, which holds a `Plan`, and the descriptor of the socket that
`inside` gets. It prints an `Outcome` when the sandbox has ended.
"""

import contextlib
import json
import os
import shlex
import signal
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from untildone.system.process import own_module
from untildone.workspace.copies import remove_folder
from untildone.workspace.isolation import repositories
from untildone.workspace.isolation.access import Access, is_within, located, real_path
from untildone.workspace.isolation.plan import Outcome, Plan, decode, encode
from untildone.workspace.writer import placeholders, protected_paths

# What the runtime needs to reach the network as the user does.
_NETWORK_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "NODE_EXTRA_CA_CERTS")


def supervise(folder: Path, channel: int) -> Outcome:
    """Run the sandbox until it ends, and undo what it did to protected paths."""
    plan = decode((folder / "plan.json").read_text(), Plan)
    for path in plan.access.real(plan.access.create):
        with contextlib.suppress(OSError):  # a command that needs it will say so
            path.mkdir(parents=True, exist_ok=True)
    writable = plan.access.writable
    known = repositories.find(plan.root, writable)
    access = plan.access + repositories.protection(known)
    watched = [path for path in map(located, access.protected) if is_within(path, writable)]
    reserved = [path for path in map(located, access.reserved) if is_within(path, writable)]
    saved = protected_paths.Saved(plan.saved)
    with (
        placeholders.standing(reserved, plan.root),
        protected_paths.restored(watched, access.logins, saved),
    ):
        violations, error = _run(plan, access, folder, channel)
    for repository in repositories.find(plan.root, writable).git_dirs - known.git_dirs:
        repositories.disarm(repository, saved)
    for scratch in access.scratch:
        protected_paths.remove_links(scratch)
    return Outcome(violations, error, saved.paths, access.protected)


def _run(plan: Plan, access: Access, folder: Path, channel: int) -> tuple[list[str], str]:
    """Return the runtime's lines about what it refused, and its errors."""
    # The runtime starts programs before it confines anything.
    writable = access.writable
    folders = [Path(each) for each in os.get_exec_path() if os.path.isabs(each)]
    trusted = (str(each) for each in folders if not is_within(real_path(each), writable))
    basics = {"PATH": os.pathsep.join(trusted), "HOME": str(Path.home())}
    inside = own_module("untildone.workspace.isolation.inside", *plan.relayed)
    request = {
        "library": str(plan.library),
        "config": _config(access),
        "command": f"exec {shlex.join(inside)}",
        "env": basics,
        "channel": channel,
    }
    (folder / "request.json").write_text(json.dumps(request))
    env = {name: value for name, value in os.environ.items() if name.upper() in _NETWORK_VARIABLES}
    # In the tree, the runtime would put a dozen placeholder files that git sees.
    (folder / "empty").mkdir()
    with (folder / "errors").open("w+", errors="replace") as errors:
        node = subprocess.Popen(
            [plan.node, Path(__file__).with_name("launch.mjs"), folder / "request.json"],
            cwd=folder / "empty",
            env={**basics, **env, "CLAUDE_CODE_TMPDIR": str(plan.temp)},
            stdout=subprocess.PIPE,
            stderr=errors,
            pass_fds=[channel],
            start_new_session=True,
        )
        printed = node.communicate()[0].decode(errors="replace")
        with contextlib.suppress(OSError):  # its bridge to the proxy, if it was killed
            os.killpg(node.pid, signal.SIGTERM)
        errors.seek(0)
        return printed.splitlines(), errors.read(2000)


def _config(access: Access) -> dict[str, object]:
    """Return the rules in the runtime's own terms."""
    writable = access.writable
    hidden = [path for path in access.hidden if path not in access.read]
    # A folder around a writable one is read-only already, and listing it would make both so.
    read_only = [path for path in _real(access.protected) if is_within(path, writable)]
    return {
        "network": {
            "allowedDomains": access.hosts,
            "deniedDomains": [],
            "allowLocalBinding": True,  # macOS has no loopback for the sandbox alone
        },
        "filesystem": {
            "allowWrite": _literally(_real(writable)),
            "denyWrite": _literally(read_only),
            "denyRead": _literally(_real(hidden)),
            "allowRead": _literally(_real(access.read)),
        },
        "allowPty": True,
    }


def _real(paths: Iterable[Path]) -> list[Path]:
    return [path.resolve() for path in paths if os.path.exists(path)]


def _literally(paths: list[Path]) -> list[dict[str, object]]:
    return [{"path": str(path), "literal": True} for path in paths]


def main() -> None:
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(number, lambda *_: None)
    folder = Path(sys.argv[1])
    try:
        outcome = supervise(folder, int(sys.argv[2]))
    finally:
        remove_folder(folder)
    with contextlib.suppress(BrokenPipeError):
        print(encode(outcome), flush=True)


if __name__ == "__main__":
    main()
    os._exit(0)
