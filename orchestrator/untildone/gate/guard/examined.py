"""What the guard has seen of a tree that passes the checks, for the next step to go on from."""

from collections.abc import Callable
from dataclasses import dataclass

from untildone.core.gate_report import GateReport
from untildone.gate.checks import CheckRun
from untildone.gate.context import GateContext
from untildone.gate.guard.comparison import TreeComparison
from untildone.gate.guard.finding_maker import FindingMaker
from untildone.gate.guard.guarded_files import GuardedFiles
from untildone.gate.guard.rerun import RerunResult
from untildone.gate.swapped_run import SwappedRun
from untildone.gate.test_results.model import TestResults


@dataclass(frozen=True)
class ExaminedCommand:
    """One command that passes. The hidden check is among them, and no message may describe it."""

    ran: CheckRun
    guarded: GuardedFiles
    start: TestResults | None  # its results on the original tree, where they are known
    rerun: RerunResult


@dataclass(frozen=True)
class Examined:
    """The tree, its commands, and the means to rerun them and to make findings."""

    context: GateContext
    comparison: TreeComparison
    commands: tuple[ExaminedCommand, ...]
    swapped: SwappedRun  # remembers each run for as long as the tree does not change
    maker: FindingMaker


NextStep = Callable[[Examined, GateReport], GateReport]
