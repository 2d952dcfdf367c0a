"""Everything that one run of the gate works with."""

from collections.abc import Callable, Mapping
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from untildone.contract.model import Contract, Settings
from untildone.core.events import Trees
from untildone.core.gate_report import GateReport
from untildone.core.parts.memory import Note
from untildone.core.refused import Refused
from untildone.gate.shared_runs import SharedRuns
from untildone.workspace.isolation.access import Access
from untildone.workspace.objects import Entry
from untildone.workspace.workspace import OnRefused, Workspace

FIRST_CHECK_SECONDS = 3600.0
SHORTEST_CHECK_LIMIT_SECONDS = 600.0


class GateContext(Struct, frozen=True):
    """The contract, the tree and the earlier results that one run of the gate needs."""

    contract: Contract
    settings: Settings
    workspace: Workspace
    trees: Trees
    logs: Path  # a new folder for this run of the gate
    run_dir: Path  # for what outlasts one run of the gate, and for what the agent is never shown
    first: GateReport | None = None  # the baseline's; None while it is being made
    previous: GateReport | None = None
    byproducts: tuple[str, ...] = ()
    red: tuple[str, ...] = ()  # checkpoints of work on which the checks have failed before
    approved: tuple[str, ...] = ()  # keys of findings
    denied: tuple[str, ...] = ()
    told: tuple[Note, ...] = ()  # by the user, during the run
    poll: Callable[[], None] = lambda: None  # raises `Halted`
    active: Callable[[str], None] = lambda _: None  # shows what the gate is doing
    pinned: Mapping[str, Entry] = {}  # tests that joined the original tests during the run
    warn: Callable[[str], None] = lambda _: None
    shared_dir: Path | None = None  # the `run_dir` of the whole run, which its workers share
    shared_runs: SharedRuns = field(default_factory=SharedRuns)  # of this workspace
    turn_ended_cleanly: bool = False  # the run's last turn
    has_tasks_left: bool = False  # so the tree is not yet meant to be the finished work
    may_be_last: bool = False  # the run may end if this gate is red
    # Under --isolate: what the whole contract locks and hides in a workspace, and who is told of
    # a refusal.
    restrictions: Callable[[Workspace], Access] = lambda _: Access()
    refused: OnRefused = lambda _: None

    def isolated(self, for_hidden_check: bool = False) -> Workspace:
        """Return the workspace to run commands in, which under --isolate confines them."""

        def on_refused(refusals: list[Refused]) -> None:
            self.refused([replace(each, by_hidden_check=for_hidden_check) for each in refusals])

        workspace = self.workspace.isolated(self.settings, on_refused)
        if workspace.access is None:
            return workspace
        more = self.restrictions(self.workspace)
        return workspace.granting(replace(more, hidden=()) if for_hidden_check else more)

    @property
    def commands(self) -> list[str]:
        """Every command of the contract that the gate may run, each once."""
        contract = self.contract
        commands = [contract.verify_command]
        commands += [criterion.check for criterion in contract.criteria]
        commands.append(contract.hidden_verify)
        for task in contract.tasks:
            commands += task.ci_commands
        return list(dict.fromkeys(filter(None, commands)))

    @property
    def is_in_users_tree(self) -> bool:
        """Whether the gate runs in the user's own tree, and not in a copy."""
        return self.workspace.root == self.workspace.project.root

    @property
    def sets_the_baseline(self) -> bool:
        """Whether this is the first run of the gate, with no earlier tree to compare with."""
        return self.first is None and self.trees.baseline == self.trees.disk

    @property
    def repeats_a_failure(self) -> bool:
        """Whether the last run of the gate saw this same tree, and its checks failed."""
        return (
            self.previous is not None
            and self.previous.tree == self.trees.disk
            and not self.previous.checks_pass
        )

    def time_limit(self, check_id: str) -> float:
        """Return the seconds that a check may take: as set, or three times its first run."""
        if self.settings.verify_timeout:
            return self.settings.verify_timeout
        for check in self.first.checks if self.first else ():
            if check.id == check_id:
                return max(3 * check.seconds, SHORTEST_CHECK_LIMIT_SECONDS)
        return FIRST_CHECK_SECONDS
