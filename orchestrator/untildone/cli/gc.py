"""`untildone gc`."""

import click

from untildone.commands.console import say


@click.command()
@click.option(
    "--days", type=click.IntRange(0), default=30, show_default=True, help="Keep runs this long"
)
@click.option("--dry-run", is_flag=True, help="Only list them")
def gc(days: int, dry_run: bool) -> None:
    """Delete the old runs of every tree, and the checkpoints that no run needs.

    Live runs stay, and so does the newest run of each lane, unless it is archived or its tree is
    gone. A tree that a newer untildone has worked in is left alone.
    """
    from untildone.commands.gc import collect_garbage
    from untildone.commands.steering import refuse_inside_any_run
    from untildone.views.terminal.messages import gc_message

    refuse_inside_any_run()
    say(gc_message(list(collect_garbage(days, dry_run)), days, dry_run))
