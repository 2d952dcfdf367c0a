"""The writer's guarantees, one at a time."""

import contextlib
import io
import itertools
import os
import shlex
import subprocess

import pytest

from tests.support import faults
from tests.support.disks import manifest
from untildone.errors import WriteConflict
from untildone.store.locks import try_lock
from untildone.workspace import tracker, writer
from untildone.workspace.objects import Change


def shell(repo, script):
    done = repo.shell(script)
    assert done.returncode == 0, done.stderr


def notices():
    with contextlib.redirect_stderr(io.StringIO()) as printed:
        writer.show_notices()
    return printed.getvalue()


def follow_advice(text):
    subprocess.run(shlex.split(text.rpartition("restores it: ")[2]), check=True)


@pytest.fixture
def every_kind_of_change(repo, shadow):
    """The changes that lead back to a first checkpoint, and the tree as it was then."""
    shell(
        repo, "mkdir thing; echo x > thing/inside; printf 'a\\nb\\r\\n' > run.sh; chmod 750 run.sh; ln -s run.sh link"
    )
    repo.write(".gitattributes", "* text eol=crlf\n")
    first, files = shadow.first_snapshot(), manifest(repo.path)
    shell(
        repo, "rm -r thing link; echo y > thing; mkdir -p link/in; echo z > link/in/f; echo c > run.sh; chmod -x run.sh"
    )
    return shadow.changes(shadow.snapshot(), first), files


def without_identity(files):
    return {path: about[:3] for path, about in files.items()}


def test_a_write_is_exact_for_permissions_links_line_ends_and_folders(repo, shadow, every_kind_of_change):
    changes, first = every_kind_of_change
    writer.write(shadow, changes)
    assert without_identity(manifest(repo.path)) == without_identity(first)
    assert (repo.path / "run.sh").read_bytes() == b"a\nb\r\n"
    writer.write(shadow, changes)  # as after a crash
    assert without_identity(manifest(repo.path)) == without_identity(first)


@pytest.mark.parametrize("fault", ["full disk", "denied once", "read-only", "SIGTERM", "power cut"])
def test_a_fault_at_any_step_of_a_swap_leaves_the_very_same_files(repo, shadow, every_kind_of_change, fault):
    def swap():
        with writer.swapped(shadow, every_kind_of_change[0]):
            pass

    before, steps = manifest(repo.path), faults.attempt(swap).operations
    assert steps > 20
    for at in range(1, steps + 1):
        faults.attempt(swap, fault, at)
        assert fault != "SIGTERM" or manifest(repo.path) == before, at
        writer.recover(shadow)
        assert manifest(repo.path) == before, at
    assert "restores it" not in notices()


@pytest.mark.parametrize(
    ("obstacle", "why"),
    [
        ("echo precious > config", "config is a file that no checkpoint has"),
        ("mkdir config", "config is a folder that no checkpoint has"),
        ("mkdir config; echo precious > config/db", "config is a folder with config/db"),
        ("git init -q config", "config is a folder with config/.git"),
        ("ln -s $OUT folder", "folder stands in the way of folder/file"),
        ("echo mine > README.md", "README.md has changed since its last checkpoint"),
    ],
)
def test_what_no_checkpoint_holds_is_a_conflict_and_nothing_is_written(repo, shadow, obstacle, why):
    now, entry = shadow.first_snapshot(), shadow.store(b"new")
    target = shadow.compose(now, dict.fromkeys(["README.md", "another", "config", "folder/file"], entry))
    shell(repo, obstacle)
    before = manifest(repo.path)
    with pytest.raises(WriteConflict, match=why):
        writer.write(shadow, shadow.changes(now, target))
    assert (manifest(repo.path), os.listdir(repo.outside)) == (before, [])


def test_folders_go_with_their_files_unless_they_were_the_users(repo, shadow):
    shell(repo, "mkdir -p uploads/2024; echo '*.log' > .gitignore")
    first = shadow.first_snapshot()
    shell(repo, "mkdir -p made/deep busy; touch uploads/2024/x made/deep/x busy/x busy/y.log")
    writer.write(shadow, shadow.changes(shadow.first_snapshot(), first))
    assert [path for path in sorted(manifest(repo.path)) if path > "a"] == [
        "busy",
        "busy/y.log",
        "uploads",
        "uploads/2024",
    ]


@pytest.mark.parametrize("damage", ["echo y >> key", "rm key", "rm key; echo y > key"])
def test_a_private_file_comes_back_private(repo, shadow, damage):
    shell(repo, "echo x > key")
    shadow.first_snapshot()
    shell(repo, "sleep 1; chmod 600 key")  # git compares whole seconds
    first = shadow.first_snapshot()
    shell(repo, damage)
    writer.write(shadow, shadow.changes(shadow.snapshot(), first))
    assert manifest(repo.path)["key"][1:3] == ("x\n", 0o600)


def test_a_refused_chmod_never_exposes_a_private_file(repo, shadow):
    shell(repo, "echo x > key; chmod 600 key")
    first = shadow.first_snapshot()
    shell(repo, "echo y >> key; chmod 400 key")
    changes = shadow.changes(shadow.snapshot(), first)
    for at in itertools.count(1):
        outcome = faults.attempt(lambda: writer.write(shadow, changes), "denied once", at)
        writer.recover(shadow)
        assert manifest(repo.path)["key"][2] == 0o400, at
        if repo.read("key") == "x\n":
            repo.write("key.new", "x\ny\n").replace(repo.path / "key")
            (repo.path / "key").chmod(0o400)
        if not outcome.struck:
            break


def test_a_private_folder_comes_back_private(repo, shadow):
    shell(repo, "mkdir -m 700 keys; mkdir keys/old; echo x > keys/old/key")
    first = shadow.first_snapshot()
    shell(repo, "rm -r keys")
    writer.write(shadow, shadow.changes(shadow.snapshot(), first))
    assert (repo.read("keys/old/key"), (repo.path / "keys").stat().st_mode & 0o777) == ("x\n", 0o700)


@pytest.mark.skipif(os.geteuid(), reason="only root can give a file away")
def test_a_replaced_file_keeps_its_owner(repo, shadow):
    now = shadow.first_snapshot()
    os.chown(repo.path / "README.md", 1234, 5678)
    writer.write(shadow, shadow.changes(now, shadow.compose(now, {"README.md": shadow.store(b"new")})))
    status = (repo.path / "README.md").stat()
    assert (status.st_uid, status.st_gid, repo.read("README.md")) == (1234, 5678, "new")


class TestStandIns:
    @pytest.fixture(autouse=True)
    def files(self, repo, shadow):
        self.repo, self.shadow = repo, shadow
        self.original = {"tests/t": shadow.store(b"1\n2\n3\n4\n")}
        repo.write("tests/t", "1\n2\n3\n4\nmine\n")
        self.now = shadow.first_snapshot()
        self.changes = shadow.changes(self.now, shadow.compose(self.now, self.original))

    def run(self, first, then="true"):
        scripts = iter([first, then])
        return tracker.run_with_stand_ins(
            self.shadow, self.now, self.original, (), lambda: shell(self.repo, next(scripts))
        )

    def crash(self, meanwhile="true"):
        """Die during a swap, with the watchdog."""

        def swap():
            with writer.swapped(self.shadow, self.changes):
                shell(self.repo, meanwhile)
                faults.cut_the_power()

        assert faults.attempt(swap).signal

    def test_a_persons_save_is_merged(self):
        outcome = self.run("sed -i 1s/1/saved/ tests/t")
        assert (self.repo.read("tests/t"), outcome.overwritten) == ("saved\n2\n3\n4\nmine\n", set())
        assert "tests/t was saved" in notices()

    def test_a_save_that_does_not_merge_is_named_with_a_command(self):
        self.run("echo saved >> tests/t")
        assert self.repo.read("tests/t").endswith("4\nmine\n")
        follow_advice(notices())
        assert self.repo.read("tests/t").endswith("4\nsaved\n")

    def test_what_the_command_itself_writes_is_dropped(self):
        outcome = self.run("sed -i 1d tests/t", "sed -i 1d tests/t")
        assert (outcome.disk, outcome.overwritten, notices()) == (self.now, {"tests/t"}, "")
        assert self.shadow.read(self.shadow.entries(outcome.kept)["tests/t"]) == b"2\n3\n4\n"

    def test_a_save_just_before_the_swap_is_kept(self):
        self.repo.write("tests/t", "saved")
        self.run("grep -q 4 tests/t")
        assert self.repo.read("tests/t") == "saved"

    def test_a_link_that_appears_meanwhile_is_not_followed(self):
        self.run("rm -r tests; ln -s $OUT tests")
        assert not os.listdir(self.repo.outside)
        shell(self.repo, "rm tests; mkdir tests")
        follow_advice(notices())
        assert self.repo.read("tests/t").endswith("mine\n")

    def test_the_watchdog_puts_files_back_after_sigkill(self):
        def swap():
            with writer.swapped(self.shadow, self.changes):
                os.kill(os.getpid(), 9)

        before = manifest(self.repo.path)
        assert faults.attempt(swap).signal == 9
        for lock in self.shadow.git_dir.glob("writes/*/lock"):
            with contextlib.suppress(FileNotFoundError), try_lock(lock, wait_seconds=60):
                pass
        assert manifest(self.repo.path) == before

    def test_a_later_recovery_merges_an_edit_and_says_so(self):
        self.crash("sed -i 1s/1/later/ tests/t")
        writer.recover(self.shadow)
        assert self.repo.read("tests/t") == "later\n2\n3\n4\nmine\n"
        assert "Put back: tests/t" in notices()

    def test_a_later_recovery_writes_nothing_on_another_branch(self):
        self.crash("git checkout -qb other")
        before = manifest(self.repo.path)
        writer.recover(self.shadow)
        assert manifest(self.repo.path) == before
        follow_advice(notices())
        assert self.repo.read("tests/t").endswith("mine\n")

    def test_a_swap_of_the_first_release_is_recovered(self):
        writer.write(self.shadow, self.changes)
        (self.shadow.git_dir / "index.owed").write_text(f"{self.shadow.snapshot()} {self.now}")
        writer.recover(self.shadow)
        assert (self.shadow.snapshot(), "Put back: tests/t" in notices()) == (self.now, True)


def test_nothing_is_written_below_a_gitlink_of_the_first_release(repo, shadow):
    shell(repo, "git init -q sub; echo precious > sub/f")
    entry = shadow.entries(shadow.first_snapshot())["sub/f"]
    writer.write(shadow, [Change("sub", None, entry._replace(mode="160000")), Change("sub/f", entry, None)])
    assert repo.read("sub/f") == "precious\n"
