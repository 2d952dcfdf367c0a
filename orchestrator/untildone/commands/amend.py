"""`untildone amend`: correct a run's contract, and keep its work."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from untildone.commands.request import Request, checked, resolve
from untildone.commands.steering import steer
from untildone.contract import amending
from untildone.contract.model import Contract, Settings
from untildone.core.events import Amended, Revised
from untildone.core.evolve import evolve
from untildone.core.policies.tasks.policy import TaskPolicy, board_of
from untildone.core.state import State
from untildone.errors import Invalid
from untildone.gate.guard import protect_globs
from untildone.loop.delivery.branch import may_add_to
from untildone.loop.delivery.commit_checks import require_deliverable
from untildone.loop.recovery import recover_crashed_runs
from untildone.modes.mode import mode_of
from untildone.store.folders import Project, RunFolder
from untildone.store.locks import try_lock
from untildone.store.replay import hash_of_contract
from untildone.store.runs import Run
from untildone.views.terminal.messages import why_finished
from untildone.workspace.workspace import Workspace

_FILE_OPTIONS = ("contract", "plan", "checklist")
_START_ANOTHER = "Run `untildone wrap` with the corrected contract"
_INHERITS = f"{_START_ANOTHER}: the new run inherits this one's work."


class TaskChanges(NamedTuple):
    """The tasks to skip and to reopen by id, and those to add as text."""

    skip: Sequence[str] = ()
    unskip: Sequence[str] = ()
    add: Sequence[str] = ()


def amend(
    project: Project, folder: RunFolder, options: Mapping[str, Any], tasks: TaskChanges
) -> tuple[int, Amended]:
    """Record the run's next revision, and return its number with it. Raises `Invalid`."""
    recover_crashed_runs(project)
    state = Run.open(folder).state
    if folder.is_hook:
        raise Invalid("A stop hook's run cannot be amended.", "Run `untildone hook install` again.")
    if why := why_finished(state):
        raise Invalid(f"The run {folder.name} {why}.", f"{_START_ANOTHER}.")
    while state.revisions.waiting:  # this amendment comes after them
        state = evolve(state, Revised(at=state.budget.now))
    event = _amendment(project, state, dict(options), tasks)
    steer(folder, event)
    _apply_unless_live(folder)
    return len(state.revisions.applied) + 2, event


def _amendment(
    project: Project, state: State, options: dict[str, Any], tasks: TaskChanges
) -> Amended:
    workspace = Workspace.in_place(project, state.start.subdir)
    contract, settings, reread = state.contract, state.settings, None
    if files := {name: options.pop(name) for name in _FILE_OPTIONS if name in options}:
        reread, reread_settings = _read_again(state, workspace.cwd, files)
        last_read = state.revisions.commanded[-1] if state.revisions.commanded else contract
        contract = amending.with_file_changes(contract, last_read, reread)
        settings = amending.with_file_changes(settings, state.start.settings, reread_settings)
        _require_same_kind_of_work(state, contract)
    contract, settings = amending.with_options(contract, settings, options)
    for text in tasks.add:
        task = mode_of(contract).new_task(text)
        contract = amending.with_task(contract, task, board_of(state).tasks)
    _require_known_tasks(state, contract, tasks)

    amending.require_same_run(state.contract, contract)
    settings = checked(contract, settings, workspace.cwd)
    amending.require_same_run(state.settings, settings)
    protect_globs.require_valid(workspace, contract.protect)
    is_same_branch = state.settings.branch == settings.branch
    has_branch = is_same_branch or may_add_to(state, project.root, settings.branch)
    require_deliverable(settings, project.root, continues=has_branch)

    changes = (
        *amending.describe_changes(state.contract, contract),
        *(f"task {task} is skipped" for task in tasks.skip),
        *(f"task {task} is open again" for task in tasks.unskip),
    )
    if not changes and settings == state.settings:
        remedy = "Give an option that differs; `untildone northstar` shows the contract."
        raise Invalid("That changes nothing.", remedy)
    return Amended(
        contract=contract,
        contract_hash=hash_of_contract(contract),
        settings=amending.changed_settings(state.settings, settings),
        skip=tuple(tasks.skip),
        unskip=tuple(tasks.unskip),
        changes=changes,
        setting_changes=tuple(amending.describe_changes(state.settings, settings)),
        reread=reread,
    )


def _read_again(state: State, cwd: Path, files: dict[str, str]) -> tuple[Contract, Settings]:
    """Return what the command that started the run would mean now, with these files."""
    if state.start.options is None:
        raise Invalid("The version that started this run did not record its options.", _INHERITS)
    file = files.pop("contract", state.contract.source)
    return resolve(Request(state.start.settings.agent, cwd, file, state.start.options | files))


def _require_same_kind_of_work(state: State, contract: Contract) -> None:
    if contract.kind != state.contract.kind:
        cause = f"That would turn a {state.contract.kind} run into a {contract.kind} run."
        raise Invalid(cause, _INHERITS)
    if state.pool.workers and contract.tasks != state.contract.tasks:
        remedy = "Use --skip and --add, or read the file again when their work is merged."
        raise Invalid("The tasks in the file have changed, and workers hold some.", remedy)


def _require_known_tasks(state: State, contract: Contract, tasks: TaskChanges) -> None:
    board = board_of(state).revised(state.contract.tasks, contract.tasks)
    remedy = "`untildone tasks` lists them."
    for name in (*tasks.skip, *tasks.unskip):
        task = board.get(name)
        if task is None:
            raise Invalid(f"The run has no task {name[:60]}.", remedy)
        if (task.status == "skipped") != (name in tasks.unskip) or task.status == "done":
            raise Invalid(f"The task {name} is {task.status.replace('_', ' ')}.", remedy)
    if tasks.skip and isinstance(state.policy, TaskPolicy) and not state.policy.can_skip:
        raise Invalid(f"No task can be skipped in {contract.kind} mode.", "Leave --skip out.")


def _apply_unless_live(folder: RunFolder) -> None:
    """Put the amendment into force at once, if no supervisor will do so after its turn."""
    with try_lock(folder.lock, wait_seconds=0) as held:
        if not held:
            return
        run = Run.open(folder)
        with run.frozen_clock():
            while run.state.revisions.waiting and run.state.progress.stage != "turn":
                run.record(Revised())
