"""`untildone status`. Each branch imports only what it needs, since this command runs often."""

import sys
from pathlib import Path

from untildone.commands.console import say
from untildone.errors import Invalid
from untildone.store.folders import Project, RunFolder
from untildone.views.status.cache import CachedStatus


def show_status(name: str | None, *, detail: bool, as_json: bool) -> None:
    """Print a run's status as one line, in detail, or as JSON."""
    project = Project.around(Path.cwd())
    if not project.runs():
        _refuse_if_a_draft_waits(project)
    folder = project.find(name)
    if not (detail or as_json):
        say(status_line(folder))
        return
    from untildone.views.result import summarize
    from untildone.views.status.detail import status_in_detail

    run, summary = summarize(folder)
    say(summary.to_json() if as_json else status_in_detail(run, summary, sys.stdout))


def status_line(folder: RunFolder) -> str:
    """Return a run's status line, from the cache if that is current."""
    was_live = folder.is_live()  # before reading, so that a run that just ends is not "crashed"
    status = CachedStatus.load(folder)
    if status is None:
        from untildone.commands.status_cache import rebuild_status

        status = rebuild_status(folder)
    return status.line(folder, was_live or folder.is_live())


def _refuse_if_a_draft_waits(project: Project) -> None:
    from untildone.commands.draft.store import DraftStore

    draft = DraftStore(project).find()
    if draft and draft.awaits_approval:
        raise Invalid(
            "There is no run yet: a draft waits for you.",
            "Run `untildone approve` or `untildone deny`.",
        )
