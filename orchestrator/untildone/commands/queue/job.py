"""One issue in a pass: claim it, do what is owed, and record how that ended."""

import contextlib
import signal
from collections.abc import Callable

from msgspec.structs import replace

from untildone.commands.announce import announce
from untildone.commands.issue import rounds
from untildone.commands.issue.comments import post_once
from untildone.commands.issue.connection import Connection
from untildone.commands.issue.facts import owed_of
from untildone.commands.issue.goal import request_for_pull_request
from untildone.commands.issue.owed import Allowance
from untildone.commands.issue.trust import text_digest
from untildone.commands.issue.work import work_issue
from untildone.commands.queue.survey import HELD, Entry, examine, read_until, why_unwanted
from untildone.commands.request import resolve
from untildone.commands.status_cache import StatusCacheWriter
from untildone.core import endings
from untildone.core.events import Event
from untildone.core.outcome import Outcome
from untildone.core.parts.budget import Spend
from untildone.core.state import State
from untildone.errors import Busy, Refusal
from untildone.forge.errors import Denied, NotFound, Unavailable
from untildone.loop.session import Observer
from untildone.loop.signals import Signals
from untildone.store.claims import Claim, ClaimLost, spent_since
from untildone.store.publication import publication_of
from untildone.system.git_remote import RemoteError
from untildone.system.secrets import redact
from untildone.system.text import one_line
from untildone.views.queue import Row, bound_comment
from untildone.views.result import Result, result_of_ending
from untildone.views.terminal.event_lines import describe


class Job:
    """The work on one issue, which `run` does in a thread of its own."""

    def __init__(
        self,
        connection: Connection,
        label: str,
        entry: Entry,
        share: Allowance,
        show: Callable[[str], None],
    ) -> None:
        self.entry = entry
        self.share = share
        self.number = entry.listed.number
        self.is_waiting = False  # for a model that is limited
        self.blocks_all = False  # what ended it would end the work on any issue
        self.is_unpublished = False  # the forge or a last check has refused its work
        self.needs_more = False  # its share ran out, and more would let it continue
        self._connection = connection
        self._label = label
        self._show = show
        self._signals = Signals()
        self._status = StatusCacheWriter()
        self._claim: Claim | None = None
        self._stopped_by: tuple[Outcome, str, str] | None = None

    @property
    def spent(self) -> Spend:
        """What this job has spent so far."""
        if self._claim is None:
            return Spend()
        return spent_since(self.entry.stored.record.spend, self._claim.record.spend)

    def interrupt(self, number: int) -> None:
        """End the run as this signal would. Nothing is published."""
        self._signals.received = self._signals.received or number

    def stop(self, outcome: Outcome, reason: str, need: str) -> None:
        """Interrupt the run, and report this as its ending."""
        if not self._signals.received:
            self._stopped_by = outcome, reason, need
            self._show(f"#{self.number} is ending: {reason}")
            self.interrupt(signal.SIGTERM)

    def is_still_wanted(self) -> bool:
        """Ask the forge, and stop the run if a person has ended the work."""
        forge, pull = self._connection.forge, self.entry.pull_request
        try:
            why = why_unwanted(forge.issue(self.number), self._label)
        except NotFound:
            why = "the issue is gone"
        if not why and pull and (state := forge.pull_request(pull).state) != "open":
            why = f"pull request #{pull} was {state}"
        if why:
            self.stop(Outcome.STOPPED, why, "Undo that, and the next pass continues.")
        return not why

    def run(self) -> Row:
        """Do what is owed, if it still is, and return the issue's row."""
        result = None
        try:
            result = self._take_up()
        except Refusal as refusal:
            if isinstance(refusal, Busy) and self._claim is None:
                return replace(self.entry.row(), why=HELD)
            self.blocks_all = isinstance(refusal, Denied | Unavailable | RemoteError)
            result = result_of_ending(endings.refused(refusal))
            if self._claim is None:  # the work announces its own endings
                announce(result, None, self._connection.settings, self._connection.request.cwd)
        row = replace(self.entry.row(), result=result, spend=self.spent)
        if result:
            self._show(f"#{self.number} ended as {result.outcome}: {result.reason}")
        return row

    def _take_up(self) -> Result | None:
        connection = self._connection
        # Other workers have been busy since the survey.
        entry = examine(
            connection, self._label, self.entry.listed, connection.claims.read(self.number)
        )
        self.entry, decision = entry, entry.decision
        if decision.action == "nothing" or self._signals.received:
            return None
        if decision.action == "say_bound":
            self._say_bound()
            return None
        assert entry.issue
        # A mistake is refused before a write.
        resolve(request_for_pull_request(connection, entry.issue))
        connection.check_access(self.number)
        changes = rounds.begun(entry.stored.record, decision)
        changes["accepted"] = text_digest(entry.issue)
        with connection.claims.take(self.number, entry.stored, **changes) as claim:
            self._claim = claim
            lost = ClaimLost(self.number)
            claim.on_lost = lambda: self.stop(Outcome.BUSY, lost.cause, lost.remedy)
            self._show(f"#{self.number} is taken up: {decision.why}")
            return self._work(claim)

    def _work(self, claim: Claim) -> Result:
        connection, entry = self._connection, self.entry
        assert entry.issue
        max_turns = self.share.turns
        allowance = replace(self.share, turns=rounds.turns_left(claim.record, max_turns))
        observer = Observer(self._observe, signals=self._signals)
        try:
            owed = owed_of(connection, entry.decision, claim.record)
            result = work_issue(
                connection, entry.issue, claim, owed, allowance, observer, self.is_still_wanted
            )
        except Refusal as refusal:
            claim.leave(outcome=refusal.outcome, reason=one_line(redact(refusal.cause), 300))
            raise
        is_cut_short = self._signals.received and result.outcome != Outcome.DONE
        recorded = Outcome.INTERRUPTED if is_cut_short else result.outcome
        if self._stopped_by and is_cut_short:
            outcome, reason, need = self._stopped_by
            result = replace(
                result, outcome=outcome, exit_code=outcome.exit_code, reason=reason, need=need
            )
        changes = rounds.settled(claim.record, recorded, result.reason, max_turns)
        claim.leave(**changes)
        record = replace(claim.record, **changes)
        if record.attempt is None:
            with contextlib.suppress(Refusal):  # later passes then read it in full
                claim.leave(read_until=read_until(connection, self._label, self.number, record))
        self.blocks_all |= result.outcome == Outcome.LIMITED
        self.needs_more = recorded == Outcome.BUDGET and record.attempt is not None
        if self.needs_more:
            return replace(result, need="That was its share of the pass. The next pass continues.")
        if recorded == Outcome.BLOCKED and result.lane:
            folder = connection.project.latest(result.lane)
            self.is_unpublished = bool(folder and publication_of(folder).obstacle)
        if self.is_unpublished:
            return replace(result, need=f"{result.need} A pass first waits for a comment.")
        return result

    def _say_bound(self) -> None:
        connection, entry = self._connection, self.entry
        (key,) = entry.decision.keys
        with connection.claims.take(self.number, entry.stored) as claim:
            text = bound_comment(rounds.MOST_ROUNDS, self.number, self._label)
            post_once(connection, entry.pull_request or self.number, key, text)
            claim.leave(answered=(*claim.record.answered, key))

    def _observe(self, event: Event, state: State) -> None:
        self._status.observe(event, state)
        self.is_waiting = state.budget.wait is not None
        self.blocks_all = _has_ended_for_a_model(state)
        if text := describe(event, state):
            self._show(f"#{self.number} {text}")


def _has_ended_for_a_model(state: State) -> bool:
    """Whether the run has ended because its agent or judge is logged out or down."""
    ending = state.lifecycle.ending
    if not (ending and ending.outcome in (Outcome.AGENT_ERROR, Outcome.GATE_ERROR)):
        return False
    backoffs = (*state.memory.agent_backoffs.values(), state.progress.judge_backoff)
    return any(each.fault.is_fatal or each.fault.passes_with_time for each in backoffs if each)
