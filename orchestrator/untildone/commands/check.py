"""`untildone check`: the gate alone, with no agent and no run."""

import contextlib
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from untildone.agents.call import Watcher
from untildone.commands import check_base
from untildone.commands.request import require_isolation, require_judge_for_prose
from untildone.contract.model import Contract, Settings
from untildone.core import done, endings, retries
from untildone.core.backoff import Backoff, backoff_after
from untildone.core.events import Ending, Trees
from untildone.core.gate_report import GateReport
from untildone.core.phrases import format_duration
from untildone.core.refused import describe_refusals
from untildone.core.replies import Verdict
from untildone.core.steps import AskJudge, Wait
from untildone.errors import Invalid
from untildone.gate import guard
from untildone.gate.context import GateContext
from untildone.gate.judge.call import JudgeCall
from untildone.gate.judge.choose import Judge, choose
from untildone.gate.judge.input import build_judge_input
from untildone.gate.judge.trials import UNCONFINED
from untildone.gate.run import run_gate
from untildone.gate.sandboxing import restrictions
from untildone.loop.delivery.commit import LENT_TREE
from untildone.loop.signals import Signals
from untildone.modes.mode import has_gate
from untildone.store.folders import Project
from untildone.store.runs import require_known_format
from untildone.system import git
from untildone.system.process import POLL_SECONDS, Halted
from untildone.system.templates import OVERRIDES, Templates
from untildone.workspace import disposable, tracker, writer
from untildone.workspace.checkpoints import Checkpoints
from untildone.workspace.home import users_tree
from untildone.workspace.workspace import Workspace


class Checked(Struct, frozen=True):
    """The result of `check`. The report is empty if a signal cut the command short."""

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
    on_wait: Callable[[str], None] = lambda _: None,
) -> Checked:
    """Run the gate on the tree as it is.

    With `base`, the guard compares the tree with the commit where the branch left that ref.
    `active` is told of each command, and `on_wait` of each backoff and warning.
    """
    settings = without_agents_judge(settings)
    require_judge_for_prose(contract, settings)
    _require_something_to_run(contract, settings)
    judge = choose(settings, cwd)
    require_isolation(settings)
    project = Project(git.tree_root(cwd))
    require_known_format(project)
    disposable.remove_leftovers(project)
    if settings.judge_may_run and not settings.isolate:
        on_wait(f"warning: {UNCONFINED}")
    commit = None if base is None else check_base.merge_base(project.root, base)
    signals = Signals()
    with (
        signals.handled(),
        contextlib.suppress(Halted),
        _holding(project) as checkpoints,
        tempfile.TemporaryDirectory(dir=project.path) as folder,
    ):
        scratch = Path(folder)
        context: GateContext = GateContext(
            contract,
            settings,
            Workspace(project, checkpoints, project.subdir(cwd)),
            Trees.at_rest(checkpoints.first_snapshot()),
            scratch / "logs",
            scratch,
            poll=signals.poll,
            active=active,
            warn=lambda text: on_wait(f"warning: {text}"),
            restrictions=lambda workspace: restrictions(context, workspace),
            refused=lambda refusals: on_wait(f"warning: {describe_refusals(refusals)}"),
        )
        if contract.strict and base is None:
            context.warn("--strict needs --base REF here: without it there is no change to examine")
        disk = guard.prepare(context)
        baseline = check_base.checkpoint_at(commit, checkpoints, disk, scratch) if commit else disk
        context = replace(context, trees=tracker.since(baseline, disk))
        checked = _decide(context, judge, signals, on_wait)
        signals.poll()  # a signal to the whole process group may be why a check failed
        return checked
    return Checked(contract, endings.command_interrupted(signals.received), GateReport("", ""))


def without_agents_judge(settings: Settings) -> Settings:
    """Return the settings with no judge, if it would be an agent and there is none."""
    is_missing = settings.judge in ("", "same") and not settings.agent
    return replace(settings, judge="none") if is_missing else settings


def _require_something_to_run(contract: Contract, settings: Settings) -> None:
    """Refuse a contract whose only evidence is its mode's, which takes a run to gather."""
    if contract.issue and not has_gate(contract):
        raise Invalid(
            "There is nothing to check: only a run reads the issue.",
            "Give --verify CMD, or use `untildone wrap`.",
        )
    if contract.kind != "dev" and not (has_gate(contract) or settings.has_judge):
        raise Invalid(
            f"There is nothing to check: only a run can prove this {contract.kind} contract.",
            "Give --verify CMD, or use `untildone wrap`.",
        )


@contextlib.contextmanager
def _holding(project: Project) -> Iterator[Checkpoints]:
    # In a git hook of a run's commit, the run holds the tree and waits for us.
    if os.environ.get(LENT_TREE) == str(project.path):
        with users_tree(project, ".check") as checkpoints:
            yield checkpoints
        return
    with project.exclusive():
        checkpoints = Checkpoints(project.shadow, project.root)
        checkpoints.prepare()
        writer.recover(checkpoints)
        yield checkpoints


def _decide(
    context: GateContext, judge: Judge | None, signals: Signals, on_wait: Callable[[str], None]
) -> Checked:
    contract, report = context.contract, run_gate(context)
    if broken := report.broken_check:
        return Checked(contract, endings.check_cannot_run(broken, before_any_turn=True), report)
    verdict = None
    decision = done.decide_gate(report, verdict, has_judge=judge is not None)
    if judge and isinstance(decision, AskJudge):
        trees = tracker.with_byproducts(context.trees, report.tree)
        context = replace(context, trees=trees, byproducts=report.byproducts, previous=report)
        answer = _ask_judge(context, judge, report, signals, on_wait)
        if isinstance(answer, Ending):
            return Checked(contract, answer, report)
        verdict = answer.without_images()
        decision = done.decide_gate(report, verdict, has_judge=True)
    ending = decision if isinstance(decision, Ending) else endings.not_done(report, verdict)
    return Checked(contract, ending, report, verdict)


def _ask_judge(
    context: GateContext,
    judge: Judge,
    report: GateReport,
    signals: Signals,
    on_wait: Callable[[str], None],
) -> Verdict | Ending:
    """Ask until there is a verdict, with the retries and the backoff of a run."""
    contract, max_wait = context.contract, context.settings.max_wait
    case = build_judge_input(context, contract.goal, contract.prose, report.checks, report.findings)
    templates = Templates(context.workspace.cwd / OVERRIDES)
    watcher = Watcher(lambda: "halt" if signals.received else None)
    backoff: Backoff | None = None
    waited = 0.0
    while True:
        complaint = backoff.complaint if backoff else ""
        judged = JudgeCall(judge, context, templates, case, watcher, complaint).run()
        if judged.verdict:
            return judged.verdict
        assert judged.fault
        now = time.time()
        backoff = backoff_after(backoff, judged.fault, now)
        if retries.judge_is_out_of_tries(backoff) or judged.moved_to:  # the report is then stale
            return endings.judge_failed(backoff, can_resume=False)
        if backoff.retry_at > now:
            step = retries.wait_or_end(
                "the judge", backoff, now=now, waited=waited, max_wait=max_wait
            )
            if isinstance(step, Ending):
                return step
            on_wait(f"waiting {format_duration(step.until - now)}: {step.reason}")
            if _tree_changes_during(step, context):
                return endings.tree_changed_while_waiting()
            waited += step.until - now


def _tree_changes_during(wait: Wait, context: GateContext) -> bool:
    """Wait, and return whether the tree is then no longer the one that passed the checks."""
    while time.time() < wait.until:
        time.sleep(POLL_SECONDS)
        context.poll()
    checkpoints = context.workspace.checkpoints
    changes = checkpoints.changes(context.trees.disk, checkpoints.snapshot())
    return any(change.path not in context.byproducts for change in changes)
