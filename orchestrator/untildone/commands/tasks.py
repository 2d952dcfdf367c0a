"""`untildone tasks`, `plan` and `replan-log`."""

import json
from pathlib import Path

from untildone.commands.console import say
from untildone.contract.readers.contract_file import DATA_SUFFIXES
from untildone.contract.readers.task_file import read_task_file
from untildone.core.policies.tasks.board import Board
from untildone.core.policies.tasks.policy import board_of
from untildone.errors import Invalid
from untildone.store.folders import Project
from untildone.store.runs import Run
from untildone.views.result import SCHEMA
from untildone.views.terminal import tasks
from untildone.views.terminal.contract import left_out_text


def show_tasks(name: str | None, file: str | None, *, in_stages: bool, as_json: bool) -> None:
    """Print the tasks of a plan or checklist file, or else of a run."""
    board, left_out = _board_in_file(file) if file else (_board_of_run(name), [])
    if as_json:
        of_file = {"leftOut": left_out} if file else {}
        say(json.dumps({"schema": SCHEMA, "tasks": tasks.task_records(board), **of_file}))
        return
    say(tasks.task_stages(board) if in_stages else tasks.task_list(board))
    if left_out:
        say(f"\n{left_out_text(left_out)}")


def show_replans(name: str | None, as_json: bool) -> None:
    """Print the replans of a run and of its workers."""
    folder = Project.around(Path.cwd()).find(name)
    if as_json:
        say(json.dumps({"schema": SCHEMA, "replans": tasks.replan_records(folder)}))
    else:
        say(tasks.replan_log(folder))


def _board_in_file(file: str) -> tuple[Board, list[str]]:
    path = Path(file)
    read = read_task_file(path, file, as_plan=path.suffix.lower() in DATA_SUFFIXES)
    return Board(read.tasks), read.left_out


def _board_of_run(name: str | None) -> Board:
    folder = Project.around(Path.cwd()).find(name)
    board = board_of(Run.open(folder).state)
    if not board.tasks:
        remedy = "Start one with --plan FILE or --checklist FILE."
        raise Invalid(f"The run {folder.name} has no tasks.", remedy)
    return board
