"""Telling the user what became of their files, also when the process that moved them is gone.

A notice is a file until some command has printed it, which each does as it exits.
"""

import atexit
import contextlib
import errno
import os
import shlex
import shutil
import sys
import zlib
from pathlib import Path

from msgspec import Struct

from untildone.system.paths import private_dir, write_atomically
from untildone.system.text import plain
from untildone.workspace.checkpoints import Checkpoints
from untildone.workspace.objects import Entry, ObjectStore
from untildone.workspace.writer.record import Move

_folders_to_show: set[Path] = set()


class SavedFile(Struct, frozen=True):
    """A version of a file that cannot stay in the tree, and is kept in the state folder."""

    checkpoints: Checkpoints
    path: str
    base: Entry | None  # the version that it was edited from
    kept_at: Path

    @classmethod
    def of(
        cls, checkpoints: Checkpoints, transaction: Path, move: Move, kind: str = "saved"
    ) -> "SavedFile":
        """Choose the place for a version of one of a transaction's files."""
        kept_at = saved_folder(checkpoints) / f"{transaction.name}-{kind}" / move.path
        return cls(checkpoints, move.path, move.after, kept_at)

    def keep(self, source: Path, what_happened: str) -> None:
        """Move `source` to its place, after the notice, so that no crash can hide the file."""
        restore = ["cp", "-P", str(self.kept_at), str(self.checkpoints.root / self.path)]
        self.tell(f"{self.path} {what_happened}: {shlex.join(restore)}")
        private_dir(self.kept_at.parent)
        try:
            os.rename(source, self.kept_at)
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
            self.kept_at.unlink(missing_ok=True)
            shutil.copy2(source, self.kept_at, follow_symlinks=False)
            source.unlink()

    def tell(self, text: str) -> None:
        """Set what the user is told about this file."""
        post(self.checkpoints, self._notice, text)

    def discard(self) -> None:
        """Delete this version and its notice."""
        (_notices_folder(self.checkpoints) / self._notice).unlink(missing_ok=True)
        self.kept_at.unlink()
        with contextlib.suppress(OSError):
            os.removedirs(self.kept_at.parent)

    @property
    def _notice(self) -> str:
        folder = self.kept_at.relative_to(saved_folder(self.checkpoints)).parts[0]
        return f"{folder}-{zlib.crc32(os.fsencode(self.path)):08x}"


def saved_folder(objects: ObjectStore) -> Path:
    """Return the folder of saved files. Only the user deletes from it."""
    return objects.git_dir.parent / "saved"


def post(objects: ObjectStore, name: str, text: str) -> None:
    """Leave a notice for the user, in place of any other of that name."""
    write_atomically(private_dir(_notices_folder(objects)) / name, os.fsencode(text))
    show_at_exit(objects)


def show_at_exit(objects: ObjectStore) -> None:
    """Have this command print a tree's notices last, where no live view can draw over them."""
    _folders_to_show.add(_notices_folder(objects))


def leave_for_the_next_command() -> None:
    """Keep the notices, for a process whose output nobody reads."""
    atexit.unregister(show_notices)


@atexit.register
def show_notices() -> None:
    """Print the waiting notices. One that cannot be printed waits for the next command."""
    for folder in list(_folders_to_show):
        with contextlib.suppress(OSError, ValueError):
            for file in sorted(folder.glob("[!.]*")):
                text = plain(file.read_bytes()).replace("\n", "\\n")
                print(f"untildone: warning: {text}", file=sys.stderr, flush=True)
                file.unlink()


def _notices_folder(objects: ObjectStore) -> Path:
    return objects.git_dir.parent / "notices"
