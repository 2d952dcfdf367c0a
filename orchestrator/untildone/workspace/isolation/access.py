"""What the commands in a sandbox may write, read and reach."""

import os
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct, structs

INSIDE = "UNTILDONE_CONFINED"  # set for every command in a sandbox


class Access(Struct, frozen=True):
    """The rules of one sandbox. Beyond them, all is readable and nothing else is allowed."""

    write: tuple[Path, ...] = ()
    # Writable folders that are made if they are missing.
    create: tuple[Path, ...] = ()
    # Writable folders whose files the supervisor opens afterwards, so links in them are removed.
    scratch: tuple[Path, ...] = ()
    hidden: tuple[Path, ...] = ()  # on Linux, a hidden folder is an empty and private one
    read: tuple[Path, ...] = ()  # although they are hidden, or in a hidden folder
    # These stay as they are. One that is missing is moved away if a command makes it.
    read_only: tuple[Path, ...] = ()
    # These too, but a placeholder keeps a missing one from being made at all.
    reserved: tuple[Path, ...] = ()
    # Entries in a CLI's folder that we do not know. They are read-only until the user allows them.
    unknown: tuple[Path, ...] = ()
    # Files that a CLI must be able to renew, and must not gain a command.
    logins: tuple[Path, ...] = ()
    hosts: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()  # those that are passed on although they look secret
    # Globs of the paths and hosts that a CLI tries by itself, and works without.
    unneeded: tuple[str, ...] = ()

    def __add__(self, other: "Access") -> "Access":
        pairs = zip(structs.astuple(self), structs.astuple(other), strict=True)
        return Access(*(tuple(dict.fromkeys(mine + theirs)) for mine, theirs in pairs))

    def without_the_tree(self) -> "Access":
        """Return the rules for a command that only reads the tree. It keeps the caches."""
        read, create = (*self.read, *self.real(self.write)), tuple(self.real(self.create))
        return structs.replace(self, write=(), create=create, read=read)

    @property
    def writable(self) -> list[Path]:
        """The real paths at and below which a command may write, but for the protected ones."""
        return self.real((*self.write, *self.create, *self.scratch))

    def real(self, paths: Iterable[Path]) -> list[Path]:
        """Return the real paths, without any behind a link that a command could have made."""
        tops = [real_path(path) for path in (*self.write, *self.create, *self.scratch)]

        def is_suspect(path: Path) -> bool:
            links = filter(os.path.islink, (path, *path.parents))
            return any(is_within(real_path(link.parent), tops) for link in links)

        return [real_path(path) for path in paths if not is_suspect(path)]

    @property
    def protected(self) -> tuple[Path, ...]:
        allowed = self.real(self.create) if self.unknown else []
        unknown = (path for path in self.unknown if real_path(path) not in allowed)
        return (*self.read_only, *self.reserved, *unknown)


def is_within(path: Path, folders: "list[Path] | tuple[Path, ...]") -> bool:
    """Whether the path is one of the folders, or below one."""
    return any(path.is_relative_to(folder) for folder in folders)


def real_path(path: Path) -> Path:
    return Path(os.path.realpath(path))  # `resolve` raises for a loop of links


def located(path: Path) -> Path:
    """Return where the path's own entry is. Unlike `resolve`, this leaves a final link alone."""
    return real_path(path.parent) / path.name
