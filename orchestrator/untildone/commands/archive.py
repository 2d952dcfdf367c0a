"""`untildone archive` and `rm`: taking one run out of use."""

from untildone.commands.console import say
from untildone.commands.gc import remove
from untildone.commands.steering import find_folder
from untildone.loop.lifecycle import holding
from untildone.loop.recovery import recover_crashed_runs


def archive_run(name: str | None) -> None:
    """Mark a run that is not live as archived."""
    _, folder = find_folder(name)
    with holding(folder):
        folder.archived.touch()
    say(f"{folder.name} is archived.")


def delete_run(name: str | None) -> None:
    """Delete a run's folder, after recovering from any crash that needs it."""
    project, folder = find_folder(name)
    recover_crashed_runs(project)
    remove(project, folder)
    say(f"{folder.name} is deleted. `untildone gc` frees its checkpoints.")
