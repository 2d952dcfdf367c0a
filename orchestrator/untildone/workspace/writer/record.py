"""A transaction on disk, from which any process can put its files back.

    shadow/writes/ID/record   the plan, and where each file is set aside
                     lock     held by whoever is at work on it
                     moving   present from before the first file moves until all is settled

Each change has three names in a holding folder. Which of them exist tells how far it has got, so
every step is one rename and there is no progress to write down:

    N.new   the new file, until it goes into the tree
    N.old   the file that was set aside, until it goes back
    N.out   whatever stood in its place when it went back
"""

import errno
import json
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from untildone.system.paths import EXPORTS
from untildone.workspace.objects import Entry, ObjectStore
from untildone.workspace.writer.plan import WritePlan, nearest_folder


class Move(NamedTuple):
    """One change, with the names that its files pass through."""

    path: str
    before: Entry | None
    after: Entry | None
    file: Path  # in the tree
    new: Path
    old: Path
    out: Path


class TransactionRecord(msgspec.Struct, frozen=True):
    """All that putting back needs to know."""

    root: str
    head: str  # the branch and the commit that the tree was on
    plan: WritePlan
    holders: list[str]  # for each change, the folder in the tree that holds its files, or ""

    @classmethod
    def of(cls, root: Path, head: str, plan: WritePlan, folder: Path) -> "TransactionRecord":
        """Choose each change's holding folder. `folder` is the transaction's own."""
        parents = [nearest_folder(root, change.path) for change in plan.changes]
        holders = {parent: _holder(root, parent, folder) for parent in set(parents)}
        return cls(str(root), head, plan, [holders[parent] for parent in parents])

    @classmethod
    def load(cls, folder: Path) -> "TransactionRecord | None":
        """Read the record in `folder`. None if it was never finished, so that nothing has moved."""
        try:
            return msgspec.convert(json.loads((folder / "record").read_bytes()), cls)
        except FileNotFoundError:
            return None

    def save(self, folder: Path) -> None:
        # Through `json`, because a path that is not UTF-8 holds lone surrogates.
        with (folder / "draft").open("w", encoding="ascii") as file:
            json.dump(msgspec.to_builtins(self), file)
            file.flush()
            os.fsync(file.fileno())
        os.rename(folder / "draft", folder / "record")

    def holders_in_tree(self) -> list[Path]:
        return [Path(self.root, holder) for holder in sorted(set(self.holders)) if holder]

    def moves(self, folder: Path) -> Iterator[Move]:
        for number, change in enumerate(self.plan.changes):
            holder = Path(self.root, self.holders[number]) if self.holders[number] else folder
            names = (holder / f"{number}.{end}" for end in ("new", "old", "out"))
            yield Move(*change, Path(self.root, change.path), *names)


def transactions_folder(objects: ObjectStore) -> Path:
    """Return the folder that has one entry for each unfinished transaction."""
    return objects.git_dir / "writes"


def make_holder(holder: Path) -> None:
    """Create a holding folder inside the tree, hidden from git."""
    holder.mkdir(mode=0o700, exist_ok=True)
    (holder / ".gitignore").write_bytes(b"*\n")


def clean_up(folder: Path, record: TransactionRecord | None) -> None:
    """Delete a settled transaction: its files in the tree first, and its record last."""
    for holder in record.holders_in_tree() if record else ():
        if holder.exists():
            for file in sorted(holder.iterdir(), reverse=True):  # its .gitignore last
                file.unlink()
            holder.rmdir()
    shutil.rmtree(folder)


def _holder(root: Path, parent: Path, folder: Path) -> str:
    """Choose where to hold the files of `parent`: a rename cannot leave its mount."""
    if _on_one_mount(parent, folder):
        return ""  # in the state folder, where no check can see them or clean them away
    top = parent
    while top != root and _on_one_mount(top.parent, top) and os.access(top.parent, os.W_OK):
        top = top.parent
    return os.path.relpath(top / f"{EXPORTS}-aside-{folder.name}", root)


def _on_one_mount(first: Path, second: Path) -> bool:
    if first.stat().st_dev != second.stat().st_dev:
        return False
    # Bind mounts share a device. Linux refuses a rename between them before it looks for the file.
    nothing = os.urandom(16).hex()
    try:
        os.rename(first / nothing, second / nothing)
    except OSError as error:
        return error.errno != errno.EXDEV
    return True
