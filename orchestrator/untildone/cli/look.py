"""`untildone ls`, `log`, `diff` and `northstar`. They only read, so they are safe beside a live run."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

import click

from untildone.cli.options import json_option, run_argument
from untildone.cli.output import say
from untildone.errors import Invalid
from untildone.store.folders import Project


@click.command()
@run_argument
@click.option("--all", "-a", "everything", is_flag=True, help="Archived runs too")
@json_option
def ls(name: str | None, everything: bool, as_json: bool) -> None:
    """List the runs of this tree, or of one lane, oldest first."""
    from untildone.views.listing import listing_json, listing_text, row_of

    project = Project.around(Path.cwd())
    folders = project.runs()
    if name:
        folders = [folder for folder in folders if folder.lane == name] or [project.find(name)]
    rows = [row_of(folder) for folder in folders if everything or not folder.archived.exists()]
    if as_json:
        say(listing_json(rows))
    elif rows:
        say(listing_text(rows))
    else:
        hint = (
            "`untildone ls --all` shows the archived ones."
            if folders
            else "Start one with `untildone wrap`."
        )
        say(f"No runs here. {hint}", sys.stderr)


@click.command()
@run_argument
@click.option("--follow", "-f", "follows", is_flag=True, help="Keep printing until the run ends")
def log(name: str | None, follows: bool) -> None:
    """What happened in a run, line by line."""
    from untildone.views.lines import journal_lines

    _stream(
        f"{line}\n".encode()
        for line in journal_lines(Project.around(Path.cwd()).find(name), follows)
    )


@click.command()
@click.argument("words", nargs=-1, metavar="[TURN] [LANE[/RUN]]")
@click.option("--stat", is_flag=True, help="Only the files and the size of their changes")
@click.option(
    "--raw",
    is_flag=True,
    help="The exact patch, for `git apply`: binary files too, and nothing redacted",
)
@click.option("--worker", metavar="NAME", help="Only this worker's unmerged work")
def diff(words: tuple[str, ...], stat: bool, raw: bool, worker: str | None) -> None:
    """What the run changed, or one turn of it, even if that turn was reverted or undone.

    \b
      untildone diff
      untildone diff 3 --raw | git apply
    """
    from untildone.views.ink import Ink
    from untildone.views.patch import patch

    turns = [word for word in words if word.isdecimal() and len(word) < 8][
        :1
    ]  # longer numbers begin a run's id
    names = list(words)
    for turn in turns:
        names.remove(turn)
    if len(names) > 1 or (turns and worker):
        raise Invalid(
            "`diff` takes one turn or worker, and one run, at most.",
            "For example: `untildone diff 3 main`.",
        )
    folder = Project.around(Path.cwd()).find(names[0] if names else None)
    _stream(
        patch(
            folder,
            int(turns[0]) if turns else None,
            worker,
            stat=stat,
            raw=raw,
            ink=Ink(sys.stdout),
        )
    )


@click.command()
@run_argument
@json_option
def northstar(name: str | None, as_json: bool) -> None:
    """The contract, as it was locked at the start of the run."""
    from msgspec.structs import replace

    from untildone.store.runs import Run
    from untildone.views import safe
    from untildone.views.contract import contract_json, contract_text
    from untildone.views.receipt import contract_hash
    from untildone.views.result import redacted

    run = Run.open(Project.around(Path.cwd()).find(name))
    contract = redacted(run.state.contract)
    if contract.hidden_verify and (
        os.environ.get("UNTILDONE_RUN") or os.environ.get("UNTILDONE_INBOX")
    ):
        contract = replace(contract, hidden_verify="(not shown inside a run)")
    if as_json:
        say(safe.inert_json(contract_json(contract, redacted(run.state.settings))))
    else:
        say(
            f"{safe.inert(contract_text(contract))}\n\nLocked by {run.folder.name} as {contract_hash(run.folder)}"
        )


def _stream(chunks: Iterable[bytes]) -> None:
    """Stops when the reader does, as with `| head`."""
    try:
        for chunk in chunks:
            sys.stdout.buffer.write(chunk)
            sys.stdout.buffer.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
