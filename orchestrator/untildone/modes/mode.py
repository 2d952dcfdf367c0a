"""The effects of a mode: the points at which the driver calls it, and what it may use.

Its other half, the state and the stop rules, is a `core.policy.Policy`.
"""

import pkgutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

from untildone.contract.kinds import KINDS
from untildone.contract.model import Contract, Criterion, Settings, Task
from untildone.core.events import Event
from untildone.core.gate_report import Check, Finding
from untildone.core.replies import Verdict
from untildone.core.state import State
from untildone.errors import Invalid
from untildone.gate.context import GateContext
from untildone.store.folders import RunFolder
from untildone.system.templates import Templates
from untildone.workspace.objects import Entry
from untildone.workspace.workspace import Workspace


class Undecided(Exception):
    """The judge gave no verdict. The core decides whether to try again, and repeats the review."""


class ModeContext(Protocol):
    """The part of a session that a mode may use."""

    folder: RunFolder
    workspace: Workspace
    templates: Templates

    @property
    def state(self) -> State: ...

    def record(self, event: Event) -> None:
        """Store an event of the core, or one that the mode's policy lists."""

    def context(self) -> GateContext:
        """Return what is needed to run commands on the tree as the state knows it."""

    def ask_judge(
        self,
        goal: str,
        questions: tuple[Criterion, ...],
        checks: tuple[Check, ...] = (),
        task: str | None = None,
        findings: tuple[Finding, ...] = (),
    ) -> Verdict:
        """Return the judge's verdict, asking once for each tree. Raises `Undecided`."""


class Mode:
    """The base of every mode's effects. As it stands, it is the dev loop."""

    inherits_work = True  # a new run takes over the work of an unfinished one of the same job

    # Before the run.

    def prepare(self, contract: Contract, cwd: Path) -> Contract:
        """Read the files that the contract names, and refuse what is wrong with them."""
        return contract

    def require(self, contract: Contract, settings: Settings) -> None:
        """Refuse a contract that cannot be proved with these settings."""

    def size(self, contract: Contract) -> int:
        """Return the number of tasks, items or points, which sets the default budget."""
        return len(contract.tasks)

    def new_task(self, text: str) -> Task:
        """Return the task that `untildone amend --add` means, or raise `Invalid`."""
        raise Invalid("This run has no plan or checklist to add to.", "Use --criterion TEXT.")

    def own_files(self) -> tuple[str, ...]:
        """Return the files that the mode may overwrite. Checkpoints hold them, even if ignored."""
        return ()

    # A turn. It has started in `state`, so `state.task` is its task.

    def template(self, state: State) -> str:
        """Return the name of the prompt's template."""
        return "turn.md.j2"

    def variables(self, state: State) -> Mapping[str, object]:
        """Return more variables for the template."""
        return {}

    def environment(self, state: State) -> Mapping[str, str]:
        """Return more environment variables for the agent."""
        return {}

    def commands(self, state: State) -> tuple[str, ...]:
        """Return more commands that the agent must be allowed to run."""
        return ()

    def is_read_only(self, state: State) -> bool:
        """Whether the agent may only read the tree in this turn."""
        return False

    def on_request(self, session: ModeContext, request: dict[str, Any]) -> str:
        """Answer `untildone agent task`, `replan` or `phase`, or raise `Invalid`."""
        raise Invalid(
            "This run has no plan.", "Use `untildone agent note` or `untildone agent block`."
        )

    # The gate, and after it.

    def extra_checks(self, state: State) -> tuple[Criterion, ...]:
        """Return checks that the gate must run beside the contract's."""
        return ()

    def pinned_files(self, state: State) -> Mapping[str, Entry]:
        """Return the files written during the run that the guard must treat as original tests."""
        return {}

    def review(self, session: ModeContext) -> None:
        """Act on the gate, at every start and after every turn. A crash repeats the call."""

    def publish(self, session: ModeContext) -> None:
        """Write marks and exports, after a review or a merge. Never called in a worker."""

    def conclude(self, session: ModeContext) -> None:
        """Leave the tree as it should stay, and write exports, before any ending is recorded."""


def mode_of(contract: Contract) -> Mode:
    """Return the effects that `KINDS` names for the contract."""
    mode: Mode = pkgutil.resolve_name(KINDS[contract.kind].effects)()
    return mode


def has_gate(contract: Contract) -> bool:
    """Whether the contract gives the gate anything to decide, apart from its mode's own work."""
    return bool(contract.verify_command or contract.criteria or contract.hidden_verify)
