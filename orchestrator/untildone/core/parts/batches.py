"""The uncommitted work, in batches: which changes belong to which task or gain.

They are kept in every run, since an amendment may turn --commit-each on at any time.
"""

from collections.abc import Callable

from msgspec.structs import replace

from untildone.contract.model import Record, Task


class Closed(Record, frozen=True):
    """A task that was closed, or a gain that was kept."""

    title: str
    evidence: str
    task: str = ""


class Span(Record, frozen=True):
    """Two checkpoints of the work, with none of the user's edits between them."""

    before: str
    after: str
    baseline: str


class Batch(Record, frozen=True):
    """The changes that were made for one task or gain."""

    task: str = ""
    title: str = ""  # identifies the task, since an amendment may give its id to another
    turn: int = 0  # in which it began, or else closed
    spans: tuple[Span, ...] = ()
    closed: tuple[Closed, ...] = ()  # one turn may close several tasks
    given_up: bool = False


class Batches(Record, frozen=True):
    """The batches that wait for a commit, and those that were taken out of the tree."""

    waiting: tuple[Batch, ...] = ()  # new changes join the last
    since: str = ""  # the checkpoint from which the last one's changes are in no span yet
    set_aside: tuple[Batch, ...] = ()
    left_in: tuple[str, ...] = ()  # paths from which given-up edits could not be taken out
    committed_turn: int = 0  # of the last batch that was committed

    @property
    def next_closed(self) -> Batch | None:
        return next((batch for batch in self.waiting if batch.closed), None)

    def cut(self, work: str, baseline: str, resume_at: str = "") -> "Batches":
        """End the open span at `work`. The next one begins there, or at `resume_at`."""
        batches = replace(self, since=resume_at or work)
        if not self.waiting or self.since == work:
            return batches
        spans = (*self.waiting[-1].spans, Span(self.since, work, baseline))
        return batches._with_last(spans=spans)

    def turning_to(self, task: Task | None, turn: int, work: str, baseline: str) -> "Batches":
        """Have new changes join the batch of `task`, with all that no other batch has claimed."""
        task_id, title = (task.id, task.title) if task else ("", "")
        last = self.waiting[-1] if self.waiting else None
        if last and (last.task, last.title) == (task_id, title) and _is_open(last):
            return self
        batches = self.cut(work, baseline)

        def joins(batch: Batch) -> bool:
            return _is_open(batch) or (batch.given_up and batch.title == title)

        spans = tuple(span for batch in filter(joins, batches.waiting) for span in batch.spans)
        others = (batch for batch in batches.waiting if not joins(batch))
        return replace(batches, waiting=(*others, Batch(task_id, title, turn, spans)))

    def closing(
        self, closed: Closed, task: Task | None, turn: int, work: str, baseline: str
    ) -> "Batches":
        """Close the last batch, or else the one that `task` has left behind."""
        batches = self.without_set_aside(closed.title)
        has_own = any(each.given_up and each.title == closed.title for each in self.waiting)
        if has_own or not self.waiting or self.waiting[-1].given_up:
            batches = batches.turning_to(task, turn, work, baseline)
        return batches._with_last(closed=(*batches.waiting[-1].closed, closed), turn=turn)

    def following(self, task_of: Callable[[str], Task | None]) -> "Batches":
        """Take note if the last batch's task has been given up, skipped or opened again."""
        if not self.waiting:
            return self

        def has_status(task_id: str, title: str, *statuses: str) -> bool:
            task = task_of(task_id)
            return task is not None and task.title == title and task.status in statuses

        last, reopened = self.waiting[-1], ("pending", "in_progress", "blocked")
        closed = tuple(
            each for each in last.closed if not has_status(each.task, each.title, *reopened)
        )
        is_dropped = not closed and has_status(last.task, last.title, "blocked", "skipped")
        return self._with_last(closed=closed, given_up=last.given_up or is_dropped)

    def committed(self, work: str, baseline: str) -> "Batches":
        """Forget the first closed batch."""
        batches = self.cut(work, baseline)
        done = batches.next_closed
        assert done
        waiting = tuple(batch for batch in batches.waiting if batch is not done)
        return replace(batches, waiting=waiting, left_in=(), committed_turn=done.turn)

    def all_committed(self, turn: int) -> "Batches":
        return replace(self, waiting=(), left_in=(), committed_turn=turn)

    def setting_aside(self, title: str, span: Span, left_in: tuple[str, ...]) -> "Batches":
        """Move a given-up batch out of the tree. `span` leads from the tree to its edits."""
        batches = self.cut(span.after, span.baseline, span.before)
        batch = next(each for each in batches.waiting if each.given_up and each.title == title)
        kept = (replace(batch, spans=(span,)),) if span.before != span.after else ()
        return replace(
            batches,
            waiting=tuple(each for each in batches.waiting if each is not batch),
            set_aside=(*self.set_aside, *kept),
            left_in=(*self.left_in, *left_in),
        )

    def without_set_aside(self, title: str) -> "Batches":
        others = tuple(batch for batch in self.set_aside if batch.title != title)
        return replace(self, set_aside=others)

    def rolled_back(self, turn: int | None, now: int) -> "Batches":
        """Forget the batches after `turn`. Undoing committed work takes a commit of its own."""
        if turn is None:
            title, undoes_commits = "Take back the last rollback", self.committed_turn > 0
        else:
            title, undoes_commits = f"Roll the work back to turn {turn}", self.committed_turn > turn
        if undoes_commits:
            closed = Closed(title, "")
            batch = Batch(turn=now if turn is None else turn, closed=(closed,))
            return replace(self, waiting=(batch,))
        kept = (batch for batch in self.waiting if turn is None or batch.turn <= turn)
        return replace(self, waiting=(*kept, Batch()))

    def for_new_run(self, work: str, baseline: str) -> "Batches":
        """Return the batches as a run that inherits this one's work starts with them."""
        earlier = (replace(batch, turn=0) for batch in self.cut(work, baseline).waiting)
        return replace(self, waiting=(*earlier, Batch()), committed_turn=0)

    def _with_last(self, **changes: object) -> "Batches":
        return replace(self, waiting=(*self.waiting[:-1], replace(self.waiting[-1], **changes)))


def _is_open(batch: Batch) -> bool:
    return not (batch.closed or batch.given_up)
