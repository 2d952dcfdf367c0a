"""Answer a judge's requests to run commands, and test the counterexample of its refusal."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from untildone.core.events import CounterexamplesRun
from untildone.core.gate_report import Check
from untildone.core.parts.counterexamples import Counterexample
from untildone.core.phrases import format_duration
from untildone.core.replies import Trial, Verdict
from untildone.gate.commands import missing_program
from untildone.gate.context import GateContext
from untildone.gate.judge.attachments import Attachment, file_attachment
from untildone.gate.judge.trials import Trials, command_limit
from untildone.gate.judge.verdict import commands_in
from untildone.system.text import clip

KEY = "run"
REQUESTS = 5
PER_REQUEST = 8
_OUTPUT_CHARACTERS = 64_000  # of all commands together


class Runs:
    """What one judge has had run. `earlier` are the counterexamples that it has given before."""

    def __init__(
        self,
        context: GateContext,
        trials: Trials,
        earlier: Sequence[Counterexample],
        is_overspent: Callable[[], bool],
    ) -> None:
        self._context = context
        self._trials = trials
        self._earlier = earlier
        self._is_overspent = is_overspent
        self._tried: list[Trial] = []
        self._requests_left = REQUESTS
        self.unusable: Trial | None = None  # its last counterexample, if that showed nothing

    @property
    def left(self) -> int:
        """The requests that it may still make."""
        may_run = self._context.settings.judge_may_run and self._seconds_left > 0
        return self._requests_left if may_run else 0

    @property
    def tried(self) -> tuple[Trial, ...]:
        """The commands so far. The more there are, the less is kept of each one's output."""
        share = _OUTPUT_CHARACTERS // max(1, len(self._tried))
        return tuple(replace(each, output=clip(each.output, share)) for each in self._tried)

    @property
    def _seconds_left(self) -> float:
        return self._context.settings.judge_timeout - sum(each.seconds for each in self._tried)

    def answer(self, request: Mapping[str, object]) -> bool:
        """Run what a request asks for. Return False if that is nothing, or too late.

        Raises `ServiceFailed`.
        """
        commands = commands_in(request.get(KEY))[:PER_REQUEST]
        if not (commands and self.left):
            return False
        # Once the budget is spent, the judge is asked only once more.
        self._requests_left = 0 if self._is_overspent() else self._requests_left - 1
        self._tried += self._trials.run(commands, self._seconds_left)
        return True

    def images(self) -> list[Attachment]:
        return [image for trial in self._tried for image in _images_of(trial)]

    def concluded(self, verdict: Verdict) -> Verdict:
        """Return the verdict with what was run, and with its counterexample only if that fails."""
        self.unusable = None
        example = self._tested(verdict.counterexample) if verdict.counterexample else None
        failing = [each.trial for each in self._earlier if each.fails]
        if failing and not (example or verdict.done or verdict.withdraws):
            example = failing[-1]  # a refusal upholds it
        return replace(verdict, tried=self.tried, counterexample=example)

    def _tested(self, claimed: Trial) -> Trial | None:
        if not self._context.settings.judge_may_run:
            return None
        trial = self._trials.run_afresh(self._trials.for_any_copy(claimed.command))
        as_check = Check("", "fail", "", trial.command, trial.exit_code, trial.output)
        if program := missing_program(as_check, self._context.workspace.root):
            trial = replace(trial, summary=f"{program} is not installed")
        elif trial.exit_code:
            return trial
        self.unusable = trial
        return None

    def variables(self) -> Mapping[str, object]:
        """Return those of `judge_runs.md.j2`."""
        return {
            "tried": [(trial, _images_of(trial)) for trial in self.tried],
            "counterexamples": self._earlier,
            "unusable": self.unusable,
            "left_out": self._trials.left_out,
            "runs_left": self.left,
            "per_request": PER_REQUEST,
            "time_limit": format_duration(command_limit(self._context)),
            "is_isolated": self._context.settings.isolate,
        }


def run_again(context: GateContext, examples: Sequence[Counterexample]) -> CounterexamplesRun:
    """Run counterexamples, each in a fresh copy. If the user edits meanwhile, a gate is due."""
    checkpoints = context.workspace.checkpoints
    before = checkpoints.snapshot()
    with Trials(context) as trials:
        commands = dict.fromkeys(each.trial.command for each in examples)
        results = tuple(map(trials.run_afresh, commands))
    after = checkpoints.snapshot()
    has_moved = checkpoints.changed_paths(before, after) - {*context.byproducts}
    return CounterexamplesRun(
        results, context.trees.work, after if has_moved else "", trials.undone
    )


def _images_of(trial: Trial) -> list[Attachment]:
    return [file_attachment(Path(path), Path(path).name) for path in trial.images]
