"""What the gate works with."""

from collections.abc import Callable, Mapping
from pathlib import Path

from msgspec import Struct

from untildone.contract.model import Contract, Settings
from untildone.core.events import Trees
from untildone.core.gate_report import GateReport
from untildone.workspace.checkpoints import Entry
from untildone.workspace.workspace import Workspace

FIRST_CHECK_SECONDS = 3600.0
SHORTEST_CHECK_LIMIT_SECONDS = 600.0


class GateContext(Struct, frozen=True):
    contract: Contract
    settings: Settings
    workspace: Workspace
    trees: Trees
    logs: Path  # a new folder for this run of the gate
    run_dir: Path  # for what outlasts one run of the gate, and for what the agent is never shown
    first: GateReport | None = None  # the baseline's; None while it is being made
    previous: GateReport | None = None
    byproducts: tuple[str, ...] = ()
    red: tuple[str, ...] = ()  # work on which the checks have failed before
    approved: tuple[str, ...] = ()  # keys of findings
    denied: tuple[str, ...] = ()
    poll: Callable[[], None] = lambda: None  # raises `Halted`
    active: Callable[[str], None] = lambda _: None
    pinned: Mapping[str, Entry] = {}  # tests that joined the original proof during the run

    @property
    def sets_the_baseline(self) -> bool:
        """False also where there is no first report, but an earlier tree to compare with."""
        return self.first is None and self.trees.baseline == self.trees.disk

    @property
    def repeats_a_failure(self) -> bool:
        """The last gate saw this very tree, and its checks failed."""
        return (
            self.previous is not None
            and self.previous.tree == self.trees.disk
            and not self.previous.checks_pass
        )

    def time_limit(self, check_id: str) -> float:
        if self.settings.verify_timeout:
            return self.settings.verify_timeout
        first = (
            next((check for check in self.first.checks if check.id == check_id), None)
            if self.first
            else None
        )
        return (
            max(3 * first.seconds, SHORTEST_CHECK_LIMIT_SECONDS) if first else FIRST_CHECK_SECONDS
        )
