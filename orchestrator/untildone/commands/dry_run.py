"""`--dry-run`: prepare a run's first turn. No agent, judge or check runs, and nothing is kept."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from untildone.agents.adapter import Launch
from untildone.commands.request import Request
from untildone.contract.model import Contract, Settings
from untildone.core.events import Gated, Notice
from untildone.core.evolve import evolve
from untildone.core.gate_report import VERIFY, Check, GateReport
from untildone.core.policies.tasks.policy import board_of
from untildone.core.state import State
from untildone.core.steps import TakeTurn
from untildone.loop.banner import banner
from untildone.loop.lifecycle import begin_run
from untildone.loop.session import Observer, Session
from untildone.loop.turn import prepare_turn, turn_started
from untildone.store.folders import Project
from untildone.system import git

_NOT_RUN = "[a dry run runs no checks; the result and the output go here]"


class Preview(Struct, frozen=True):
    """What a run would start with."""

    contract: Contract
    settings: Settings
    banner: tuple[Notice, ...]
    launch: Launch
    prompt: str


class _ScratchProject(Project):
    """The same tree with its state elsewhere, so that a live run is not disturbed."""

    def __init__(self, root: Path, scratch: Path) -> None:
        super().__init__(root)
        self.path = scratch
        self.shadow = scratch / "shadow"
        self.compiled_templates = scratch / "compiled"


def preview(
    request: Request,
    contract: Contract,
    settings: Settings,
    prepare: Callable[[Session], None] = lambda _: None,
) -> Preview:
    """Return the contract, banner, command and first prompt of a new run for `request`."""
    root = git.tree_root(request.cwd)
    with tempfile.TemporaryDirectory(prefix="untildone-dry-run-") as scratch:
        project = _ScratchProject(root, Path(scratch).resolve())
        in_place = replace(settings, worktree=False)  # making a copy would run its set-up command
        subdir = project.subdir(request.cwd)
        with begin_run(project, subdir, contract, in_place, Observer()) as session:
            prepare(session)
            gated = Gated(_placeholder_report(session.state), at=session.state.budget.now)
            state = evolve(session.state, gated)
            step = TakeTurn(task=next((task.id for task in board_of(state).ready), None))
            _, job, launch = prepare_turn(session, evolve(state, turn_started(state, step)))
            prompt = job.prompt_file.read_text(encoding="utf-8")
            return Preview(contract, settings, tuple(banner(session)), launch, prompt)


def _placeholder_report(state: State) -> GateReport:
    """Return a report in which every check failed, to stand for the first gate's."""
    contract = state.contract
    commands = {each.id: each.check or "" for each in contract.criteria if not each.is_prose}
    if contract.verify_command:
        commands[VERIFY] = contract.verify_command
    checks = tuple(Check(name, "fail", _NOT_RUN, command) for name, command in commands.items())
    return GateReport(state.trees.disk, state.trees.disk, checks)
