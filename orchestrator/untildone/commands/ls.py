"""`untildone ls`."""

import sys
from pathlib import Path

from untildone.commands.console import say
from untildone.store.folders import Project
from untildone.views.status.run_list import listed_run, run_list_json, run_list_text


def list_runs(name: str | None, *, with_archived: bool, as_json: bool) -> None:
    """Print the runs of this tree, or those that `name` selects."""
    project = Project.around(Path.cwd())
    folders = project.runs()
    if name:
        folders = [folder for folder in folders if folder.lane == name] or [project.find(name)]
    rows = [listed_run(each) for each in folders if with_archived or not each.archived.exists()]
    if as_json:
        say(run_list_json(rows))
    elif rows:
        say(run_list_text(rows))
    elif folders:
        say("No runs here. `untildone ls --all` shows the archived ones.", sys.stderr)
    else:
        say("No runs here. Start one with `untildone wrap`.", sys.stderr)
