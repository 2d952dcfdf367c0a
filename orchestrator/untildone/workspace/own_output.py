"""The files that our own output goes to, as with `> run.log` or `| tee run.log`."""

import contextlib
import os
import stat
from pathlib import Path


def logs_within(root: Path) -> list[str]:
    """Paths from `root`. They grow whatever the agent does, so they are nobody's work."""
    kinds = set()
    for descriptor in (1, 2):
        with contextlib.suppress(OSError):
            kinds.add(stat.S_IFMT(os.fstat(descriptor).st_mode))
    if not kinds & {stat.S_IFREG, stat.S_IFIFO}:
        return []
    import psutil

    files: list[str] = []
    with contextlib.suppress(psutil.Error):
        files += (file.path for file in psutil.Process().open_files() if file.fd in (1, 2))
        parent = psutil.Process().parent() if stat.S_IFIFO in kinds else None
        for sibling in parent.children() if parent else ():
            with contextlib.suppress(psutil.Error):
                files += (
                    (file.path for file in sibling.open_files()) if sibling.name() == "tee" else ()
                )
    return sorted(
        {
            Path(file).relative_to(root).as_posix()
            for file in files
            if Path(file).is_relative_to(root)
        }
    )
