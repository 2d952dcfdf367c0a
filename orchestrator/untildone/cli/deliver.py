"""`untildone deliver`."""

import json

import click

from untildone.cli.options import json_option, run_argument


@click.command()
@run_argument
@click.option("--branch", metavar="NAME", help="Commit it on this branch, and leave the tree alone")
@json_option
def deliver(name: str | None, branch: str | None, as_json: bool) -> None:
    """Bring what a stopped run has to your tree, or to a branch, although it is not proved.

    A run with --branch delivers to that branch. The run can still be resumed.
    """
    from untildone.commands.console import say
    from untildone.commands.deliver import deliver_now
    from untildone.commands.steering import find_run, refuse_inside_any_run
    from untildone.views.terminal.messages import delivery_message

    refuse_inside_any_run()
    project, run = find_run(name)
    done = deliver_now(project, run.folder, branch)
    if as_json:
        say(json.dumps({"run": run.folder.id, **done._asdict()}))
    else:
        say(delivery_message(done.delivered, done.proved, done.left, run))
