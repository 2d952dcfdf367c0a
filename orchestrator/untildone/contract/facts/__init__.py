"""The kinds of check that need no command. The readers, the schema and the gate use this table."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path

# Each is a key of a criterion, and the name of a module here that has `decide`.
FACTS = (
    "exists",  # a path or glob matches something
)
CHECK_KEYS = ("check", *FACTS)


def decider(fact: str) -> Callable[[str, Path], tuple[bool, str]]:
    """Return the fact's `decide(value, cwd)`, which gives whether it holds and what was seen."""
    decide: Callable[[str, Path], tuple[bool, str]] = import_module(f"{__name__}.{fact}").decide
    return decide
