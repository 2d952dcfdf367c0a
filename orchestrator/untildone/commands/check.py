"""The gate alone: no agent, and no run."""

import contextlib
import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from untildone.agents.call import Watcher
from untildone.commands import check_base
from untildone.commands.request import require_judge_for_prose
from untildone.contract.model import Contract, Settings
from untildone.core.decide import JUDGE_TRIES
from untildone.core.events import Ending, Trees
from untildone.core.gate_report import GateReport
from untildone.core.outcome import Outcome
from untildone.core.phrases import gate_summary
from untildone.core.replies import Verdict
from untildone.gate import guard
from untildone.gate.context import GateContext
from untildone.gate.judge.call import JudgeCall
from untildone.gate.judge.choose import Judge, choose
from untildone.gate.judge.input import build_judge_input
from untildone.gate.run import run_gate
from untildone.loop.delivery.commit import LENT_TREE
from untildone.loop.delivery.deliver import users_tree
from untildone.store.folders import Project
from untildone.store.runs import require_known_format
from untildone.system import git
from untildone.system.templates import OVERRIDES, Templates
from untildone.workspace.checkpoints import Checkpoints
from untildone.workspace.workspace import Workspace

_IF_THE_PROOF_MUST_CHANGE = (
    "If the goal needs this change to the proof, name the files with --allow-edit."
)


class Checked(Struct, frozen=True):
    contract: Contract
    ending: Ending
    report: GateReport
    verdict: Verdict | None = None


def check(
    cwd: Path,
    contract: Contract,
    settings: Settings,
    active: Callable[[str], None],
    base: str | None = None,
) -> Checked:
    """With `base`, what has changed since the branch left that ref is held to the proof as it was there."""
    if settings.judge in ("", "same") and not settings.agent:
        settings = replace(settings, judge="none")
    require_judge_for_prose(contract, settings)
    judge = choose(settings, cwd)
    project = Project(git.tree_root(cwd))
    require_known_format(project)
    commit = None if base is None else check_base.merge_base(project.root, base)
    with _holding(project) as checkpoints, tempfile.TemporaryDirectory(dir=project.path) as folder:
        workspace, scratch = Workspace(project, checkpoints, project.subdir(cwd)), Path(folder)
        trees = Trees.at_rest(checkpoints.first_snapshot())
        context = GateContext(
            contract, settings, workspace, trees, scratch / "logs", scratch, active=active
        )
        disk = guard.prepare(context)
        baseline = check_base.checkpoint_at(commit, checkpoints, disk, scratch) if commit else disk
        return _gated(judge, replace(context, trees=Trees(baseline, disk, disk, disk)))


@contextlib.contextmanager
def _holding(project: Project) -> Iterator[Checkpoints]:
    if os.environ.get(LENT_TREE) == str(
        project.path
    ):  # a hook of a run's commit: the run holds the tree, and waits
        with users_tree(project, ".check") as checkpoints:
            yield checkpoints
        return
    with project.exclusive():
        checkpoints = Checkpoints(project.shadow, project.root)
        checkpoints.prepare()
        checkpoints.recover()
        yield checkpoints


def _gated(judge: Judge | None, context: GateContext) -> Checked:
    contract, report = context.contract, run_gate(context)
    if broken := next((each for each in report.checks if each.status == "error"), None):
        reason = f"{broken.id} cannot run: {broken.summary}"
        return Checked(
            contract, Ending(Outcome.INVALID, reason, "Install it, or correct the command."), report
        )
    if not report.passes_up_to_judge(judge is not None):
        need = _IF_THE_PROOF_MUST_CHANGE if report.checks_pass else ""
        return Checked(contract, Ending(Outcome.NOT_DONE, gate_summary(report), need), report)
    if judge is None:
        return Checked(contract, Ending(Outcome.DONE, "the checks passed"), report)
    trees = replace(context.trees, settled=report.tree, disk=report.tree)
    return _judged(judge, replace(context, trees=trees, byproducts=report.byproducts), report)


def _judged(judge: Judge, context: GateContext, report: GateReport) -> Checked:
    contract = context.contract
    case = build_judge_input(context, contract.goal, contract.prose, report.checks, report.findings)
    templates = Templates(context.workspace.cwd / OVERRIDES)
    complaint = ""
    for _ in range(JUDGE_TRIES):
        judged = JudgeCall(judge, context, templates, case, Watcher(), complaint).hold()
        if verdict := judged.verdict:
            if verdict.done:
                return Checked(
                    contract,
                    Ending(Outcome.DONE, "the checks passed and the judge agreed"),
                    report,
                    verdict,
                )
            return Checked(
                contract,
                Ending(Outcome.NOT_DONE, f"the judge refused: {verdict.reason}"),
                report,
                verdict,
            )
        assert judged.fault
        complaint = judged.fault.message
        if judged.fault.is_fatal or judged.moved_to:
            break
    return Checked(
        contract, Ending(Outcome.GATE_ERROR, f"the judge gave no verdict: {complaint}"), report
    )
