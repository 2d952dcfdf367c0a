"""A run on disk: its journal, and the state that a replay of it gives."""

import contextlib
import time
from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from untildone import __version__
from untildone.core.events import FORMAT, Ended, Event, Started
from untildone.core.evolve import evolve
from untildone.core.state import State, begin
from untildone.errors import Invalid, StorageError
from untildone.store.codec import decode, encode
from untildone.store.folders import Project, RunFolder
from untildone.store.journal import Journal
from untildone.system.paths import private_dir, write_atomically

_SHORTCUT_EVERY_EVENTS = 200
_SHORTCUT_VERSION = (
    f"{__version__}/1"  # raise the number when the same journal comes to give another state
)


class _Header(msgspec.Struct):
    format: int
    version: str = "a later version"


class _Shortcut(msgspec.Struct):
    """The state at an offset of the journal, so that a long run opens as fast as a short one. Safe to delete."""

    version: str
    offset: int
    state: State


class Run:
    def __init__(self, folder: RunFolder, state: State, offset: int) -> None:
        self.folder = folder
        self.state = state
        self._journal = Journal(folder.journal)
        self._journal.offset = offset
        self._unsaved = 0
        self._clock = time.time

    @classmethod
    def create(cls, folder: RunFolder, started: Started) -> "Run":
        line = encode(replace(started, at=time.time()))
        private_dir(folder.control)
        write_atomically(folder.journal, line + b"\n")
        return cls(folder, begin(msgspec.json.decode(line, type=Started)), len(line) + 1)

    @classmethod
    def open(cls, folder: RunFolder, *, replay_all: bool = False) -> "Run":
        first = _first_line(folder)
        with _reading(folder):
            run = cls(folder, begin(msgspec.json.decode(first, type=Started)), len(first))
        with contextlib.suppress(OSError, msgspec.DecodeError):
            shortcut = msgspec.json.decode(
                (folder.path / "state.json").read_bytes(), type=_Shortcut
            )
            is_current = (
                shortcut.version == _SHORTCUT_VERSION
                and shortcut.offset <= folder.journal.stat().st_size
            )
            if is_current and not replay_all:
                run = cls(folder, shortcut.state, shortcut.offset)
        for _ in run.catch_up():
            pass
        return run

    def catch_up(self) -> Iterator[Event]:
        """Apply and yield the events that another process has recorded since we last looked."""
        with _reading(self.folder):
            for line in self._journal.read():
                event = decode(line)
                self.state = evolve(self.state, event)
                yield event

    @contextlib.contextmanager
    def frozen_clock(self) -> Iterator[None]:
        """For recording on a run that crashed: the time since then was not spent."""
        self._clock = time.time if self.state.ending else lambda: self.state.now
        try:
            yield
        finally:
            self._clock = time.time

    def record(self, event: Event) -> Event:
        """Needs the run's lock. We go on from what was written, so the live state always equals a replay."""
        line = encode(replace(event, at=self._clock()))
        state = evolve(self.state, written := decode(line))
        self._journal.append(line, sync=isinstance(event, Ended))
        self.state = state
        self._unsaved += 1
        if self._unsaved >= _SHORTCUT_EVERY_EVENTS or state.ending:
            self._unsaved = 0
            with contextlib.suppress(OSError):
                shortcut = _Shortcut(_SHORTCUT_VERSION, self._journal.offset, state)
                write_atomically(self.folder.path / "state.json", encode(shortcut))
        return written


def require_known_format(project: Project) -> None:
    """The runs of a tree share its checkpoints, so one from a newer version keeps us from changing any of it."""
    for folder in {folder.lane: folder for folder in project.runs()}.values():
        _first_line(folder)


def _first_line(folder: RunFolder) -> bytes:
    first = next(Journal(folder.journal).read(), b"")
    with contextlib.suppress(msgspec.DecodeError):  # damage is reported by whatever reads the rest
        if (header := msgspec.json.decode(first, type=_Header)).format > FORMAT:
            raise _from_a_newer_version(folder, header.version)
    return first


def events_of(folder: RunFolder) -> Iterator[Event]:
    _first_line(folder)
    with _reading(folder):
        yield from map(decode, Journal(folder.journal).read())


@contextlib.contextmanager
def _reading(folder: RunFolder) -> Iterator[None]:
    try:
        yield
    except msgspec.ValidationError as error:  # whole JSON, of a shape that we do not know
        raise _from_a_newer_version(folder, "a later version") from error
    except msgspec.DecodeError as error:
        raise StorageError(
            f"The journal {folder.journal} is damaged: {error}.",
            f"Your files are untouched. Start again with --fresh, or drop the run with `untildone rm {folder.name}`.",
        ) from error


def _from_a_newer_version(folder: RunFolder, version: str) -> Invalid:
    return Invalid(
        f"The run {folder.name} was written by a newer untildone ({version}; this is {__version__}).",
        "It is left untouched. Upgrade with ./update.sh, or set UNTILDONE_STATE_DIR to another folder.",
    )
