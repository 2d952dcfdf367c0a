"""Reading and making single files, without ever following a symbolic link."""

import contextlib
import errno
import hashlib
import os
import shutil
import stat
from collections.abc import Callable, Iterator
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from untildone.errors import WriteFailed
from untildone.workspace.objects import EXECUTABLE, FILE, SYMLINK, Entry, parents_of

_SPECIAL = Entry("special", "")  # a folder, a socket or a device, which no checkpoint holds
_REMEDIES = {
    errno.ENOSPC: "Free some disk space",
    errno.EDQUOT: "Free some disk space",
    errno.EFBIG: "Raise the limit on the size of files",
    errno.EACCES: "Make it and its folder writable",
    errno.EPERM: "Make it and its folder writable",
    errno.EROFS: "Mount its disk for writing",
}


@contextlib.contextmanager
def explained(action: str, consequence: str = "Nothing was changed.") -> Iterator[None]:
    """Turn an `OSError` into `WriteFailed`, with its cause and a remedy that fits it."""
    try:
        yield
    except OSError as error:
        remedy = _REMEDIES.get(error.errno or 0, "Fix that")
        raise WriteFailed(
            f"Cannot {action}: {error.strerror or error}. {consequence}",
            f"{remedy}, then run the same command again.",
        ) from error


def status_of(file: Path) -> os.stat_result | None:
    """Return what `lstat` says of `file`, or None if there is nothing by that name."""
    try:
        return file.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return None


def exists(file: Path) -> bool:
    """Whether anything has this name. Unlike `lexists`, it raises where it cannot tell."""
    return status_of(file) is not None


def is_folder(file: Path) -> bool:
    """Whether `file` is a folder, and no link to one."""
    status = status_of(file)
    return status is not None and stat.S_ISDIR(status.st_mode)


def entry_of(file: Path) -> Entry | None:
    """Return the entry that a checkpoint would have for `file`."""
    status = status_of(file)
    if status is None:
        return None
    if stat.S_ISLNK(status.st_mode):
        target = os.fsencode(os.readlink(file))
        return Entry(SYMLINK, hashlib.sha1(b"blob %d\0" % len(target) + target).hexdigest())
    if not stat.S_ISREG(status.st_mode):
        return _SPECIAL
    header = b"blob %d\0" % status.st_size
    with open(os.open(file, os.O_RDONLY | os.O_NOFOLLOW), "rb") as stream:
        blob = hashlib.file_digest(stream, lambda: hashlib.sha1(header)).hexdigest()
    return Entry(EXECUTABLE if status.st_mode & stat.S_IXUSR else FILE, blob)


def same_content(first: Entry | None, second: Entry | None) -> bool:
    """Whether two entries are equal but for the executable bit, which some disks do not keep."""
    if first is None or second is None:
        return first is second
    return first.blob == second.blob and (first.mode == SYMLINK) == (second.mode == SYMLINK)


def blocking_parent(root: Path, path: str) -> str | None:
    """Return the first folder above `path` that is really a file or a link, if there is one."""
    for parent in parents_of(path):
        if not is_folder(root / parent):
            return parent if exists(root / parent) else None
    return None


def make(file: Path, entry: Entry, copy: Callable[[Entry, BinaryIO], None], sync: bool) -> None:
    """Create `file` as `entry`, whose content `copy` supplies."""
    if entry.mode == SYMLINK:
        target = BytesIO()
        copy(entry, target)
        os.symlink(target.getvalue(), file)
        return
    permissions = 0o777 if entry.mode == EXECUTABLE else 0o666
    with open(os.open(file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, permissions), "wb") as stream:
        copy(entry, stream)
        if sync:
            stream.flush()
            os.fsync(stream.fileno())


def copy_attributes(old: Path, new: Path) -> None:
    """Give `new` the owner, permissions and extended attributes of the file that it replaces."""
    status = status_of(old)
    if status is None or not stat.S_ISREG(status.st_mode):
        return
    with contextlib.suppress(PermissionError):  # only root may give a file away
        os.chown(new, -1, status.st_gid)
        os.chown(new, status.st_uid, -1)
    with _allowing_no_more_than(status.st_mode, new):
        shutil.copystat(old, new)
    os.utime(new)


def set_permissions(file: Path, permissions: int, executable: bool) -> None:
    """Set `permissions` on `file`, with the executable bits changed only if they must be."""
    if executable != bool(permissions & stat.S_IXUSR):
        readers = (permissions & 0o444) >> 2
        permissions = permissions | readers if executable else permissions & ~0o111
    if permissions != stat.S_IMODE(file.stat().st_mode):
        with _allowing_no_more_than(permissions, file):
            file.chmod(permissions)


@contextlib.contextmanager
def _allowing_no_more_than(permissions: int, file: Path) -> Iterator[None]:
    """Excuse a refused chmod, as on a disk without permissions, unless it exposes `file`."""
    try:
        yield
    except PermissionError:
        if file.stat().st_mode & ~permissions & 0o666:
            raise
