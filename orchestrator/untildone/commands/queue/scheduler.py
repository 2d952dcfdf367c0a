"""Running the jobs of a pass: a few at a time, under one budget, until something ends it."""

import contextlib
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from msgspec.structs import replace

from untildone.commands.issue.connection import Connection
from untildone.commands.queue.budget import PassBudget
from untildone.commands.queue.job import Job
from untildone.commands.queue.survey import Entry
from untildone.core.outcome import Outcome
from untildone.errors import Refusal
from untildone.loop.signals import Signals
from untildone.store.claims import total_spend
from untildone.system.process import POLL_SECONDS
from untildone.views.queue import Row

_SET_UP_FAILURES = (
    Outcome.INVALID,
    Outcome.AGENT_ERROR,
    Outcome.GATE_ERROR,
    Outcome.INTERNAL_ERROR,
)
_MOST_FAILURES_IN_A_ROW = 3


class Scheduler:
    """Starts a job for each entry that owes something, oldest first."""

    def __init__(
        self,
        connection: Connection,
        label: str,
        jobs: int,
        signals: Signals,
        show: Callable[[str], None],
    ) -> None:
        self._connection = connection
        self._label = label
        self._jobs = jobs
        self._signals = signals
        self._show = show
        self._budget = PassBudget(connection.settings)
        self._waiting: deque[Entry] = deque()
        self._running: dict[Future[Row], Job] = {}
        self._rows: dict[int, Row] = {}
        self._failures = 0
        self._obstacle = ""  # why no more jobs are started

    def run(self, entries: Sequence[Entry]) -> list[Row]:
        """Return a row for each entry, once no job runs and none can start."""
        self._rows = {entry.listed.number: entry.row() for entry in entries}
        self._waiting.extend(entry for entry in entries if entry.decision.action != "nothing")
        has_ended = threading.Event()
        threading.Thread(target=self._watch_issues, args=[has_ended], daemon=True).start()
        with ThreadPoolExecutor(self._jobs) as pool:
            try:
                self._start_jobs(pool)
                while self._running:
                    self._follow_jobs()
                    self._start_jobs(pool)
            finally:
                has_ended.set()
                for job in self._running.values():  # after a bug
                    job.interrupt(signal.SIGTERM)
        obstacle = self._obstacle or f"the pass used up {self._budget.used_up()}"
        for entry in self._waiting:
            row = self._rows[entry.listed.number]
            self._rows[row.number] = replace(row, why=f"left for the next pass: {obstacle}")
        return list(self._rows.values())

    def _start_jobs(self, pool: ThreadPoolExecutor) -> None:
        if self._signals.received:
            self._obstacle = "the pass was interrupted"
        while starting := min(self._jobs - len(self._running), len(self._waiting)):
            running = self._running.values()
            share = self._budget.share([(job.share, job.spent.usage) for job in running], starting)
            # A job that started now would only meet the same limit.
            if share is None or self._obstacle or any(job.is_waiting for job in running):
                return
            job = Job(self._connection, self._label, self._waiting.popleft(), share, self._show)
            self._running[pool.submit(job.run)] = job

    def _follow_jobs(self) -> None:
        began = time.monotonic()
        ended, _ = wait(self._running, POLL_SECONDS, FIRST_COMPLETED)
        jobs = list(self._running.values())
        self._budget.pass_time(time.monotonic() - began, (job.is_waiting for job in jobs))
        for job in jobs:
            if self._signals.received:
                job.interrupt(self._signals.received)
            elif job.is_waiting and self._budget.has_waited_too_long:
                reason = "the pass has waited for usage limits as long as --max-wait allows"
                job.stop(Outcome.LIMITED, reason, "The next pass continues.")
        for future in ended:
            self._finish(self._running.pop(future), future.result())

    def _finish(self, job: Job, row: Row) -> None:
        self._budget.spent += row.spend.usage
        earlier = self._rows[row.number]
        result = row.result or earlier.result
        self._rows[row.number] = replace(
            row, result=result, spend=total_spend(earlier.spend, row.spend)
        )
        if row.result is None:
            return
        if job.needs_more and (row.spend.usage.cost or row.spend.usage.tokens):
            self._waiting.appendleft(job.entry)  # it gets what other jobs leave of their shares
        outcome = row.result.outcome
        if outcome not in _SET_UP_FAILURES and not job.is_unpublished:
            self._failures = 0
        elif job.entry.stored.record.outcome != outcome:
            self._failures += 1  # only new ones, or a few bad issues would end every pass
        if job.blocks_all or self._failures >= _MOST_FAILURES_IN_A_ROW:
            self._obstacle = self._obstacle or f"#{row.number} ended as {outcome}, as others would"

    def _watch_issues(self, has_ended: threading.Event) -> None:
        """Stop the jobs whose issues are closed or lose the label, with one request for all."""
        while not has_ended.wait(self._connection.claims.lease_seconds / 10):
            with contextlib.suppress(Refusal):  # each job asks again before it publishes
                labelled = {
                    each.number for each in self._connection.forge.labelled_issues(self._label)
                }
                for job in list(self._running.values()):
                    if job.number not in labelled:
                        job.is_still_wanted()
