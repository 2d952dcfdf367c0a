"""What the supervisor and `outside` tell each other."""

import json
from pathlib import Path
from typing import TypeVar

import msgspec

from untildone.workspace.isolation.access import Access

T = TypeVar("T")


class Plan(msgspec.Struct, frozen=True):
    """All that is needed to start one sandbox."""

    access: Access
    root: Path  # of the tree
    temp: Path
    saved: Path  # a folder, not yet made, for what is moved away from protected paths
    node: Path
    library: Path
    relayed: list[str]  # the allowed addresses on loopback, as HOST:PORT


class Outcome(msgspec.Struct, frozen=True):
    """What happened in one sandbox."""

    violations: list[str] = []  # in the runtime's words
    error: str = ""
    undone: list[Path] = []  # protected paths that a command made or replaced
    protected: tuple[Path, ...] = ()  # those of the plan, and those of the tree's repositories


def encode(message: Plan | Outcome) -> str:
    """Return the message as JSON. `json` writes it, since a path may hold lone surrogates."""
    return json.dumps(msgspec.to_builtins(message, enc_hook=str))


def decode(text: str | bytes, kind: type[T]) -> T:
    return msgspec.convert(json.loads(text), kind, dec_hook=lambda _, path: Path(path))
