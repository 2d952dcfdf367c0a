"""Where one loop of turns and gates stands. The run has one, and so has each worker."""

from typing import Literal

from msgspec.structs import replace

from untildone.contract.model import Record
from untildone.core import events as on
from untildone.core.backoff import Backoff, backoff_after
from untildone.core.gate_report import Finding, GateReport
from untildone.core.parts.batches import Batches
from untildone.core.parts.counterexamples import Counterexamples
from untildone.core.phrases import gate_summary
from untildone.core.replies import Conversation, Reply, Verdict
from untildone.core.stall import StallCounter

REMEMBERED_TURNS = 10
REMEMBERED_BYPRODUCTS = 2000
INSTANT_SECONDS = 15.0


class Turn(Record, frozen=True):
    """One turn of the agent, and what came of it."""

    number: int
    call: int
    agent: int = 0
    task: str | None = None
    reply: Reply | None = None  # None while it runs
    changed: int = 0
    paths: tuple[str, ...] = ()
    undone: tuple[Finding, ...] = ()
    answers: str = ""  # why the turn before gave up, which the user has since answered
    counts: bool = True  # toward a stall
    result: str = ""  # the gate's answer, in a line; "" until it has run


class Progress(Record, frozen=True):
    """The recent turns, the last gate and verdict, and the step that is due next."""

    stage: Literal["turn", "gate", "rest"] = "gate"  # a turn is open, a gate is due, or neither
    review_due: bool = True

    history: tuple[Turn, ...] = ()  # the last few
    conversations: dict[int, Conversation] = {}  # noqa: RUF012 (msgspec copies an empty default)
    instant_failures: int = 0  # in a row
    undone: tuple[Finding, ...] = ()  # the last few; some may have been the user's own edits

    first_gate: GateReport | None = None
    baseline_due: bool = False  # `first_gate` is of other checks, or of another run
    gate: GateReport | None = None  # None again once it no longer speaks for the tree
    earlier_gate: GateReport | None = None  # before the last turn
    byproducts: tuple[str, ...] = ()
    finding_counts: dict[str, int] = {}  # noqa: RUF012 (turns in a row, by key)
    verdict: Verdict | None = None  # on `gate`
    judge_backoff: Backoff | None = None
    counterexamples: Counterexamples = Counterexamples()
    stall: StallCounter = StallCounter()
    flaky: bool = False  # the checks have both passed and failed on some tree
    rolled_back_to: int | None = None  # the turn, if no turn has been taken since
    batches: Batches = Batches()

    gave_up: str = ""  # in the last turn, and why
    request: on.Requested | None = None
    answered: bool = False  # the user has acted since the last turn began

    merged_meanwhile: tuple[str, ...] = ()  # in a worker: tasks that its work must not break

    @property
    def last_turn(self) -> Turn | None:
        return self.history[-1] if self.history else None

    # Starts, endings and the user.

    def reopened(self, same_agents: bool) -> "Progress":
        """Forget the failures of the last start."""
        conversations = self.conversations if same_agents else {}
        return replace(self, conversations=conversations, judge_backoff=None, instant_failures=0)

    def ended(self, ending: on.Ending) -> "Progress":
        return replace(self, answered=False) if ending.outcome.needs_an_answer else self

    def user_acted(self) -> "Progress":
        return replace(self, answered=True, stall=self.stall.restarted(), finding_counts={})

    def user_spoke(self) -> "Progress":
        return replace(self, counterexamples=self.counterexamples.user_spoke())

    def revised(self, same_checks: bool) -> "Progress":
        """Look at the tree again under a new contract, and forget what other checks showed."""
        progress = replace(self, gave_up="", verdict=None).with_gate_due().with_review_due()
        if same_checks:
            return progress
        return replace(
            progress,
            baseline_due=self.first_gate is not None or self.baseline_due,
            gate=None,
            earlier_gate=None,
            stall=StallCounter(seen=self.stall.seen),
            flaky=False,
        )

    def inheriting(self, event: on.Inherited) -> "Progress":
        first = event.first_gate
        return replace(self, first_gate=first, baseline_due=not first, byproducts=event.byproducts)

    def baseline_checked(self, report: GateReport) -> "Progress":
        byproducts = (*self.byproducts, *report.byproducts)[-REMEMBERED_BYPRODUCTS:]
        return replace(self, first_gate=report, baseline_due=False, byproducts=byproducts)

    def rolled_back(self, event: on.RolledBack) -> "Progress":
        if event.trees.work == event.before.work:
            return self
        return replace(self, rolled_back_to=event.turn, gate=None, verdict=None)

    def answer_used(self) -> "Progress":
        return replace(self, answered=False)

    def giving_up(self, reason: str) -> "Progress":
        return replace(self, gave_up=reason)

    def requested(self, request: on.Requested) -> "Progress":
        return replace(self, request=self.request or request)

    def request_answered(self) -> "Progress":
        return replace(self, request=None)

    # What is due.

    def with_gate_due(self) -> "Progress":
        return self if self.stage == "turn" else replace(self, stage="gate")

    def with_review_due(self, is_due: bool = True) -> "Progress":
        return replace(self, review_due=is_due)

    def with_stall(self, stall: StallCounter) -> "Progress":
        return replace(self, stall=stall)

    # Turns.

    def turn_started(self, event: on.TurnStarted) -> "Progress":
        turn = Turn(event.turn, event.call, event.agent, event.task, answers=self.gave_up)
        history = (*self.history, turn)[-REMEMBERED_TURNS:]
        return replace(
            self,
            stage="turn",
            history=history,
            gave_up="",
            request=None,
            answered=False,
            rolled_back_to=None,
        )

    def is_free(self, event: on.TurnEnded) -> bool:
        """Whether the open turn failed through no fault of the agent's, and so costs no turn."""
        fault = event.reply.fault
        if fault is None:
            return False
        if fault.kind == "transient" and _touched_the_tree(event):
            return False  # or work that always ends in an error would have no bound
        if fault.kind == "context":
            return self.history[-1].agent in self.conversations
        return fault.passes_with_time or fault.is_fatal

    def failed_at_once(self, event: on.TurnEnded) -> bool:
        """Whether the open turn failed within seconds and did nothing, as a wrong command does."""
        reply = event.reply
        if reply.cut or reply.blocked or _touched_the_tree(event) or self.is_free(event):
            return False
        failed = reply.fault.kind != "denied" if reply.fault else reply.exit_code != 0
        return failed and reply.seconds < INSTANT_SECONDS

    def turn_ended(self, event: on.TurnEnded, keeps_conversation: bool) -> "Progress":
        reply, turn = event.reply, self.history[-1]
        is_free, is_instant = self.is_free(event), self.failed_at_once(event)

        conversations = dict(self.conversations)
        if is_instant or (reply.fault and reply.fault.kind == "context"):
            conversations.pop(turn.agent, None)
        elif reply.conversation and keeps_conversation:
            conversations[turn.agent] = reply.conversation
        progress = replace(
            self,
            conversations=conversations,
            instant_failures=self.instant_failures + 1 if is_instant else 0,
            gave_up=reply.blocked or self.gave_up,
            undone=(*self.undone, *event.undone)[-REMEMBERED_TURNS:],
        )

        if is_free and not _touched_the_tree(event):  # as if the turn had never started
            if turn.answers:  # the user's answer has yet to reach the agent
                progress = replace(progress, gave_up=reply.blocked or turn.answers, answered=True)
            return replace(progress, stage="rest", review_due=False, history=self.history[:-1])
        turn = replace(
            turn,
            reply=reply,
            changed=event.changed,
            paths=event.paths,
            undone=event.undone,
            counts=not (is_free or is_instant or reply.cut in ("halt", "crash")),
        )
        if turn.counts:
            aged = self.counterexamples.turn_ended(turn.task, progress.gave_up)
            progress = replace(progress, counterexamples=aged)
        return replace(progress, stage="gate", review_due=True, history=(*self.history[:-1], turn))

    # The gate and the judge.

    def gated(self, report: GateReport) -> "Progress":
        turn = self.last_turn
        progress, counts = self, False
        if turn and not turn.result:  # the first gate after this turn
            progress = replace(self._with_result(gate_summary(report)), earlier_gate=self.gate)
            counts = turn.counts
        keys = (finding.key for finding in report.weighing("judgeable", "refused"))
        passed_before = self.gate and self.gate.checks_pass and self.gate.tree == report.tree
        return replace(
            progress,
            stage="rest",
            first_gate=self.first_gate or report,
            gate=report,
            verdict=None,
            byproducts=(*self.byproducts, *report.byproducts)[-REMEMBERED_BYPRODUCTS:],
            stall=self.stall.after(report, counts),
            flaky=self.flaky or report.flaky or bool(passed_before and not report.checks_pass),
            finding_counts={key: self.finding_counts.get(key, 0) + counts for key in keys},
        )

    def judged(self, event: on.Judged, work: str) -> "Progress":
        backoff = event.fault and backoff_after(self.judge_backoff, event.fault, event.at)
        progress = replace(
            self,
            stage="gate" if event.moved_to else self.stage,
            undone=(*self.undone, *event.undone)[-REMEMBERED_TURNS:],
            judge_backoff=backoff,
        )
        verdict = event.verdict
        if event.fault or verdict is None:
            return progress
        if not event.recalled:
            progress = progress._with_counterexamples_of(verdict, event.task, work)
        if not event.final:
            return progress
        if self.history and not verdict.done:
            refusal = f"the checks passed, but the judge refused: {verdict.reason[:300]}"
            progress = progress._with_result(refusal)
        passed = (ruling.id for ruling in verdict.rulings if ruling.passed)
        return replace(progress, verdict=verdict, stall=self.stall.closing(passed))

    def _with_counterexamples_of(self, verdict: Verdict, task: str | None, work: str) -> "Progress":
        before = self.counterexamples
        # An agent that gave up over a counterexample now has its answer.
        is_answered = any(each.is_disputed for each in before.of_task(task).kept)
        after = before.judged(verdict, task, work)
        return replace(self, counterexamples=after, gave_up="" if is_answered else self.gave_up)

    def counterexamples_run(self, event: on.CounterexamplesRun) -> "Progress":
        passed = (f"counterexample {trial.command}" for trial in event.trials if trial.passed)
        return replace(
            self,
            stage="gate" if event.moved_to else self.stage,
            undone=(*self.undone, *event.undone)[-REMEMBERED_TURNS:],
            counterexamples=self.counterexamples.ran(event.trials, event.work),
            stall=self.stall.closing(passed),
        )

    def trees_moved(self, event: on.TreesMoved) -> "Progress":
        byproducts = (*self.byproducts, *event.byproducts)[-REMEMBERED_BYPRODUCTS:]
        return replace(self, byproducts=byproducts, stall=self.stall.having_seen(event.trees.work))

    def _with_result(self, result: str) -> "Progress":
        turn = replace(self.history[-1], result=result)
        return replace(self, history=(*self.history[:-1], turn))

    # Workers.

    def for_worker(self) -> "Progress":
        """Return the progress that a new worker starts from: the run's, with no step due."""
        return replace(
            self, stage="rest", review_due=False, conversations={}, gave_up="", request=None
        )

    def for_task(self, task: str, work: str, must_keep: tuple[str, ...]) -> "Progress":
        """Return the progress of a new worker that has one task, and so no past turns."""
        return replace(
            self.for_worker(),
            history=(),
            stall=StallCounter(seen=(work,)),
            merged_meanwhile=must_keep,
            counterexamples=self.counterexamples.of_task(task),
        )

    def with_counterexamples_from(self, worker: "Progress", task: str | None) -> "Progress":
        merged = self.counterexamples.merged(task, worker.counterexamples)
        return replace(self, counterexamples=merged)

    def task_merged(self, task: str) -> "Progress":
        return replace(self, merged_meanwhile=(*self.merged_meanwhile, task))

    def with_history(self, history: tuple[Turn, ...]) -> "Progress":
        return replace(self, history=history[-REMEMBERED_TURNS:])


def _touched_the_tree(event: on.TurnEnded) -> bool:
    return bool(event.changed or event.undone)
