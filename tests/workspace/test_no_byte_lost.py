"""A state machine over a real tree: people edit, the supervisor writes, and a fault strikes anywhere.

UNTILDONE_TEST_EXAMPLES sets the number of examples, and `-rP` shows what was tried.
"""

import contextlib
import io
import itertools
import os
import re
import shutil
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from tests.support import faults
from tests.support.disks import manifest
from tests.support.tools import OUTER_ENVIRONMENT
from untildone.contract.model import Contract, Settings
from untildone.core.events import Trees
from untildone.gate.context import GateContext
from untildone.gate.undo import undo
from untildone.store.folders import Project
from untildone.store.locks import try_lock
from untildone.workspace import copies, tracker, writer
from untildone.workspace.authorship import Authorship
from untildone.workspace.merging import merge
from untildone.workspace.tracker.rollback import Moment, after_rollback, way_back
from untildone.workspace.workspace import Workspace

EXAMPLES = int(OUTER_ENVIRONMENT.get("UNTILDONE_TEST_EXAMPLES", 60))
BATCH = min(EXAMPLES, 250)  # each has its own seed, so that they can run side by side
USERS_LINE = re.compile(r"user-\d+\b")
VERBS = ["append", "prepend", "replace", "delete", "symlink", "hard link", "chmod", "folder", "ignore", "nest"]

paths = st.sampled_from(["a", "d", "d/b", "d/e", "d/e/c", "data", "data/db", "sub/f", "empty", "empty/g"])
edits = st.lists(st.tuples(st.sampled_from(VERBS), paths), min_size=1, max_size=4)
strikes = st.tuples(st.sampled_from([*faults.KINDS, "a person saves", None]), st.integers(1, 45))
tried = Counter()


def users_lines(files):
    return {line for about in files.values() for line in USERS_LINE.findall(about[1])}


class Tree(RuleBasedStateMachine):
    @initialize(state_is_on_another_mount=st.booleans())
    def set_up(self, state_is_on_another_mount):
        elsewhere = "/dev/shm" if state_is_on_another_mount and os.path.isdir("/dev/shm") else None
        self.scratch = [Path(tempfile.mkdtemp(dir=place)).resolve() for place in (None, elsewhere)]
        os.environ["UNTILDONE_STATE_DIR"] = str(self.scratch[1])
        self.root, self.outside = self.scratch[0] / "tree", self.scratch[0] / "outside"
        self.numbers = itertools.count()
        for name in ("tree/a", "tree/d/b", "tree/d/e/c", "tree/data/db", "tree/sub/f", "outside/b", "outside/db"):
            (self.scratch[0] / name).parent.mkdir(parents=True, exist_ok=True)
            (self.scratch[0] / name).write_text("".join(self.line("user") for _ in range(3)))
        (self.root / ".gitignore").write_text("/data/\n")
        (self.root / "empty").mkdir()
        self.edit(self.root, "user", "nest", "sub")
        self.project = Project(self.root)
        self.project.create()
        self.trees = Trees.at_rest(self.start())
        self.beginning = Moment(self.trees, Authorship(self.trees.disk))
        self.authorship = self.beginning.authorship
        tried["examples"] += 1

    def teardown(self):
        for folder in getattr(self, "scratch", ()):
            shutil.rmtree(folder)

    # People.

    def line(self, who):
        return f"{who}-{next(self.numbers)}\n"

    def edit(self, root, who, verb, path):
        file = root / path
        if any(each.is_symlink() or each.is_file() for each in file.parents):
            return
        file.parent.mkdir(parents=True, exist_ok=True)
        is_plain = file.is_file() and not file.is_symlink()
        if verb in ("append", "prepend") and is_plain:
            parts = [file.read_text(), self.line(who)]
            file.write_text("".join(parts if verb == "append" else reversed(parts)))
        elif verb == "hard link" and is_plain:
            os.link(file, self.scratch[0] / f"link-{next(self.numbers)}") if root == self.root else None
        elif verb == "chmod" and is_plain:
            file.chmod(0o600 if file.stat().st_mode & 0o100 else 0o750)
        elif verb == "ignore":
            rules = set((root / ".gitignore").read_text().split()) ^ {f"/{path}/" if file.is_dir() else f"/{path}"}
            (root / ".gitignore").write_text("".join(f"{each}\n" for each in sorted(rules)))
        elif verb == "nest" and not (is_plain or file.is_symlink()):
            subprocess.run(["git", "init", "-q", "--template=", file], check=True)
        elif verb in ("append", "prepend", "replace", "delete", "symlink", "folder"):
            shutil.rmtree(file) if file.is_dir() and not file.is_symlink() else file.unlink(missing_ok=True)
            if verb == "symlink":
                file.symlink_to(self.outside)
            elif verb == "folder":
                file.mkdir()
            elif verb != "delete":
                file.write_text(self.line(who))

    @rule(edits=edits)
    def the_user_edits(self, edits):
        for each in edits:
            self.edit(self.root, "user", *each)

    # The supervisor.

    def start(self):
        self.workspace = Workspace.in_place(self.project, "")
        self.checkpoints = self.workspace.checkpoints
        self.checkpoints.stop_keeping_out()
        self.checkpoints.prepare()
        now = self.checkpoints.first_snapshot()
        self.checkpoints.keep_out_ignored()
        return now

    def start_again(self):
        now = self.start()
        before, self.trees = self.trees, tracker.with_user_changes(self.checkpoints, self.trees, now)
        self.authorship = self.authorship.after_edits(self.checkpoints, before, self.trees)

    def turn(self, edits):
        """Return the checkpoint from before the agent's edits."""
        self.start_again()
        before = self.trees.disk
        for each in edits:
            self.edit(self.root, "agent", *each)
        self.trees = tracker.with_work(self.checkpoints, self.trees, self.checkpoints.edits(before, self.now()))
        return before

    def now(self):
        return self.checkpoints.thorough_snapshot()

    @rule(edits=edits, strike=strikes, check=st.none() | paths)
    def swap(self, edits, strike, check):
        self.turn(edits)
        changes = self.checkpoints.changes(self.trees.disk, self.trees.baseline)

        def run_check():
            was_in_place = self.holds(changes)
            file = self.root / (check or ".")
            if file.is_file() and file.resolve() == file and check in {change.path for change in changes}:
                with contextlib.suppress(OSError), file.open("a") as stream:
                    stream.write("check\n")
            return was_in_place

        def swap():
            entries = {change.path: change.after for change in changes}
            return tracker.run_with_stand_ins(self.checkpoints, self.trees.disk, entries, (), run_check).result

        before = manifest(self.root)
        outcome, saved = self.supervise("swap", swap, strike, changes)
        assert saved or outcome.value or not outcome.succeeded, "the check did not run on the stand-ins"
        if not saved and not (check and outcome.struck):  # else a write to a stand-in was merged
            assert manifest(self.root) == before

    @rule(edits=edits, strike=strikes)
    def undo(self, edits, strike):
        target = self.turn(edits)
        now, run_dir = self.trees.disk, self.project.path / "run"
        context = GateContext(Contract(), Settings(), self.workspace, self.trees, run_dir, run_dir)
        changes = self.checkpoints.changes(now, target)
        if self.write("undo", lambda: undo(context, now, target, "locked", []).patch, strike, changes):
            self.trees = tracker.with_work(self.checkpoints, self.trees, self.checkpoints.edits(now, target))

    @rule(edits=edits, meanwhile=edits, strike=strikes)
    def deliver(self, edits, meanwhile, strike):
        self.start_again()
        base, copy = self.trees.disk, copies.copy_of(self.project, "copy", "")
        copies.fill(copy, base, (), ())
        seen = users_lines(manifest(copy.root))
        for each in edits:
            self.edit(copy.root, "agent", *each)
        work, removed_by_agent = copy.checkpoints.snapshot(), seen - users_lines(manifest(copy.root))
        copies.remove(copy)
        self.the_user_edits(meanwhile)
        self.start_again()
        entries, conflicts = merge(self.checkpoints, base, self.trees.disk, work)
        moved = tracker.with_work(self.checkpoints, self.trees, entries)
        changes = self.checkpoints.changes(self.trees.disk, moved.disk)
        if conflicts:
            return
        if self.write("deliver", lambda: writer.write(self.checkpoints, changes), strike, changes, removed_by_agent):
            self.trees = moved

    @rule(edits=edits, afterwards=edits, strike=strikes)
    def roll_back(self, edits, afterwards, strike):
        self.turn(edits)
        self.the_user_edits(afterwards)
        self.start_again()
        now = Moment(self.trees, self.authorship)
        after = after_rollback(self.checkpoints, now, way_back(self.checkpoints, self.beginning, now).entries)
        changes = self.checkpoints.changes(self.trees.disk, after.disk)
        if self.write("rollback", lambda: writer.write(self.checkpoints, changes), strike, changes):
            self.trees = after

    # What must hold.

    def holds(self, changes):
        files = manifest(self.root)
        for path, _, after in changes:
            kind, content = files.get(path, ("folder", ""))[:2]
            if (None if kind == "folder" else content.encode()) != (after and self.checkpoints.read(after)):
                return False
        return True

    def write(self, name, function, strike, changes, removed_by_agent=frozenset()):
        """A lasting write happens whole or not at all, and touches nothing else. Return whether it happened."""
        before = manifest(self.root)
        outcome, saved = self.supervise(name, function, strike, changes, removed_by_agent)
        after, happened = manifest(self.root), self.holds(changes)
        if not saved:
            assert happened or not outcome.succeeded, "a write was reported that did not happen"
            assert happened or after == before, "half of a write happened"
            assert not (happened and after != before and "Nothing was" in outcome.error), outcome.error
            changed = {change.path for change in changes}
            for path, about in before.items():
                emptied = about[0] == "folder" and any(each.startswith(f"{path}/") for each in changed)
                assert path in changed or emptied or after.get(path) == about, f"{path} was not ours to touch"
                if path in changed and about[0] == "file" == after.get(path, "?")[0]:
                    assert not after[path][2] & ~about[2] & 0o666, f"{path} allows more than it did"
        return happened and not saved

    def supervise(self, name, function, strike, changes, removed_by_agent=frozenset()):
        """Run `function` under a fault, recover, and find each of the user's lines."""
        fault, at = strike
        owed, outside = users_lines(manifest(self.root)) - removed_by_agent, manifest(self.outside)
        line, witness = self.line("user"), self.scratch[0] / "saved"
        witness.unlink(missing_ok=True)

        def save():
            file = self.root / (changes[0].path if changes else "a")
            if file.is_file() and file.resolve() == file and file.name != ".gitignore":
                with file.open("a") as stream:
                    stream.write(line)
                witness.touch()

        outcome = faults.attempt(function, save if fault == "a person saves" else fault, at)
        for lock in self.project.shadow.glob("writes/*/lock"):
            with contextlib.suppress(FileNotFoundError), try_lock(lock, wait_seconds=60) as held:
                assert held, "the watchdog never ended"
        if fault in ("SIGTERM", "SIGQUIT", "SIGKILL"):
            assert not list(self.project.shadow.glob("writes/*/moving")), "files waited for the next start"
        if outcome.error and fault in faults.ERRORS and outcome.struck and "Nothing was written" not in outcome.error:
            assert os.strerror(faults.ERRORS[fault]) in outcome.error
        with contextlib.redirect_stderr(io.StringIO()) as printed:
            writer.recover(self.checkpoints)
            writer.show_notices()

        output = outcome.stderr + printed.getvalue()
        kept = manifest(self.project.path / "saved")
        named = {path: about for path, about in kept.items() if f"/saved/{path}" in output}
        found = users_lines(manifest(self.root)) | users_lines(named)
        assert not (owed | users_lines({"": ("", line)} if witness.exists() else {})) - found, output
        assert manifest(self.outside) == outside, "a link was followed out of the tree"
        assert not list(self.root.glob("**/.until-done-aside-*"))
        tried[name] += bool(changes)
        if changes and outcome.struck:
            tried[f"struck by {fault}"] += 1
        tried["refused as a conflict"] += "Nothing was written" in outcome.error
        return outcome, witness.exists()


@pytest.mark.parametrize("batch", range(EXAMPLES // BATCH))
def test_every_byte_of_the_users_is_on_disk_or_named(batch):
    tried.clear()
    # Shrinking takes minutes, and an example has only four steps anyway.
    chosen = settings(max_examples=BATCH, stateful_step_count=4, phases=[Phase.generate])
    # A seed can skip a rule altogether, and what it draws changes with the constants in our source.
    for spare in range(6):
        run_state_machine_as_test(seed(batch + 1000 * spare)(Tree), settings=chosen)
        untried = [name for name in ("swap", "undo", "deliver", "rollback", "refused as a conflict") if not tried[name]]
        if not untried:
            break
    print(dict(sorted(tried.items())))
    assert not untried
    assert sum(count for name, count in tried.items() if name.startswith("struck")) > BATCH * (spare + 1) / 4
