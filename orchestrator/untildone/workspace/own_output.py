"""The files that our own output goes to, as with `> run.log` or `| tee run.log`."""

import contextlib
import os
import stat
from collections.abc import Iterator
from pathlib import Path


def logs_within(root: Path) -> list[str]:
    """Return our logs below `root`. They grow whatever the agent does, so they are no work."""
    kinds = set()
    for descriptor in (1, 2):
        with contextlib.suppress(OSError):
            kinds.add(stat.S_IFMT(os.fstat(descriptor).st_mode))
    if not kinds & {stat.S_IFREG, stat.S_IFIFO}:
        return []
    files = map(Path, _output_files(is_piped=stat.S_IFIFO in kinds))
    inside = {file.relative_to(root).as_posix() for file in files if file.is_relative_to(root)}
    return sorted(inside)


def _output_files(is_piped: bool) -> Iterator[str]:
    """Yield the files behind our stdout and stderr, and those of a `tee` in our pipeline."""
    import psutil

    with contextlib.suppress(psutil.Error):
        process = psutil.Process()
        yield from (file.path for file in process.open_files() if file.fd in (1, 2))
        parent = process.parent() if is_piped else None
        for sibling in parent.children() if parent else ():
            with contextlib.suppress(psutil.Error):
                if sibling.name() == "tee":
                    yield from (file.path for file in sibling.open_files())
