"""One start of one run: what every step works with."""

import contextlib
import threading
import time
from collections.abc import Callable, Sequence

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from untildone.agents.call import Watcher
from untildone.contract.model import Criterion, Task
from untildone.core import refutation
from untildone.core.events import (
    Event,
    HaltAsked,
    Judged,
    Notice,
    Relayed,
    SandboxRefused,
    Spent,
    Ticked,
    TimeRanOut,
)
from untildone.core.gate_report import Check, Finding
from untildone.core.parts.counterexamples import Counterexample
from untildone.core.refused import Refused
from untildone.core.replies import Verdict
from untildone.core.stall import IDLE_TURNS
from untildone.core.state import State
from untildone.gate.context import GateContext
from untildone.gate.judge.call import JudgeCall
from untildone.gate.judge.choose import choose
from untildone.gate.judge.input import build_judge_input
from untildone.gate.judge.runs import run_again
from untildone.gate.sandboxing import restrictions
from untildone.gate.shared_runs import SharedRuns
from untildone.loop.signals import Signals
from untildone.modes.mode import Undecided, mode_of
from untildone.store import mailbox
from untildone.store.codec import decode
from untildone.store.runs import Run
from untildone.system.diagnostics import log_soon
from untildone.system.process import Halted
from untildone.system.secrets import redact
from untildone.system.templates import Templates
from untildone.system.text import one_line
from untildone.workspace.workspace import Workspace

_TICK_SECONDS = 30.0


class Observer(Struct, frozen=True):
    """The callbacks of whoever started the run."""

    # Gets each event, with the state after it.
    observe: Callable[[Event, State], None] = lambda _event, _state: None
    # Asks the user a question, and returns None if nobody answers.
    confirm: Callable[[str], bool | None] | None = None
    # Gets the files done and in all, during the first checkpoint of a large tree.
    indexing: Callable[[int, int], None] = lambda _done, _total: None
    signals: Signals = field(default_factory=Signals)


class Session:
    """Joins a run to its workspace, mode and observer for as long as this start lasts."""

    def __init__(
        self, run: Run, workspace: Workspace, observer: Observer, templates: Templates | None = None
    ) -> None:
        self.run = run
        self.folder = run.folder
        self.workspace = workspace
        self.observer = observer
        self.templates = templates or Templates(
            run.folder.templates, cache=workspace.project.compiled_templates
        )
        self.mode = mode_of(run.state.contract)
        self._recording = threading.RLock()  # workers record from their threads
        self._shared_runs = SharedRuns()
        self._price_warnings: set[str] = set()

    @property
    def state(self) -> State:
        return self.run.state

    def record(self, event: Event) -> None:
        """Store an event, unless it is a `Notice`, and show it to the observer."""
        inner = event.event if isinstance(event, Relayed) else event
        with self._recording:
            if not isinstance(inner, Notice):
                event = self.run.record(event)
            self.observer.observe(event, self.state)

    def log(self, message: str, **facts: object) -> None:
        log_soon(self.folder.log, message, turn=self.state.budget.spend.turns, **facts)

    def show_activity(self, text: str) -> None:
        self.record(Notice(text, "activity"))

    def warn_of_price(self, warning: str) -> None:
        """Say once that --max-cost rests on a price that is missing or assumed."""
        if self.state.settings.max_cost and warning not in self._price_warnings:
            self._price_warnings.add(warning)
            self.record(Notice(warning, "warning"))

    def listen(self) -> bool:
        """Record signals and the user's commands, and return whether the step must end now."""
        for _, message in mailbox.collect(self.folder.control):
            with contextlib.suppress(msgspec.DecodeError):
                self.record(decode(message))
        if self.observer.signals.received and not self._must_halt():
            self.record(HaltAsked("signal", self.observer.signals.received))
        budget = self.state.budget
        if time.time() - budget.now > _TICK_SECONDS and not budget.wait:
            self.record(Ticked())
        return self._must_halt()

    def _must_halt(self) -> bool:
        halt = self.state.steering.halt
        return halt is not None and halt.how != "pause"

    def poll(self) -> None:
        """Raise `Halted` if the step under way must end now."""
        if self.listen():
            raise Halted

    def _is_out_of_time(self) -> bool:
        """Whether a check or a judge must end for `--max-time`. If so, that is recorded."""
        state = self.state
        if not state.budget.ran_out and state.budget.is_past_grace(state.settings, time.time()):
            self.record(TimeRanOut())
        return self.state.budget.ran_out

    def _poll_in_gate(self) -> None:
        if self.listen() or self._is_out_of_time():
            raise Halted

    def context(self) -> GateContext:
        """Return what the gate needs to run on the tree as the state knows it."""
        state = self.state
        unique = time.time_ns() // 1000 % 16**10
        criteria = (*state.contract.criteria, *self.mode.extra_checks(state))
        return GateContext(
            contract=replace(state.contract, criteria=criteria),
            settings=state.settings,
            workspace=self.workspace,
            trees=state.trees,
            logs=self.folder.path / "checks" / f"{state.budget.calls:05}-{unique:010x}",
            run_dir=self.folder.path,
            first=state.progress.first_gate,
            previous=state.progress.gate,
            byproducts=state.progress.byproducts,
            red=state.progress.stall.red,
            approved=state.steering.approved,
            denied=state.steering.denied,
            pinned=self.mode.pinned_files(state),
            told=state.steering.told,
            poll=self._poll_in_gate,
            active=self.show_activity,
            warn=lambda text: self.record(Notice(one_line(redact(text), 1000), "warning")),
            shared_dir=self.run.folder.path,
            shared_runs=self._shared_runs,
            turn_ended_cleanly=bool(state.last_reply and state.last_reply.is_clean),
            has_tasks_left=state.has_tasks_left,
            may_be_last=_may_end_at_next_gate(state),
            restrictions=lambda workspace: restrictions(self.context(), workspace),
            refused=self._record_refusals,
        )

    def _record_refusals(self, refusals: list[Refused]) -> None:
        if new := self.state.memory.new_among(refusals):
            self.record(SandboxRefused(new))

    def ask_judge(
        self,
        goal: str,
        questions: tuple[Criterion, ...],
        checks: tuple[Check, ...] = (),
        task: str | None = None,
        findings: tuple[Finding, ...] = (),
    ) -> Verdict:
        """Return the verdict on a mode's own question. Raises `Undecided`."""
        judged = self.call_judge(goal, questions, checks, findings, task)
        judged = replace(judged, final=False, task=task)
        self.record(judged)
        if judged.verdict is None:
            raise Undecided
        return judged.verdict

    def call_judge(
        self,
        goal: str,
        questions: tuple[Criterion, ...],
        checks: tuple[Check, ...],
        findings: tuple[Finding, ...],
        task: str | None = None,
    ) -> Judged:
        """Try once for a verdict, on the whole work or on one task.

        The same question on the same tree is answered from memory, and so is any question while a
        counterexample fails.
        """
        examples = refutation.in_force(self.state, task)
        self.run_counterexamples([each for each in examples if each.work != self.state.trees.work])
        state, context = self.state, self.context()
        # The judge is not to ask for a task that the user has skipped.
        tasks = tuple(_if_skipped(state, task) for task in state.contract.tasks)
        context = replace(context, contract=replace(context.contract, tasks=tasks))
        judge = choose(state.settings, self.workspace.cwd)
        assert judge
        if refusal := refutation.standing_refusal(state, task):
            return Judged("", judge.name, refusal, recalled=True)
        case = build_judge_input(context, goal, questions, checks, findings)
        if state.settings.judge_may_run:  # a verdict from reading alone will not do
            case = replace(case, key=f"{case.key}-runs")
        examples = refutation.in_force(state, task)
        verdict = state.memory.verdicts.get(case.key)
        if verdict and not any(each.fails for each in examples):
            return Judged(case.key, judge.name, verdict, recalled=True)
        self.show_activity("asking the judge")
        watcher = Watcher(
            lambda: "halt" if self.listen() or self._is_out_of_time() else None,
            lambda usage: self.record(Spent(usage, "judge")),
            unpriced=self.warn_of_price,
        )
        backoff = state.progress.judge_backoff
        complaint = backoff.complaint if backoff else ""
        return JudgeCall(
            judge, context, self.templates, case, watcher, complaint, examples, self._is_overspent
        ).run()

    def _is_overspent(self) -> bool:
        return self.state.budget.overspent(self.state.settings) is not None

    def run_counterexamples(self, examples: Sequence[Counterexample]) -> None:
        """Run each on the tree as it is, and record the results."""
        if examples:
            self.record(run_again(self.context(), examples))


def _may_end_at_next_gate(state: State) -> bool:
    """Whether a red gate could now end the run: as given up, as stalled, or for its budget."""
    progress, limit = state.progress, state.settings.stall_after
    stall = progress.stall
    nears_a_stall = limit and (stall.idle + 1 >= IDLE_TURNS or stall.flat + 1 >= limit)
    has_no_work_left = state.policy.has_own_evidence and state.policy.is_complete(state)
    is_out_of_budget = state.budget.used_up(state.settings)
    return bool(progress.gave_up or nears_a_stall or has_no_work_left or is_out_of_budget)


def _if_skipped(state: State, task: Task) -> Task:
    now = state.policy.task(task.id)
    return now if now and now.status == "skipped" else task
