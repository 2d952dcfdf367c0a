"""Converts events to journal lines and back."""

import functools
import json
import operator
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from untildone.contract.kinds import KINDS
from untildone.core import events
from untildone.core.events import Event, Relayed
from untildone.core.policy import policy_class
from untildone.store.upgrade import upgrade

E = TypeVar("E", bound=Event)


class _Envelope(msgspec.Struct, tag=Relayed.__name__):
    """A `Relayed` event as stored, with the worker's event still to be decoded."""

    worker: str
    event: msgspec.Raw
    at: float = 0.0


@functools.cache
def event_kinds() -> frozenset[type[Event]]:
    """Return every kind of event that a journal may hold: the core's, and each mode's."""
    kinds = {kind for kind in Event.__subclasses__() if kind.__module__ == events.__name__}
    for name in KINDS:
        kinds.update(policy_class(name).events)
    return frozenset(kinds)


@functools.cache
def _decoder(wanted: frozenset[type[Event]]) -> msgspec.json.Decoder[Any]:
    """Return a decoder that reads the `wanted` events whole, and only the tag of any other."""
    types = [
        kind if kind in wanted else msgspec.defstruct(kind.__name__, (), tag=True)
        for kind in event_kinds() - {Relayed}
    ]
    return msgspec.json.Decoder(functools.reduce(operator.or_, [_Envelope, *types]))


def decode(line: bytes) -> Event:
    """Return the event of one line. Raises `msgspec.DecodeError`."""
    decoder = _decoder(event_kinds())
    found = decoder.decode(line)
    if isinstance(found, _Envelope):
        inner = decoder.decode(found.event)
        if isinstance(inner, _Envelope):
            raise msgspec.ValidationError("A worker has no workers of its own")
        return Relayed(found.worker, upgrade(replace(inner, at=found.at)), at=found.at)
    event: Event = found
    return upgrade(event)


def decode_only(lines: Iterable[bytes], kinds: tuple[type[E], ...]) -> Iterator[tuple[str, E]]:
    """Yield `(worker, event)` for the events of these kinds. The worker is "" for the run."""
    decoder = _decoder(frozenset(kinds))
    for line in lines:
        found = decoder.decode(line)
        if type(found) is _Envelope:
            inner = decoder.decode(found.event)
            if type(inner) in kinds:
                yield found.worker, upgrade(replace(inner, at=found.at))
        elif type(found) in kinds:
            yield "", upgrade(found)


def encode(value: Any) -> bytes:
    """Return `value` as one line of JSON."""
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:  # a file name or an argument that is not UTF-8
        text = json.dumps(msgspec.to_builtins(value), ensure_ascii=False, separators=(",", ":"))
        return text.encode(errors="replace")
