"""What a new run would begin with. No agent, judge or check is run, and nothing is kept."""

import tempfile
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from untildone.agents.adapter import Launch
from untildone.commands.request import Request, resolve
from untildone.contract.model import Contract, Settings
from untildone.core.events import Gated, Notice
from untildone.core.evolve import evolve
from untildone.core.gate_report import VERIFY, Check, GateReport
from untildone.core.policies.tasks.policy import board_of
from untildone.core.state import State
from untildone.core.steps import TakeTurn
from untildone.loop.banner import banner
from untildone.loop.lifecycle import begin_run
from untildone.loop.session import Observer
from untildone.loop.turn import opening, stage_turn
from untildone.store.folders import Project
from untildone.system import git

_NOT_RUN = "[a dry run runs no checks; the result and the output go here]"


class Preview(Struct, frozen=True):
    contract: Contract
    settings: Settings
    banner: tuple[Notice, ...]
    launch: Launch
    prompt: str


class _ScratchProject(Project):
    """The same tree with its state elsewhere, so that a live run is not disturbed."""

    def __init__(self, root: Path, scratch: Path) -> None:
        super().__init__(root)
        self.path, self.shadow, self.compiled_templates = (
            scratch,
            scratch / "shadow",
            scratch / "compiled",
        )


def preview(request: Request) -> Preview:
    contract, settings = resolve(request)
    root = git.tree_root(request.cwd)
    with tempfile.TemporaryDirectory(prefix="untildone-dry-run-") as scratch:
        project = _ScratchProject(root, Path(scratch).resolve())
        in_place = replace(settings, worktree=False)  # making a copy would run its set-up command
        with begin_run(
            project, project.subdir(request.cwd), contract, in_place, Observer()
        ) as session:
            state = evolve(
                session.state, Gated(_unrun_gate(session.state), at=session.state.budget.now)
            )
            step = TakeTurn(task=next((task.id for task in board_of(state).ready), None))
            _, job, launch = stage_turn(session, evolve(state, opening(state, step)))
            prompt = job.prompt_file.read_text(encoding="utf-8")
            return Preview(contract, settings, tuple(banner(session)), launch, prompt)


def _unrun_gate(state: State) -> GateReport:
    contract = state.contract
    commands = {each.id: each.check or "" for each in contract.criteria if not each.is_prose}
    commands |= {VERIFY: contract.verify_command} if contract.verify_command else {}
    checks = tuple(Check(name, "fail", _NOT_RUN, command) for name, command in commands.items())
    return GateReport(state.trees.disk, state.trees.disk, checks)
