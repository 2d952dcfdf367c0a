"""`untildone rollback`."""

import click

from untildone.cli.arguments import turn_count
from untildone.cli.options import run_with
from untildone.commands.console import say


@click.command()
@run_with("TURN|undo")
def rollback(words: tuple[str, ...]) -> None:
    """Put the run's work back as it was after TURN; 0 is the start. Your own changes stay."""
    from untildone.commands.rollback import roll_back
    from untildone.commands.steering import find_run, split_off_run
    from untildone.store.folders import Project
    from untildone.views.terminal.messages import rollback_message

    name, target = split_off_run(words)
    _, run = find_run(name)
    turn = None if target == "undo" else turn_count("The turn", target, lowest=0)
    done = roll_back(Project.stored_at(run.folder.project_dir), run.folder, turn)
    say(rollback_message(run.state, done.changed, done.kept, done.in_tree))
