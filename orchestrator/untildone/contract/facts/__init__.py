"""The kinds of check that need no command, in one table. The readers, the schema and the gate all read it."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path

# Each is a key of a criterion, and a module here with `decide(value, cwd) -> (holds, what was seen)`.
FACTS = (
    "exists",  # a path or glob matches something
)
CHECK_KEYS = ("check", *FACTS)


def decider(fact: str) -> Callable[[str, Path], tuple[bool, str]]:
    decide: Callable[[str, Path], tuple[bool, str]] = import_module(f"{__name__}.{fact}").decide
    return decide
