"""Run a coding agent until the work is proved. `untildone.run(...)` is the Python API."""

__version__ = "0.1.0"
__all__ = ["Event", "Invalid", "Outcome", "Result", "run"]

TYPE_CHECKING = False  # importing `typing` would slow every command, the per-command hook included
if TYPE_CHECKING:
    from untildone.api import Event, Invalid, Outcome, Result, run


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'untildone' has no attribute {name!r}")
    from untildone import api

    return getattr(api, name)
