"""`untildone tasks`, `plan` and `replan-log`."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from untildone.cli.options import json_option, run_argument
from untildone.cli.output import say
from untildone.errors import Invalid

if TYPE_CHECKING:
    from untildone.core.policies.tasks.board import Board
    from untildone.store.folders import RunFolder

_file_option = click.option(
    "--file", metavar="FILE", help="Show a plan or checklist as it is read, with no run"
)


@click.command()
@run_argument
@_file_option
@json_option
def tasks(name: str | None, file: str | None, as_json: bool) -> None:
    """Show the tasks or items of a run, their states, and why."""
    from untildone.views.tasks import task_list

    _show(_board(name, file), task_list, as_json)


@click.command()
@run_argument
@_file_option
@json_option
def plan(name: str | None, file: str | None, as_json: bool) -> None:
    """Show the tasks in the order of their dependencies, with their commands."""
    from untildone.views.tasks import task_path

    _show(_board(name, file), task_path, as_json)


@click.command("replan-log")
@run_argument
@json_option
def replan_log(name: str | None, as_json: bool) -> None:
    """Show how the agent changed the plan, and why."""
    from untildone.store.runs import events_of
    from untildone.views import tasks as view

    events = events_of(_folder(name))
    say(
        json.dumps({"schema": 1, "replans": view.replan_records(events)})
        if as_json
        else view.replan_log(events)
    )


def _show(board: "Board", as_text: Callable[["Board"], str], as_json: bool) -> None:
    from untildone.views.tasks import task_records

    say(json.dumps({"schema": 1, "tasks": task_records(board)}) if as_json else as_text(board))


def _folder(name: str | None) -> "RunFolder":
    from untildone.store.folders import Project

    return Project.around(Path.cwd().resolve()).find(name)


def _board(name: str | None, file: str | None) -> "Board":
    from untildone.contract.readers.checklist import read_checklist
    from untildone.contract.readers.plan import read_plan
    from untildone.core.policies.tasks.board import Board
    from untildone.core.policies.tasks.policy import board_of
    from untildone.store.runs import Run

    if file:
        is_plan = Path(file).suffix.lower() in (".yaml", ".yml", ".json")
        return Board((read_plan if is_plan else read_checklist)(Path(file), file).tasks)
    folder = _folder(name)
    if not (board := board_of(Run.open(folder).state)).tasks:
        raise Invalid(
            f"The run {folder.name} has no tasks.",
            "Start one with --plan FILE or --checklist FILE.",
        )
    return board
