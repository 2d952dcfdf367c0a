"""`untildone status`. With no option, `quick.py` answers before click is imported."""

import sys
from pathlib import Path

import click

from untildone.cli.options import json_option, run_argument
from untildone.cli.output import say


@click.command()
@run_argument
@click.option("--detail", is_flag=True, help="Each criterion, the budgets and the last turns")
@json_option
def status(name: str | None, detail: bool, as_json: bool) -> None:
    """Where a run stands: running, waiting, crashed, or how it ended. Exit 0 whichever it is."""
    from untildone.store.folders import Project
    from untildone.views.glance import status_line

    if not (project := Project.around(Path.cwd())).runs():
        _point_to_a_draft()
    folder = project.find(name)
    if not (detail or as_json):
        return say(status_line(folder))
    from untildone.views.detail import status_in_detail
    from untildone.views.result import look_at

    run, snapshot = look_at(folder)
    return say(snapshot.to_json() if as_json else status_in_detail(run, snapshot, sys.stdout))


def _point_to_a_draft() -> None:
    from untildone.commands.draft.pending import DraftStore
    from untildone.errors import Invalid
    from untildone.store.folders import Project
    from untildone.system import git

    draft = DraftStore(Project(git.tree_root(Path.cwd()))).find()
    if draft and draft.awaits_approval:
        raise Invalid(
            "There is no run yet: a draft waits for you.",
            "Run `untildone approve` or `untildone deny`.",
        )
