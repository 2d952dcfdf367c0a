"""`untildone agent …`: what an agent can tell the supervisor from inside a turn."""

import json
import sys

import click

from untildone.agents.inbox_client import ask_supervisor
from untildone.commands.console import say
from untildone.errors import Invalid

_LONGEST_REPLAN = 200_000  # the inbox takes 256 KiB
# Text may start with a dash, and click would find the option -h in any such text that has an h.
_FREE_TEXT = {"ignore_unknown_options": True, "help_option_names": ["--help"]}


@click.group()
def agent() -> None:
    """Send a message to the supervisor from inside a turn."""


@agent.command(context_settings=_FREE_TEXT)
@click.argument("text", nargs=-1, required=True)
def note(text: tuple[str, ...]) -> None:
    """Leave a note that later turns will see."""
    _send(kind="note", text=" ".join(text))


@agent.command(context_settings=_FREE_TEXT)
@click.argument("reason", nargs=-1, required=True)
def block(reason: tuple[str, ...]) -> None:
    """Give up, with the one question that the user must answer."""
    _send(kind="block", text=" ".join(reason))


@agent.command(context_settings=_FREE_TEXT)
@click.argument("task_id", metavar="ID")
@click.argument("status", required=False, type=click.Choice(["done", "blocked"]))
@click.argument("reason", nargs=-1)
@click.option(
    "--learning", "learnings", multiple=True, metavar="TEXT", help="Something that you found out"
)
@click.option(
    "--gotcha",
    "gotchas",
    multiple=True,
    metavar="TEXT",
    help="A trap that the next turn should avoid",
)
def task(
    task_id: str, status: str | None, reason: tuple[str, ...], **lessons: tuple[str, ...]
) -> None:
    """Say that a task is done, or that it is blocked and why. Its checks still decide."""
    _send(kind="task", id=task_id, status=status, text=" ".join(reason), **lessons)


@agent.command(context_settings=_FREE_TEXT)
@click.argument("reason")
@click.argument("operations", required=False)
def replan(reason: str, operations: str | None) -> None:
    """Change the plan. OPERATIONS is a YAML or JSON list, here or on stdin. All apply, or none.

    \b
      - insert: {id: T9, title: Add the index, dependencies: [T1], blocks: [T4],
                 ciCommands: [make test]}
      - remove: T5
      - replace: T2
        with: {title: Use the new client}
      - split: T3
        into: [{id: T3a, title: Read}, {id: T3b, title: Write}]
      - merge: [T6, T7]
        into: {id: T6, title: Both at once}
      - reorder: T8
        dependencies: [T1, T9]

    Closed tasks and the contract cannot change. Checks that the user wrote go to the task that
    takes the old one's place, which in a split is the last part. A task that has such checks
    cannot be removed.
    """
    if operations in (None, "-"):
        operations = "" if sys.stdin.isatty() else sys.stdin.read(_LONGEST_REPLAN + 1)
    if len(json.dumps(operations)) > _LONGEST_REPLAN:
        raise Invalid(
            f"The operations are over {_LONGEST_REPLAN:,} bytes.", "Send them in several batches."
        )
    _send(kind="replan", text=reason[:2000], operations=operations)


@agent.command()
@click.argument(
    "name", type=click.Choice(["analysis", "bootstrap", "red", "green", "refactor", "none"])
)
def phase(name: str) -> None:
    """Say which phase the work is in, for the status line."""
    _send(kind="phase", phase=name)


def _send(**request: object) -> None:
    accepted, message = ask_supervisor(request)
    if not accepted:
        raise Invalid(message)
    say(message)
