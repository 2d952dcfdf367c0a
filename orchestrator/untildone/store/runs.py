"""A run on disk: its journal, and the state that a replay of the journal gives."""

import contextlib
import time
from collections.abc import Iterator
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from untildone import __version__
from untildone.contract.kinds import KINDS
from untildone.core.events import FORMAT, Ended, Event, Relayed, Started
from untildone.core.evolve import evolve
from untildone.core.state import State, initial_state
from untildone.errors import Invalid, Refusal, StorageError
from untildone.store.codec import decode, decode_only, encode, event_kinds
from untildone.store.folders import Project, RunFolder
from untildone.store.journal import Journal
from untildone.store.upgrade import upgrade
from untildone.system.paths import private_dir, write_atomically

E = TypeVar("E", bound=Event)

_SHORTCUT_FILE = "state.json"
_SHORTCUT_EVERY_EVENTS = 200
# Raise the number whenever the same journal comes to give another state.
_SHORTCUT_VERSION = f"{__version__}/5"


class _Header(msgspec.Struct):
    """The part of a journal's first line that every format has."""

    format: int
    version: str = "a later version"


class _Shortcut(msgspec.Struct):
    """The state at an offset of the journal, so that a long run opens fast. Safe to delete."""

    version: str
    offset: int
    state: State


class Run:
    """An open run: its current state, and the means to record events."""

    def __init__(self, folder: RunFolder, state: State, offset: int) -> None:
        self.folder = folder
        self.state = state
        self._journal = Journal(folder.journal)
        self._journal.offset = offset
        self._unsaved = 0
        self._clock = time.time

    @classmethod
    def create(cls, folder: RunFolder, started: Started) -> "Run":
        """Write the first line of a new journal."""
        line = encode(replace(started, at=time.time())) + b"\n"
        private_dir(folder.control)
        write_atomically(folder.journal, line)
        return cls(folder, _initial_state(folder, line), len(line))

    @classmethod
    def open(cls, folder: RunFolder, *, replay_all: bool = False) -> "Run":
        """Replay the journal: from the shortcut if there is one, unless `replay_all`."""
        first = _first_line(folder)
        run = cls(folder, _initial_state(folder, first), len(first))
        if not replay_all and (shortcut := _read_shortcut(folder, run.state)):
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
        """Record on a run that crashed, without charging it the time since the crash."""
        if not self.state.lifecycle.ending:
            self._clock = lambda: self.state.budget.now
        try:
            yield
        finally:
            self._clock = time.time

    def record(self, event: Event) -> Event:
        """Append an event and apply it. Needs the run's lock."""
        kind = type(event.event if isinstance(event, Relayed) else event)
        if kind not in event_kinds():
            raise TypeError(f"{kind.__name__} is not among the `events` of any mode's policy")
        line = encode(replace(event, at=self._clock()))
        written = decode(line)  # so that the live state always equals a replay
        state = evolve(self.state, written)
        self._journal.append(line, sync=isinstance(event, Ended))
        self.state = state
        self._unsaved += 1
        if self._unsaved >= _SHORTCUT_EVERY_EVENTS or state.lifecycle.ending:
            self._write_shortcut()
        return written

    def _write_shortcut(self) -> None:
        self._unsaved = 0
        shortcut = _Shortcut(_SHORTCUT_VERSION, self._journal.offset, self.state)
        with contextlib.suppress(OSError):
            write_atomically(self.folder.path / _SHORTCUT_FILE, encode(shortcut))


def events_of(folder: RunFolder) -> Iterator[Event]:
    """Yield every event of a run, in order."""
    _first_line(folder)
    with _reading(folder):
        yield from map(decode, Journal(folder.journal).read())


def select_events(folder: RunFolder, *kinds: type[E]) -> Iterator[tuple[str, E]]:
    """Yield `(worker, event)` for a run's events of these kinds, its workers' included.

    The worker is "" for the run itself. Other events are skipped without being built, so this
    is quick on a long journal.
    """
    _first_line(folder)
    with _reading(folder):
        yield from decode_only(Journal(folder.journal).read(), kinds)


def waited_for_a_prompt(folder: RunFolder) -> bool:
    """Whether the run's first ending is the one with which a stop hook's run begins."""
    with contextlib.suppress(Refusal):  # whatever opens the run reports that it is unreadable
        for _, ended in select_events(folder, Ended):
            return ended.ending.awaits_first_prompt
    return False


def require_known_format(project: Project) -> None:
    """Refuse a tree that has a run of a newer version, since its runs share their checkpoints."""
    for folder in {folder.lane: folder for folder in project.runs()}.values():
        _first_line(folder)


def _first_line(folder: RunFolder) -> bytes:
    first = next(Journal(folder.journal).read(), b"")
    with contextlib.suppress(msgspec.DecodeError):  # whatever reads the rest reports the damage
        header = msgspec.json.decode(first, type=_Header)
        if header.format > FORMAT:
            raise _from_a_newer_version(folder, header.version)
    return first


def _initial_state(folder: RunFolder, first_line: bytes) -> State:
    with _reading(folder):
        started = upgrade(msgspec.json.decode(first_line, type=Started))
    if started.contract.kind not in KINDS:
        raise _from_a_newer_version(folder, started.version)
    return initial_state(started)


def _read_shortcut(folder: RunFolder, initial: State) -> _Shortcut | None:
    """Return the run's shortcut, unless it is missing, damaged or of another version."""

    def as_policy(_declared: type, stored: object) -> object:
        return msgspec.convert(stored, type(initial.policy), str_keys=True)

    with contextlib.suppress(OSError, msgspec.DecodeError):
        stored = (folder.path / _SHORTCUT_FILE).read_bytes()
        shortcut = msgspec.json.decode(stored, type=_Shortcut, dec_hook=as_policy)
        is_current = shortcut.version == _SHORTCUT_VERSION
        if is_current and shortcut.offset <= folder.journal.stat().st_size:
            return shortcut
    return None


@contextlib.contextmanager
def _reading(folder: RunFolder) -> Iterator[None]:
    """Turn a failure to decode the journal into an error for the user."""
    try:
        yield
    except msgspec.ValidationError as error:  # whole JSON, of a shape that we do not know
        raise _from_a_newer_version(folder, "a later version") from error
    except msgspec.DecodeError as error:
        raise StorageError(
            f"The journal {folder.journal} is damaged: {error}.",
            "Your files are untouched. Start again with --fresh, "
            f"or drop the run with `untildone rm {folder.name}`.",
        ) from error


def _from_a_newer_version(folder: RunFolder, version: str) -> Invalid:
    return Invalid(
        f"The run {folder.name} was written by a newer untildone "
        f"({version}; this is {__version__}).",
        "It is left untouched. Upgrade with ./update.sh, "
        "or set UNTILDONE_STATE_DIR to another folder.",
    )
