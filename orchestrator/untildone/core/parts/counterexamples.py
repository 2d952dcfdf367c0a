"""Commands with which a judge has shown the work to be wrong.

One is run again at every gate. While it fails, it stands for the judge's refusal, at no cost. The
judge may have erred, so it is asked once whether a counterexample stands: when the agent disputes
it, or after `TURNS_BEFORE_DOUBT` turns. A word from the user earns one more asking.
"""

from collections.abc import Callable, Iterable

from msgspec.structs import replace

from untildone.contract.model import Record
from untildone.core.replies import Trial, Verdict

TURNS_BEFORE_DOUBT = 2
REMEMBERED = 5


class Counterexample(Record, frozen=True):
    """A counterexample, and its latest run."""

    trial: Trial
    work: str  # the checkpoint that it ran on
    reason: str  # of the refusal that it came with
    items: tuple[str, ...] = ()  # the criteria that failed in that refusal
    task: str | None = None  # None if the refusal was of the whole work
    turns: int = 0  # in a row that the agent has been shown it failing
    dispute: str = ""  # the agent's reason for giving up while it failed
    upheld: bool = False  # the judge has said that it stands
    user_spoke: bool = False  # since the judge last saw it

    @property
    def fails(self) -> bool:
        return not self.trial.passed

    @property
    def is_in_doubt(self) -> bool:
        """Whether the judge is to be asked if it stands."""
        is_due = bool(self.dispute) or self.turns >= TURNS_BEFORE_DOUBT
        return self.fails and (self.user_spoke or (is_due and not self.upheld))

    @property
    def is_disputed(self) -> bool:
        """Whether the agent has given up over it, and the judge has yet to answer."""
        return bool(self.dispute) and self.is_in_doubt

    def bears_on(self, task: str | None) -> bool:
        """Whether it counts against a task, or with None against the whole work."""
        return task is None or self.task == task


class Counterexamples(Record, frozen=True):
    """The counterexamples of one loop, the oldest first. Those that pass stay, to be run again."""

    kept: tuple[Counterexample, ...] = ()

    def of_task(self, task: str | None) -> "Counterexamples":
        return Counterexamples(tuple(each for each in self.kept if each.bears_on(task)))

    def turn_ended(self, task: str | None, gave_up: str) -> "Counterexamples":
        def aged(each: Counterexample) -> Counterexample:
            if not (each.fails and each.bears_on(task)):
                return each
            return replace(each, turns=each.turns + 1, dispute=gave_up)

        return self._with_each(aged)

    def user_spoke(self) -> "Counterexamples":
        return self._with_each(lambda each: replace(each, user_spoke=True))

    def ran(self, trials: Iterable[Trial], work: str) -> "Counterexamples":
        by_command = {trial.command: trial for trial in trials}

        def updated(each: Counterexample) -> Counterexample:
            if not (trial := by_command.get(each.trial.command)):
                return each
            each = replace(each, trial=trial, work=work)
            return each if each.fails else replace(each, turns=0, dispute="")

        return self._with_each(updated)

    def judged(self, verdict: Verdict, task: str | None, work: str) -> "Counterexamples":
        """Take in a new verdict. What failed is upheld if the verdict carries it, or else gone."""
        trial = verdict.counterexample
        commands = [each.trial.command for each in self.of_task(task).kept]
        is_known = trial is not None and trial.command in commands
        kept = []
        for each in self.kept:
            if not each.bears_on(task):
                kept.append(each)
            elif is_known or not each.fails:
                kept.append(replace(each, upheld=each.fails, dispute="", user_spoke=False))
        rest = Counterexamples(tuple(kept))
        if trial is None:
            return rest
        if is_known:
            return rest.ran([trial], work)
        items = tuple(ruling.id for ruling in verdict.rulings if not ruling.passed)
        return rest.with_more([Counterexample(trial, work, verdict.reason, items, task)])

    def merged(self, task: str | None, workers: "Counterexamples") -> "Counterexamples":
        """Take over what a worker has for its task, or with None for the whole work."""
        others = Counterexamples(tuple(each for each in self.kept if not each.bears_on(task)))
        return others.with_more(workers.of_task(task).kept)

    def with_more(self, more: Iterable[Counterexample]) -> "Counterexamples":
        """Add some. Beyond `REMEMBERED`, the oldest of those that pass are forgotten."""
        kept = [*self.kept, *more]
        passing = [each for each in kept if not each.fails]
        forgotten = passing[: max(0, len(kept) - REMEMBERED)]
        return Counterexamples(tuple(each for each in kept if each not in forgotten))

    def _with_each(self, change: Callable[[Counterexample], Counterexample]) -> "Counterexamples":
        return Counterexamples(tuple(map(change, self.kept))) if self.kept else self
