"""The files that commands write outside a turn: exports, reports, and what drafting undoes."""

import os
import subprocess

from tests.support.drafting import SIMPLE, drafter


def test_exports_are_not_written_through_a_link_and_one_warning_says_so(repo):
    elsewhere = repo.outside / "elsewhere"
    elsewhere.mkdir()
    (repo.path / ".until-done").symlink_to(elsewhere)
    ran = repo.wrap("touch ok")
    assert ran.ending == (0, "done", 1)
    (warning,) = [line for line in ran.err.splitlines() if "exports" in line]
    assert "is a link" in warning
    assert list(elsewhere.iterdir()) == []
    assert repo.run("report", "--format", "receipt").json["treeHash"]


def test_a_report_goes_through_a_link_and_keeps_the_files_mode(repo):
    repo.wrap("touch ok")
    target = repo.outside / "report.md"
    target.write_text("old")
    target.chmod(0o640)
    (repo.path / "link.md").symlink_to(target)
    assert repo.run("report", "--output", "link.md").code == 0
    assert (repo.path / "link.md").is_symlink()
    assert (target.read_text()[:6], target.stat().st_mode & 0o777) == ("# Done", 0o640)


def test_a_report_can_go_to_a_pipe(repo):
    repo.wrap("touch ok")
    pipe = repo.outside / "pipe"
    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        assert repo.run("report", "--output", str(pipe)).code == 0
        assert reader.read().startswith("# Done")
    assert pipe.is_fifo()


def test_what_drafting_undoes_is_named_with_a_command_that_restores_it(repo):
    before = repo.read("README.md")
    (repo.outside / "meddle").touch()
    ran = repo.run("draft", "add a greeting", "--quiet", *drafter(repo, {"contract": SIMPLE}))
    assert repo.read("README.md") == before
    command = ran.err.partition("brings it back: ")[2].splitlines()[0]
    subprocess.run(command, shell=True, check=True, cwd=repo.outside)
    assert repo.read("README.md") != before


def test_a_receipt_covers_the_files_of_a_submodule(repo):
    library = repo.outside / "library"
    repo.git("clone", "--quiet", str(repo.path), str(library))
    repo.git("-c", "protocol.file.allow=always", "submodule", "--quiet", "add", str(library), "library")
    repo.commit({"other": ""})
    assert repo.wrap("touch ok").code == 0
    assert repo.run("report", "--format", "receipt").json["untracked"] == {}
    assert repo.run("check", "--receipt", ".until-done/receipt.json").code == 0
    repo.write("library/README.md", "changed")
    assert repo.run("check", "--receipt", ".until-done/receipt.json").code == 1
