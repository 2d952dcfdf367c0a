"""The gate alone: no agent, and no run."""

import contextlib
import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from untildone.agents.call import Watcher
from untildone.contract.model import Contract, Settings
from untildone.core.decide import JUDGE_TRIES
from untildone.core.events import Ending, Trees
from untildone.core.outcome import Outcome
from untildone.core.proof import GateReport
from untildone.core.results import Verdict
from untildone.core.words import gate_summary
from untildone.gate import guard
from untildone.gate.bench import Bench
from untildone.gate.judges.case import build_case
from untildone.gate.judges.choose import Judge, choose
from untildone.gate.judges.hearing import Hearing
from untildone.gate.run import run_gate
from untildone.loop import branch
from untildone.loop.committing import LENT_TREE
from untildone.loop.delivery import users_tree
from untildone.loop.request import require_judge_for_prose
from untildone.loop.run import require_known_format
from untildone.system import git
from untildone.system.checkpoints import Checkpoints
from untildone.system.store import Project
from untildone.system.templates import OVERRIDES, Templates
from untildone.system.workspace import Workspace

_IF_THE_PROOF_MUST_CHANGE = "If the goal needs this change to the proof, name the files with --allow-edit."


class Checked(Struct, frozen=True):
    contract: Contract
    ending: Ending
    report: GateReport
    verdict: Verdict | None = None


def check(
    cwd: Path, contract: Contract, settings: Settings, active: Callable[[str], None], base: str | None = None
) -> Checked:
    """With `base`, what has changed since the branch left that ref is held to the proof as it was there."""
    if settings.judge in ("", "same") and not settings.agent:
        settings = replace(settings, judge="none")
    require_judge_for_prose(contract, settings)
    judge = choose(settings, cwd)
    project = Project(git.tree_root(cwd))
    require_known_format(project)
    commit = None if base is None else branch.merge_base(project.root, base)
    with _holding(project) as checkpoints, tempfile.TemporaryDirectory(dir=project.path) as folder:
        workspace, scratch = Workspace(project, checkpoints, project.subdir(cwd)), Path(folder)
        trees = Trees.at_rest(checkpoints.first_snapshot())
        bench = Bench(contract, settings, workspace, trees, scratch / "logs", scratch, active=active)
        disk = guard.prepare(bench)
        baseline = branch.checkpoint_at(commit, checkpoints, disk, scratch) if commit else disk
        return _gated(judge, replace(bench, trees=Trees(baseline, disk, disk, disk)))


@contextlib.contextmanager
def _holding(project: Project) -> Iterator[Checkpoints]:
    if os.environ.get(LENT_TREE) == str(project.path):  # a hook of a run's commit: the run holds the tree, and waits
        with users_tree(project, ".check") as checkpoints:
            yield checkpoints
        return
    with project.exclusive():
        checkpoints = Checkpoints(project.shadow, project.root)
        checkpoints.prepare()
        checkpoints.recover()
        yield checkpoints


def _gated(judge: Judge | None, bench: Bench) -> Checked:
    contract, report = bench.contract, run_gate(bench)
    if broken := next((each for each in report.checks if each.status == "error"), None):
        reason = f"{broken.id} cannot run: {broken.summary}"
        return Checked(contract, Ending(Outcome.INVALID, reason, "Install it, or correct the command."), report)
    if not report.passes_up_to_judge(judge is not None):
        need = _IF_THE_PROOF_MUST_CHANGE if report.checks_pass else ""
        return Checked(contract, Ending(Outcome.NOT_DONE, gate_summary(report), need), report)
    if judge is None:
        return Checked(contract, Ending(Outcome.DONE, "the checks passed"), report)
    trees = replace(bench.trees, settled=report.tree, disk=report.tree)
    return _judged(judge, replace(bench, trees=trees, byproducts=report.byproducts), report)


def _judged(judge: Judge, bench: Bench, report: GateReport) -> Checked:
    contract = bench.contract
    case = build_case(bench, contract.goal, contract.prose, report.checks, report.findings)
    templates = Templates(bench.workspace.cwd / OVERRIDES)
    complaint = ""
    for _ in range(JUDGE_TRIES):
        judged = Hearing(judge, bench, templates, case, Watcher(), complaint).hold()
        if verdict := judged.verdict:
            if verdict.done:
                return Checked(
                    contract, Ending(Outcome.DONE, "the checks passed and the judge agreed"), report, verdict
                )
            return Checked(contract, Ending(Outcome.NOT_DONE, f"the judge refused: {verdict.reason}"), report, verdict)
        assert judged.fault
        complaint = judged.fault.message
        if judged.fault.is_fatal or judged.moved_to:
            break
    return Checked(contract, Ending(Outcome.GATE_ERROR, f"the judge gave no verdict: {complaint}"), report)
