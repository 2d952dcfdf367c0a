"""The commands that a judge had run, as every report format shows them."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import NamedTuple

from untildone.core.replies import Trial, Verdict

HEADING = "What the judge tried"


class ShownTrial(NamedTuple):
    """A command, and what it is evidence for."""

    trial: Trial
    items: tuple[str, ...] = ()  # the criteria
    is_counterexample: bool = False

    @property
    def caption(self) -> str:
        """For example `exit 1, the counterexample for C2`."""
        role = "the counterexample" if self.is_counterexample else ""
        items = f"for {', '.join(self.items)}" if self.items else ""
        return ", ".join(filter(None, (self.trial.summary, f"{role} {items}".strip())))

    @property
    def image_names(self) -> list[str]:
        return [PurePath(path).name for path in self.trial.images]


def trials_of(verdict: Verdict | None) -> list[ShownTrial]:
    """Return the commands behind a verdict, with its counterexample last."""
    if verdict is None:
        return []
    shown = [
        ShownTrial(trial, tuple(each.id for each in verdict.rulings if number in each.tried))
        for number, trial in enumerate(verdict.tried, 1)
    ]
    if verdict.counterexample:
        failed = tuple(each.id for each in verdict.rulings if not each.passed)
        shown.append(ShownTrial(verdict.counterexample, failed, is_counterexample=True))
    return shown


def transcript(trials: Sequence[ShownTrial]) -> str:
    """Return the commands with their output and results, as plain text."""
    lines = []
    for each in trials:
        results = [each.caption, *(f"wrote {name}" for name in each.image_names)]
        lines += [f"$ {each.trial.command}", each.trial.output, f"[{'; '.join(results)}]"]
    return "\n".join(filter(None, lines))
