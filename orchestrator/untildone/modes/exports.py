"""Writing a mode's files in `.until-done/`."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from untildone.core.events import Notice
from untildone.errors import Refusal
from untildone.modes.mode import ModeContext
from untildone.workspace.writer import Exports


@contextlib.contextmanager
def reporting_failures(session: ModeContext, name: str) -> Iterator[None]:
    """Turn a failure to export `name` into a warning. It is no reason to end the run."""
    try:
        yield
    except (Refusal, OSError) as error:
        cause = error.cause if isinstance(error, Refusal) else error
        session.record(Notice(f"the export {name} is not up to date. {cause}", "warning"))


def in_users_tree(session: ModeContext) -> Exports:
    """Return the exports in the user's own tree, even if the run works in a copy."""
    workspace = session.workspace
    return Exports(Path(workspace.project.root, workspace.subdir), session.folder.lane)
