"""The layout of the state folder.

trees/.compiled/           templates as Jinja compiled them; safe to delete
trees/NAME-HASH/           one work tree: its path, its lock and the shadow git directory
  lanes/LANE/RUN/          one run: journal, frozen templates, prompts, logs and requests from the user
"""

import contextlib
import os
import re
import time
import zlib
from collections.abc import Iterator
from pathlib import Path

from untildone.errors import Busy, Invalid
from untildone.store.locks import is_locked, try_lock
from untildone.system.paths import ensure_content, private_dir, state_dir


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.id = path.name
        self.lane = path.parent.name
        self.journal = path / "journal.jsonl"
        self.lock = path / "lock"
        self.templates = path / "templates"
        self.control = path / "control"
        self.log = path / "supervisor.log"
        self.archived = path / "archived"
        self.conversation = path / "conversation"  # a stop hook's: the id of the agent's session

    @property
    def name(self) -> str:
        return f"{self.lane}/{self.id}"

    @property
    def project_dir(self) -> Path:
        return self.path.parents[2]

    @property
    def is_hook(self) -> bool:
        """Whether a stop hook drives this run, so that no process of ours is live in a turn.

        The lane's name is not enough, since `wrap --lane` accepts it too.
        """
        if not self.lane.startswith("hook-"):
            return False
        if self.conversation.exists():
            return True
        from untildone.store.runs import waited_for_a_prompt  # slow to import, and seldom needed

        return waited_for_a_prompt(self)

    def is_live(self) -> bool:
        return is_locked(self.lock)

    def call_dir(self, number: int) -> Path:
        """The prompt and output of one call of the agent."""
        return self.path / "turns" / f"{number:05}"


class WorkerFolder(RunFolder):
    """A worker has its own checks and inbox, and shares the rest with its run."""

    def __init__(self, run: RunFolder, worker: str) -> None:
        super().__init__(run.path)
        self._run = run
        self.path = private_dir(run.path / "workers" / worker)

    @property
    def project_dir(self) -> Path:
        return self._run.project_dir

    def call_dir(self, number: int) -> Path:
        return self._run.call_dir(number)


class Project:
    """What is kept about one work tree."""

    def __init__(self, root: Path) -> None:
        self.root = root
        slug = re.sub(r"[^A-Za-z0-9]+", "-", root.name).strip("-")[:40]
        raw = os.fsencode(root)
        self.path = state_dir() / "trees" / f"{slug}-{zlib.crc32(raw):08x}{zlib.adler32(raw):08x}"
        self.shadow = self.path / "shadow"
        self.compiled_templates = self.path.parent / ".compiled"

    @classmethod
    def around(cls, directory: Path) -> "Project":
        """The nearest tree with runs at or above `directory`."""
        candidates = (cls(folder) for folder in (directory, *directory.parents))
        return next(
            (project for project in candidates if (project.path / "lanes").is_dir()), cls(directory)
        )

    @classmethod
    def stored_at(cls, path: Path) -> "Project":
        return cls(Path(os.fsdecode((path / "root").read_bytes())))

    def subdir(self, directory: Path) -> str:
        return "/".join(directory.relative_to(self.root).parts)

    def has_moved(self) -> bool:
        """Whether the state folder was somewhere else when this tree last had a run."""
        record = self.path / "kept-at"
        return record.exists() and record.read_bytes() != os.fsencode(self.path)

    def create(self) -> None:
        try:
            private_dir(self.path)
            ensure_content(self.path / "root", os.fsencode(self.root))
            ensure_content(self.path / "kept-at", os.fsencode(self.path))
        except OSError as error:
            raise Invalid(
                f"Cannot write to the state folder {state_dir()}: {error.strerror}.",
                "Set UNTILDONE_STATE_DIR to a folder that you can write to.",
            ) from error

    @contextlib.contextmanager
    def exclusive(self, name: str = "tree", patience: float = 0.5) -> Iterator[None]:
        """Hold the work tree itself, or a lane, against every other run."""
        self.create()
        with try_lock(self.path / f"{name}.lock", patience) as held:
            if not held:
                live = ", ".join(run.name for run in self.runs() if run.is_live())
                raise Busy(
                    f"Another untildone{f' (run {live})' if live else ''} is at work in {self.root}.",
                    "Follow it with `untildone status`, end it with `untildone stop`, or try again later.",
                )
            yield

    def runs(self, lane: str = "*") -> list[RunFolder]:
        """Oldest first."""
        folders = (
            RunFolder(journal.parent) for journal in self.path.glob(f"lanes/{lane}/*/journal.jsonl")
        )
        return sorted(folders, key=lambda folder: folder.id)

    def latest(self, lane: str) -> RunFolder | None:
        runs = self.runs(lane)
        return runs[-1] if runs and not runs[-1].archived.exists() else None

    def new_run(self, lane: str) -> RunFolder:
        """Ids are UTC times to the millisecond, so they sort by age."""
        seconds, milliseconds = divmod(time.time_ns() // 1_000_000, 1000)
        run_id = f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime(seconds))}-{milliseconds:03}"
        if (runs := self.runs(lane)) and runs[-1].id >= run_id:  # the clock went back
            run_id = runs[-1].id + "0"
        return RunFolder(private_dir(self.path / "lanes" / lane / run_id))

    def find(self, name: str | None) -> RunFolder:
        """`LANE`, `LANE/RUN` or `RUN`. With no name: the live run, else the one that was at work last."""
        runs = self.runs()
        if name:
            lane, _, run_id = name.rpartition("/")
            named = [run for run in runs if run.lane == run_id and not lane][-1:] or [
                run for run in runs if lane in ("", run.lane) and run.id.startswith(run_id)
            ]
            if len(named) != 1:
                problem = "Several runs match" if named else "There is no run"
                raise Invalid(
                    f"{problem} {name!r} in {self.root}.", "`untildone ls --all` lists the runs."
                )
            return named[0]
        live = [run for run in runs if run.is_live()]
        if len(live) > 1:
            raise Invalid(
                "Several runs are live.", f"Name one: {', '.join(run.lane for run in live)}."
            )
        newest = {run.lane: run for run in runs}.values()
        if not (candidates := live or [run for run in newest if not run.archived.exists()]):
            raise Invalid(f"There is no run in {self.root}.", "Start one with `untildone wrap`.")
        return max(candidates, key=lambda run: run.journal.stat().st_mtime_ns)
