"""The layout of the state folder.

trees/.compiled/           templates as Jinja compiled them; safe to delete
trees/NAME-HASH/           one work tree: its path, its lock and the shadow git directory
  lanes/LANE/RUN/          one run: journal, frozen templates, prompts, logs, user's requests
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
from untildone.system.tree_root import tree_root


class RunFolder:
    """The files of one run."""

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
        """Return the folder for the prompt and output of one call of the agent."""
        return self.path / "turns" / f"{number:05}"


class WorkerFolder(RunFolder):
    """The files of one worker: its own checks and inbox, and the rest of its run's."""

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
    """The stored state of one work tree."""

    def __init__(self, root: Path) -> None:
        self.root = root
        slug = re.sub(r"[^A-Za-z0-9]+", "-", root.name).strip("-")[:40]
        raw = os.fsencode(root)
        self.path = state_dir() / "trees" / f"{slug}-{zlib.crc32(raw):08x}{zlib.adler32(raw):08x}"
        self.shadow = self.path / "shadow"
        self.compiled_templates = self.path.parent / ".compiled"

    @classmethod
    def around(cls, directory: Path) -> "Project":
        """Return the project that `wrap` would use in `directory`."""
        return cls(tree_root(directory))

    @classmethod
    def stored_at(cls, path: Path) -> "Project":
        """Return the project whose state is in the folder `path`."""
        return cls(Path(os.fsdecode((path / "root").read_bytes())))

    def subdir(self, directory: Path) -> str:
        """Return the path of `directory` from the root, or "" for the root itself."""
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
    def exclusive(self, name: str = "tree", wait_seconds: float = 0.5) -> Iterator[None]:
        """Lock the work tree, or a lane, against every other run. Raise `Busy` if it is taken."""
        self.create()
        with try_lock(self.path / f"{name}.lock", wait_seconds) as held:
            if not held:
                live = ", ".join(run.name for run in self.runs() if run.is_live())
                which = f" (run {live})" if live else ""
                raise Busy(
                    f"Another untildone{which} is at work in {self.root}.",
                    "Follow it with `untildone status`, end it with `untildone stop`, "
                    "or try again later.",
                )
            yield

    def runs(self, lane: str = "*") -> list[RunFolder]:
        """Return the runs of one lane or of all, oldest first."""
        journals = self.path.glob(f"lanes/{lane}/*/journal.jsonl")
        folders = (RunFolder(journal.parent) for journal in journals)
        return sorted(folders, key=lambda folder: folder.id)

    def latest(self, lane: str) -> RunFolder | None:
        """Return the lane's newest run, unless it is archived."""
        runs = self.runs(lane)
        return runs[-1] if runs and not runs[-1].archived.exists() else None

    def new_run(self, lane: str) -> RunFolder:
        """Create a run's folder. Its id is the UTC time to the millisecond, so ids sort by age."""
        seconds, milliseconds = divmod(time.time_ns() // 1_000_000, 1000)
        run_id = f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime(seconds))}-{milliseconds:03}"
        runs = self.runs(lane)
        if runs and runs[-1].id >= run_id:  # the clock went back
            run_id = runs[-1].id + "0"
        return RunFolder(private_dir(self.path / "lanes" / lane / run_id))

    def find(self, name: str | None) -> RunFolder:
        """Return the run called `LANE`, `LANE/RUN` or `RUN`, or with no name the current one."""
        return self._named(name) if name else self._current()

    def _named(self, name: str) -> RunFolder:
        runs = self.runs()
        if in_lane := [run for run in runs if run.lane == name.removeprefix("/")]:
            return in_lane[-1]
        lane, _, run_id = name.rpartition("/")
        named = [run for run in runs if lane in ("", run.lane) and run.id.startswith(run_id)]
        if len(named) != 1:
            problem = "Several runs match" if named else "There is no run"
            remedy = "`untildone ls --all` lists the runs."
            raise Invalid(f"{problem} {name!r} in {self.root}.", remedy)
        return named[0]

    def _current(self) -> RunFolder:
        """Return the live run, or else the one that was active last."""
        runs = self.runs()
        live = [run for run in runs if run.is_live()]
        if len(live) > 1:
            lanes = ", ".join(run.lane for run in live)
            raise Invalid("Several runs are live.", f"Name one: {lanes}.")
        newest_by_lane = {run.lane: run for run in runs}
        candidates = live or [run for run in newest_by_lane.values() if not run.archived.exists()]
        if not candidates:
            raise Invalid(f"There is no run in {self.root}.", "Start one with `untildone wrap`.")
        return max(candidates, key=lambda run: run.journal.stat().st_mtime_ns)
