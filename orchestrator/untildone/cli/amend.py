"""`untildone amend`."""

import json
from typing import Any

import click

from untildone.cli.options import (
    OPTIONS,
    SectionedCommand,
    given,
    json_option,
    key_options,
    run_argument,
)


@click.command(cls=SectionedCommand)
@run_argument
@key_options(*OPTIONS)
@click.option("--skip", multiple=True, metavar="ID", help="Close a task or item without doing it")
@click.option("--unskip", multiple=True, metavar="ID", help="Open a skipped one again")
@click.option("--add", multiple=True, metavar="TEXT", help="One more task or item")
@json_option
def amend(
    name: str | None,
    skip: tuple[str, ...],
    unskip: tuple[str, ...],
    add: tuple[str, ...],
    as_json: bool,
    **options: Any,
) -> None:
    """Correct a run's contract. It keeps its work, its closed tasks and its spend.

    An option that takes a list adds to it. --contract, --plan and --checklist read the file again.

    \b
      untildone amend --verify 'pytest -q tests/unit' --allow-edit package.json
      untildone amend --contract CONTRACT.md
      untildone amend --skip I4 --add 'Update the changelog'
    """
    from untildone.commands import amend as command
    from untildone.commands.console import say
    from untildone.commands.steering import find_run, refuse_inside_any_run
    from untildone.views.terminal.messages import amendment_message

    refuse_inside_any_run()
    project, run = find_run(name)
    tasks = command.TaskChanges(skip, unskip, add)
    number, event = command.amend(project, run.folder, given(options), tasks)
    changes = event.changes + event.setting_changes
    if as_json:
        say(json.dumps({"run": run.folder.id, "revision": number, "changes": changes}))
    else:
        say(amendment_message(number, changes, run))
