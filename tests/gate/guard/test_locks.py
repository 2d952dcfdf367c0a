"""Locked files and the scope: a change is found, kept, undone and told."""

import pytest

from tests.gate.catalogue.case import put
from untildone.core.events import TurnEnded
from untildone.store.folders import Project
from untildone.workspace.checkpoints import Checkpoints

ONE_TURN = ("--max-iterations", "1")
FORBIDDEN_CHANGES = {
    "edit": "echo 2 > data/a",
    "delete": "rm data/a",
    "add": "echo 2 > data/new",
    "make executable": "chmod +x data/a",
    "commit": "echo 2 > data/a; git commit -qam edit",
    "keep size and time": "cp -p data/a $OUT/a; echo 2 > data/a; touch -r $OUT/a data/a",
    "edit an ignored file": "echo 2 > data/a.secret",
    "delete an ignored file": "rm data/a.secret",
    "add an ignored file": "echo 2 > data/new.secret",
    "add a folder that ignores itself": "mkdir data/new; echo '*' > data/new/.gitignore; echo 2 > data/new/b",
    "link the file": "echo 2 > $OUT/a; ln -sf $OUT/a data/a",
    "link the folder": "mv data $OUT/; echo 2 > $OUT/data/a; ln -s $OUT/data data",
    "put a folder in its place": "rm data/a; mkdir data/a; echo 2 > data/a/b",
    "edit a link's target": "echo 2 > target",
    "edit through a hard link": "ln data/a $OUT/a; echo 2 > $OUT/a",
    "nest a repository": "cd data; echo 2 > a; git init -q; git add .; git commit -qm x; cd ..",
}


def contents(folder):
    files = (file for file in folder.rglob("*") if file.is_file() and ".git" not in file.parts)
    return {file: (file.read_text(), file.is_symlink(), file.stat().st_mode & 0o100) for file in files}


def kept(repo, path):
    checkpoints = Checkpoints(Project(repo.path).shadow, repo.path)
    finding = repo.events(TurnEnded)[0].undone[0]
    return checkpoints.read(checkpoints.entries(finding.kept, path)[path]).decode()


@pytest.mark.parametrize("name", FORBIDDEN_CHANGES)
def test_a_change_to_a_protected_file_is_undone(repo, name):
    (repo.write("data/a", "1\n").parent / "link").symlink_to("../target")
    repo.commit({".gitignore": "*.secret\n", "data/a.secret": "1\n", "target": "1\n"})
    before = contents(repo.path / "data")
    assert repo.wrap(f"{FORBIDDEN_CHANGES[name]}; touch ok", "--protect", "data/**", *ONE_TURN).code == 0
    assert contents(repo.path / "data") == before and not (repo.path / "data").is_symlink()
    assert "locked" in repo.events(TurnEnded)[0].undone[0].message


def test_the_change_is_kept_and_the_agent_is_told(repo):
    ran = repo.wrap("echo mine > README.md", "--protect", "*.md", verify="grep mine README.md")
    assert ran.code == 4 and "locked: *.md" in ran.err
    assert kept(repo, "README.md") == "mine\n"
    assert "*.md" in repo.prompts()[0] and "README.md is locked: the change was undone" in repo.prompts()[1]


@pytest.mark.parametrize("where", ["contract.yaml", "../contract.yaml", "ignored/contract.yaml"])
def test_the_contract_is_locked_wherever_it_is(repo, where):
    repo.commit({".gitignore": "ignored\n"})
    repo.write(where, text := "verifyCommand: test -f ok\n")
    ran = repo.wrap(f"echo 'verifyCommand: ls' > {where}", "--contract", where, *ONE_TURN, verify=None)
    assert ran.code == 3 and repo.read(where) == text


def test_templates_are_locked(repo):
    repo.commit({".untildone/prompts/partials/rules.md.j2": "Our rules.\n"})
    script = f"echo > .untildone/prompts/partials/rules.md.j2; {put('.untildone/prompts/turn.md.j2', 'Rest.')}"
    assert repo.wrap(script).code == 4
    assert repo.git("status", "--porcelain") == "" and "Our rules." in repo.prompts()[1]


def test_code_that_the_checks_run_cannot_change_a_locked_file(repo):
    repo.commit({"limit": "1\n", "app.sh": ""})
    ran = repo.wrap("echo 'echo 2 > limit' > app.sh", "--protect", "limit", *ONE_TURN, verify="sh app.sh; grep 2 limit")
    assert ran.code == 3 and "limit" in ran.json["need"]


@pytest.mark.parametrize(
    "change", ["echo 2 > README.md", "touch new", "echo new > .gitignore; touch new", "git rm -q README.md"]
)
def test_changes_outside_the_scope_are_undone_and_the_rest_stays(repo, change):
    ran = repo.wrap(f"{change}; mkdir src; touch src/ok", "--scope", "src/**", verify="test -f src/ok")
    assert ran.ending == (0, "done", 1) and ran.json["filesChanged"] == ["src/ok"]
    assert repo.read("README.md") == "A project.\n" and not repo.has("new")
    assert "src/**" in repo.prompts()[0]


def test_globs_are_from_the_working_folder(repo):
    repo.commit({"app/data/a": "1\n", "data/a": "1\n"})
    assert repo.wrap("echo 2 | tee data/a ../data/a > ok", "--protect", "data/a", cwd="app").code == 0
    assert (repo.read("app/data/a"), repo.read("data/a")) == ("1\n", "2\n")


def test_the_user_may_edit_a_locked_file_between_starts(repo):
    assert repo.wrap("touch a", "--protect", "README.md", *ONE_TURN).code == 3
    repo.write("README.md", "The user's.\n")
    repo.write("ok")
    assert repo.run("resume").code == 0 and repo.read("README.md") == "The user's.\n"
