"""What a sandbox refused, in the user's words, with the option that would allow it."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from untildone.core.refused import Refused
from untildone.system.secrets import redact
from untildone.system.text import one_line
from untildone.workspace.isolation import hosts
from untildone.workspace.isolation.access import Access, is_within, real_path
from untildone.workspace.isolation.plan import Outcome

_CONNECTION = re.compile(r"deny network-outbound ([\w.-]+:\d+|\[[\da-f:]+\]:\d+)", re.ASCII)
_WRITE = re.compile(r"deny(?:\(\d+\))? (?!file-read|network|mach|sysctl|connect)(\S+) (/.*)")
_NOT_FILES = [Path("/dev"), Path("/proc"), Path("/sys")]
_TOO_WIDE = (".config", ".local/bin", ".local/share")  # with the folders above them
_LOCAL_SERVER = re.compile(rf"({hosts.LOOPBACK})(?::|['\", ]+(?:port[ =])?)(\d{{2,5}})\b")
_NO_CONNECTION = re.compile(r"refused|(?:failed to|could(?:n't| not)|unable to) connect", re.I)


def of(outcome: Outcome, access: Access, saved: Path) -> Iterator[Refused]:
    """Yield the refusals in the runtime's own report, and the writes that were undone."""
    for path in outcome.undone:
        yield Refused(f"write {path} (undone; it is kept under {saved})")
    for line in outcome.violations:
        if found := _CONNECTION.search(line):
            if not _is_unneeded(found[1].rpartition(":")[0], access):
                yield _connection(found[1])
        elif found := _WRITE.search(line):
            yield from _write(found[1], Path(found[2]), access, outcome.protected)


def suspected(said: str, failed: bool, access: Access, dropped: Iterable[str]) -> Iterator[Refused]:
    """Yield what a command and its output show of the refusals that the runtime cannot see.

    Those are a dropped variable, and a server on this machine's own loopback.
    """
    for name in dropped:
        if failed and re.search(rf"\b{re.escape(name)}\b", said):
            yield Refused(f"read the variable {name}", "allow_env", name)
    named = {int(port): host for host, port in _LOCAL_SERVER.findall(said)}
    if named and sys.platform == "linux" and (failed or _NO_CONNECTION.search(said)):
        allowed = {int(each.rpartition(":")[2]) for each in hosts.loopback_addresses(access.hosts)}
        for port in sorted((hosts.listening_ports() - allowed).intersection(named)):
            yield _connection(f"{named[port]}:{port}")


def _connection(address: str) -> Refused:
    return Refused(f"connect to {address}", "allow_host", address.removesuffix(":443"))


def _write(call: str, path: Path, access: Access, protected: Iterable[Path]) -> Iterator[Refused]:
    """The runtime reports attempts, among them some that would have changed nothing."""
    makes_a_folder = call.startswith("mkdir")
    if is_within(path, _NOT_FILES) or (makes_a_folder and os.path.isdir(path)) or "utime" in call:
        return
    if call.startswith(("unlink", "rmdir", "rename")) and not os.path.lexists(path):
        return
    if any(path.is_relative_to(folder) and os.path.isdir(folder) for folder in access.hidden):
        return  # it went to the sandbox's own empty folder
    allowed = next((entry for entry in access.unknown if path.is_relative_to(entry)), None)
    if allowed is None and _is_unneeded(str(path), access):
        return
    if allowed is None and not is_within(
        real_path(path), [*map(real_path, protected), *access.hidden]
    ):
        in_place = os.path.isfile(path) and call.startswith(("open", "trunc", "file-write-data"))
        allowed = path if makes_a_folder or in_place else path.parent
    shown = one_line(redact(str(path)), 300)
    if allowed and shown == str(path) and not _is_too_wide(allowed):
        yield Refused(f"write {shown}", "allow_write", str(allowed))
    else:
        yield Refused(f"write {shown}")


def _is_too_wide(folder: Path) -> bool:
    return any((Path.home() / name).is_relative_to(folder) for name in _TOO_WIDE)


def _is_unneeded(name: str, access: Access) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in access.unneeded)
