"""What a mode may use, and the points at which the driver calls it. The base class is the dev loop."""

import pkgutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

from untildone.contract.kinds import KINDS
from untildone.contract.model import Contract, Criterion, Settings
from untildone.core.events import Event
from untildone.core.gate_report import Check
from untildone.core.replies import Verdict
from untildone.core.state import State
from untildone.errors import Invalid
from untildone.gate.context import GateContext
from untildone.store.folders import RunFolder
from untildone.system.templates import Templates
from untildone.workspace.workspace import Workspace


class Undecided(Exception):
    """The judge gave no verdict. The core decides whether to try again, and then repeats the review."""


class ModeContext(Protocol):
    folder: RunFolder
    workspace: Workspace
    templates: Templates

    @property
    def state(self) -> State: ...

    def record(self, event: Event) -> None: ...

    def context(self) -> GateContext:
        """For running commands on the tree as the state knows it."""

    def ask_judge(
        self, goal: str, questions: tuple[Criterion, ...], checks: tuple[Check, ...] = ()
    ) -> Verdict:
        """Once for each tree and question. Raises `Undecided`."""


class Mode:
    def prepare(self, contract: Contract, cwd: Path) -> Contract:
        """Read the files that the contract names, and refuse what is wrong, before anything is spent."""
        return contract

    def require(self, contract: Contract, settings: Settings) -> None:
        """Refuse what these settings cannot prove."""

    def size(self, contract: Contract) -> int:
        """The number of tasks, items or points, which sets the default budget."""
        return len(contract.tasks)

    def template(self, state: State) -> str:
        """Like the next four, this sees a state in which the turn has started: `state.task` is its task."""
        return "turn.md.j2"

    def variables(self, state: State) -> Mapping[str, object]:
        """More variables for the template."""
        return {}

    def environment(self, state: State) -> Mapping[str, str]:
        return {}

    def commands(self, state: State) -> tuple[str, ...]:
        """More commands that the agent must be allowed to run."""
        return ()

    def is_read_only(self, state: State) -> bool:
        return False

    def on_request(self, session: ModeContext, request: dict[str, Any]) -> str:
        """Answer `untildone agent task`, `replan` or `phase`, or raise `Invalid`."""
        raise Invalid(
            "This run has no plan.", "Use `untildone agent note` or `untildone agent block`."
        )

    def review(self, session: ModeContext) -> None:
        """After the gate, at every start and after every turn. A crash repeats it, so it must be safe to repeat."""

    def publish(self, session: ModeContext) -> None:
        """After a review or a merge, on the main tree only: write marks and exports."""

    def conclude(self, session: ModeContext) -> None:
        """Before any ending is recorded: leave the tree as it should stay, and write the mode's exports."""


def mode_of(contract: Contract) -> Mode:
    mode: Mode = pkgutil.resolve_name(KINDS[contract.kind].effects)()
    return mode
