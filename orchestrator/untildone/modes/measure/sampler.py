"""Running the measure once, on the tree as it is."""

from collections.abc import Mapping

from untildone.contract.quantity import Quantity, UnreadableNumber
from untildone.core.phrases import format_duration
from untildone.core.policies.measure.events import MetricSpec
from untildone.core.policies.measure.metric import read_metric
from untildone.gate import services
from untildone.gate.commands import shell_argv
from untildone.gate.context import GateContext
from untildone.system import process
from untildone.system.capture import Tail, excerpt
from untildone.system.paths import private_dir
from untildone.system.text import plain

MEASURE = "measure"
MOST_OUTPUT_BYTES = 2 << 20
_EXCERPT_BYTES = 3000


class NoMetric(Exception):
    """The measure failed, or printed no metric that can be read."""

    def __init__(self, problem: str, output: str = "", exit_code: int | None = None) -> None:
        super().__init__(problem)
        self.problem = problem
        self.output = output
        self.exit_code = exit_code  # of the measure, if it ran to its end


class Sampler:
    """Takes samples of the metric."""

    def __init__(
        self, context: GateContext, gauge: MetricSpec | None, env: Mapping[str, str] | None = None
    ) -> None:
        self.gauge = gauge  # set by the first reading of the run
        self.command = context.contract.measure or context.contract.measure_time or ""
        self._context = context
        self._env = env or {}
        self._taken = 0

    def sample(self) -> float:
        """Run the measure, and return the metric in the run's unit. Raises `NoMetric`."""
        context = self._context
        context.poll()  # a quick command is over before its own first poll
        self._taken += 1
        context.active(f"measuring, sample {self._taken}: {self.command}")
        log = private_dir(context.logs) / f"{MEASURE}-{self._taken}.log"
        argv = shell_argv(context, self.command)
        limit = context.time_limit(MEASURE)
        stdout, stderr = Tail(MOST_OUTPUT_BYTES), Tail(MOST_OUTPUT_BYTES)
        try:
            # Afresh for each sample, since the tree may be the other side's by now.
            with services.running(context, self._env) as workspace:
                ended = workspace.run(
                    argv,
                    log=log,
                    timeout=limit,
                    poll=context.poll,
                    stdout=stdout.write,
                    stderr=stderr.write,
                )
        except services.ServiceFailed as failed:
            raise NoMetric(f"the measure gave no metric: {failed}", failed.check.output) from None
        try:
            if ended.timed_out:
                raise UnreadableNumber(f"it timed out after {format_duration(limit)}")
            if ended.start_error:
                raise UnreadableNumber(f"it cannot start: {ended.start_error}")
            if ended.code:
                raise UnreadableNumber(f"exit {ended.code}")
            name, reading = self._read(ended, stdout, stderr)
            self.gauge = self.gauge or MetricSpec(name, reading.unit)
            return reading.to(self.gauge.unit)
        except UnreadableNumber as problem:
            raise NoMetric(
                f"the measure gave no metric: {problem}",
                excerpt(log, _EXCERPT_BYTES),
                None if ended.timed_out or ended.start_error else ended.code,
            ) from None

    def _read(self, ended: process.Exit, stdout: Tail, stderr: Tail) -> tuple[str, Quantity]:
        contract = self._context.contract
        if contract.measure_time:
            return "time", Quantity(round(ended.seconds, 6), "s")
        if stdout.seen > MOST_OUTPUT_BYTES:  # the part that was dropped may contradict the rest
            raise UnreadableNumber(
                f"it printed over {MOST_OUTPUT_BYTES >> 20} MiB; send its log to stderr or a file"
            )
        printed = (plain(stream.value()).removeprefix("\ufeff") for stream in (stdout, stderr))
        return read_metric(contract, *printed, name=self.gauge.name if self.gauge else None)
