"""A stop hook's installation in one tree: its lane, its saved options and its locks."""

import contextlib
import json
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from untildone.commands.request import DEFAULT_TURNS, require_gate, require_judge_for_prose
from untildone.contract.load import load
from untildone.contract.model import Contract, Settings
from untildone.errors import Invalid
from untildone.gate.judge.choose import choose
from untildone.loop.recovery import recover_crashed_runs
from untildone.store.folders import Project
from untildone.system import git
from untildone.system.paths import write_atomically
from untildone.workspace.workspace import Workspace

_LONGEST_WAIT_SECONDS = 120.0  # for a judge's usage limit: a person is waiting


class Hook:
    """The stop hook of one agent in one tree."""

    def __init__(self, agent: str, cwd: Path) -> None:
        self.agent = agent
        self.cwd = cwd
        self.lane = f"hook-{agent}"
        self.project = Project(git.tree_root(cwd))
        self.workspace = Workspace.in_place(self.project, self.project.subdir(cwd))
        # Not in the agent's settings, where the agent could read a hidden check.
        self._saved = self.project.path / f"{self.lane}.json"
        # Exists if the last prompt could not be recorded.
        self.unwatched = self.project.path / f"{self.lane}.unwatched"

    @property
    def is_installed(self) -> bool:
        return self._saved.exists()

    @contextlib.contextmanager
    def claim(self) -> Iterator[None]:
        """Lock the hook's lane and the tree."""
        recover_crashed_runs(self.project)
        with self.project.exclusive(f"lane-{self.lane}"), self.project.exclusive():
            yield

    def options(self) -> dict[str, Any]:
        """Return the options of `hook install`. A hook that was set up by hand has none."""
        if not self.is_installed:
            return {}
        saved = json.loads(self._saved.read_bytes())
        if saved["folder"] != str(self.cwd) and Path(saved["folder"]).is_dir():
            raise Invalid(
                f"This tree's hook for {self.agent} is installed in {saved['folder']}.",
                "A tree has one for each agent: "
                f"run `untildone hook uninstall {self.agent}` there first.",
            )
        return dict(saved["options"])

    def save(self, options: Mapping[str, Any]) -> None:
        write_atomically(
            self._saved, json.dumps({"folder": str(self.cwd), "options": options}).encode()
        )
        self.unwatched.unlink(missing_ok=True)

    def forget(self) -> None:
        self._saved.unlink(missing_ok=True)
        self.unwatched.unlink(missing_ok=True)

    def resolve(self, options: Mapping[str, Any]) -> tuple[Contract, Settings]:
        """Return the contract and settings that these options mean for a hook."""
        keys = {name: value for name, value in options.items() if name != "contract"}
        contract, settings = load(self.cwd, options.get("contract"), keys)
        if contract.kind != "dev":
            raise Invalid(
                f"A stop hook cannot run {contract.kind} mode.", "Use `untildone wrap` for it."
            )
        # The keys about starting agents and delivering their work have no meaning here.
        settings = Settings(
            agent=(self.agent,),
            lane=self.lane,
            judge=settings.judge or ("same" if shutil.which(self.agent) else "none"),
            max_turns=settings.max_turns or DEFAULT_TURNS,
            max_wait=min(settings.max_wait, _LONGEST_WAIT_SECONDS),
            judge_cmd=settings.judge_cmd,
            judge_runs=settings.judge_runs,
            max_time=settings.max_time,
            max_cost=settings.max_cost,
            max_tokens=settings.max_tokens,
            verify_timeout=settings.verify_timeout,
            judge_timeout=settings.judge_timeout,
            stall_after=settings.stall_after,
            skip_if_green=settings.skip_if_green,
            notify=settings.notify,
        )
        require_gate(contract, settings)
        require_judge_for_prose(contract, settings)
        choose(settings, self.cwd)
        return contract, settings
