"""Running the measure once, on the tree as it is."""

from collections.abc import Mapping

from untildone.contract.quantity import Quantity, Unreadable
from untildone.core.measurements import Gauge
from untildone.core.metric import read_metric
from untildone.core.words import span
from untildone.gate.bench import Bench
from untildone.gate.checks import shell_argv
from untildone.system import process
from untildone.system.capture import Tail, excerpt
from untildone.system.paths import private_dir
from untildone.system.text import plain

MEASURE = "measure"
MOST_OUTPUT_BYTES = 2 << 20
_EXCERPT_BYTES = 3000


class NoMetric(Exception):
    def __init__(self, problem: str, output: str = "") -> None:
        super().__init__(problem)
        self.problem = problem
        self.output = output


class Instrument:
    def __init__(self, bench: Bench, gauge: Gauge | None, env: Mapping[str, str] | None = None) -> None:
        self.gauge = gauge  # set by the first reading of the run
        self.command = bench.contract.measure or bench.contract.measure_time or ""
        self._bench = bench
        self._env = env or {}
        self._taken = 0

    def sample(self) -> float:
        """In the gauge's unit. Raises `NoMetric`."""
        bench = self._bench
        bench.poll()  # a quick command is over before its own first poll
        self._taken += 1
        bench.active(f"measuring, sample {self._taken}: {self.command}")
        log = private_dir(bench.logs) / f"{MEASURE}-{self._taken}.log"
        argv = shell_argv(bench, self.command)
        command = process.Command(argv, bench.workspace.cwd, log, bench.time_limit(MEASURE), self._env)
        stdout, stderr = Tail(MOST_OUTPUT_BYTES), Tail(MOST_OUTPUT_BYTES)
        ended = process.run(command, poll=bench.poll, stdout=stdout.write, stderr=stderr.write)
        try:
            if ended.timed_out:
                raise Unreadable(f"it timed out after {span(command.timeout)}")
            if ended.code:
                raise Unreadable(f"it cannot start: {ended.start_error}" if ended.start_error else f"exit {ended.code}")
            name, reading = self._read(ended, stdout, stderr)
            self.gauge = self.gauge or Gauge(name, reading.unit)
            return reading.to(self.gauge.unit)
        except Unreadable as problem:
            raise NoMetric(f"the measure gave no metric: {problem}", excerpt(log, _EXCERPT_BYTES)) from None

    def _read(self, ended: process.Exit, stdout: Tail, stderr: Tail) -> tuple[str, Quantity]:
        contract = self._bench.contract
        if contract.measure_time:
            return "time", Quantity(round(ended.seconds, 6), "s")
        if stdout.seen > MOST_OUTPUT_BYTES:  # the part that was dropped may contradict the rest
            raise Unreadable(f"it printed over {MOST_OUTPUT_BYTES >> 20} MiB; send its log to stderr or a file")
        printed = (plain(stream.value()).removeprefix("\ufeff") for stream in (stdout, stderr))
        return read_metric(contract, *printed, name=self.gauge.name if self.gauge else None)
