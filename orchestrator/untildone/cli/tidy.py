"""`untildone archive`, `rm` and `gc`."""

import click

from untildone.cli.options import run_argument
from untildone.cli.output import say

RETENTION_DAYS = 30


@click.command()
@run_argument
def archive(name: str | None) -> None:
    """Put a run aside. It stays readable, and the same command starts a new one."""
    from untildone.commands.steering import find_folder
    from untildone.loop.lifecycle import holding

    _, folder = find_folder(name)
    with holding(folder):
        folder.archived.touch()
    say(f"{folder.name} is archived.")


@click.command()
@run_argument
def rm(name: str | None) -> None:
    """Delete a run's journal, prompts and logs. The work tree is not touched."""
    from untildone.commands.gc import remove
    from untildone.commands.steering import find_folder
    from untildone.loop.recovery import recover_crashed_runs

    project, folder = find_folder(name)
    recover_crashed_runs(project)
    remove(project, folder)
    say(f"{folder.name} is deleted. `untildone gc` frees its checkpoints.")


@click.command()
@click.option(
    "--days",
    type=click.IntRange(0),
    default=RETENTION_DAYS,
    show_default=True,
    help="Keep runs this long",
)
@click.option("--dry-run", is_flag=True, help="Only list them")
def gc(days: int, dry_run: bool) -> None:
    """Delete the old runs of every tree, and the checkpoints that no run needs.

    Live runs stay, and so does the newest run of each lane, unless it is archived or its tree is gone.
    A tree that a newer untildone has worked in is left alone.
    """
    from untildone.commands.gc import collect_garbage
    from untildone.commands.steering import refuse_inside_any_run
    from untildone.core.phrases import count

    refuse_inside_any_run()
    removed = list(collect_garbage(days, dry_run))
    verb = "would be" if dry_run else "were" if len(removed) != 1 else "was"
    say(
        "\n".join(
            [
                *removed,
                f"{count(len(removed), 'run')} idle for {count(days, 'day')} {verb} deleted.",
            ]
        )
    )
