"""A disposable copy works as the tree does, and nothing done in it reaches the tree."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from untildone.store.folders import Project
from untildone.workspace import disposable
from untildone.workspace.disposable import disposable_copy, remove_leftovers
from untildone.workspace.relocation import Relocation
from untildone.workspace.workspace import Workspace


def copying(repo):
    project = Project(repo.path)
    project.create()
    source = Workspace.in_place(project, "")
    source.checkpoints.prepare()
    source.checkpoints.first_snapshot()
    return disposable_copy(source, (), lambda: None)


def run(copy, script):
    env = {**os.environ, **copy.workspace.env}
    done = subprocess.run(["bash", "-ec", script], cwd=copy.workspace.cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def contents(root, with_git=True):
    paths = (path for path in root.rglob("*") if with_git or ".git" not in path.parts)
    return {
        path.relative_to(root): os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()
        for path in paths
    }


def times_in(root):
    return {path: path.lstat().st_ctime_ns for path in root.rglob("*")}


@pytest.mark.parametrize(
    ("text", "moved"),
    [
        ("#!/home/app/.venv/bin/python", "#!/copy/.venv/bin/python"),
        ("/home/app:/home/app/bin", "/copy:/copy/bin"),
        ("cc -I/home/app/include '/home/app'", "cc -I/copy/include '/copy'"),
        ("file:///home/app sqlite:////home/app/db", "file:///copy sqlite:////copy/db"),
        ("/home/app2 /home/app.old /home/app-x /mnt/home/app ~/home/app $X/home/app", None),
        ("http://localhost/home/app", None),
    ],
)
def test_which_text_names_the_tree(text, moved):
    assert Relocation([Path("/home/app")], Path("/copy")).in_text(text) == (moved or text)


def test_a_virtual_environment_runs_the_copys_code(repo, monkeypatch):
    repo.commit({"src/calc/__init__.py": "WHOSE = 'the tree'\n"})
    venv = repo.path / "venv"  # which no rule ignores
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    [packages] = venv.glob("lib/python*/site-packages")
    (packages / "__editable__.calc.pth").write_text(f"{repo.path}/src\n")
    script = "import calc, sys; print(calc.WHOSE); open(sys.prefix + '/installed', 'w')"
    repo.write("venv/bin/calc", f"#!{venv}/bin/python -I\n{script}\n", executable=True)
    (repo.outside / "link").symlink_to(repo.path)
    monkeypatch.setenv("PATH", f"{repo.outside}/link/venv/bin:{os.environ['PATH']}")
    monkeypatch.setenv("VIRTUAL_ENV", str(venv))
    before = contents(repo.path)
    with copying(repo) as copy:
        edit = """echo "WHOSE = 'the copy'" > src/calc/__init__.py"""
        assert run(copy, f"{edit}; calc; . venv/bin/activate; calc") == "the copy\nthe copy"
        run(copy, 'rm -r "$VIRTUAL_ENV"')
    assert contents(repo.path) == before


def test_no_link_and_no_repository_leads_back(repo):
    repo.commit({".gitignore": "node_modules\nworktree\n", "packages/a/index.js": "a", "path": str(repo.path)})
    repo.write("node_modules/left-pad/index.js", "pad")
    (repo.outside / "tool").write_text("outside")
    links = {"relative": "../packages/a", "absolute": repo.path / "packages/a", "up": "../.."}
    links |= {"round": f"../../{repo.path.name}/packages/a", "out": f"../../{repo.outside.name}/tool", "loop": "loop"}
    for name, target in links.items():
        (repo.path / "node_modules" / name).symlink_to(target)
    os.mkfifo(repo.path / "node_modules/pipe")
    repo.git("worktree", "add", "-q", "worktree")
    before, times = contents(repo.path), times_in(repo.path)
    with copying(repo) as copy:
        assert run(copy, "cat node_modules/out path; git status --porcelain") == f"outside{repo.path}"
        writes = "for each in relative absolute round left-pad; do echo x >> node_modules/$each/index.js; done"
        assert run(copy, f"{writes}; test ! -e node_modules/up; cat packages/a/index.js") == "ax\nx\nx"
        run(copy, "git commit -qam x; git tag t; git gc -q; cd worktree; git commit -q --allow-empty -m y")
    assert (contents(repo.path), times_in(repo.path)) == (before, times)
    assert not copy.folder.exists()


def test_a_reset_undoes_whatever_was_done(repo):
    repo.commit({"a/same": "a", "b/same": "b", "file": "1", "gone": "", "tool": "#!/bin/sh\n", "kept": ""})
    (repo.outside / "precious").write_text("outside")
    with copying(repo) as copy:
        root = copy.workspace.root
        run(copy, "cp -p file was; printf 2 > file; touch -r was file; rm gone; chmod -x tool; mkdir -m 500 new")
        run(copy, f"mv a c; mv b a; ln -s {repo.outside} b; git commit -qam changed")
        copy.reset()
        assert contents(root, with_git=False) == contents(repo.path, with_git=False)
        assert run(copy, "./tool; git log --oneline") == repo.git("log", "--oneline").strip()
    assert os.listdir(repo.outside) == ["precious"]


def test_the_largest_ignored_paths_are_left_out(repo, monkeypatch):
    repo.commit({".gitignore": "data\ndeps\n", "tracked": "x" * 5000})
    repo.write("data/big", "x" * 2000)
    repo.write("deps/small", "x" * 500)
    monkeypatch.setattr(disposable, "MOST_IGNORED_BYTES", 1000)
    with copying(repo) as copy:
        assert (copy.too_large, run(copy, "ls").split()) == (["data"], ["README.md", "deps", "tracked"])


def test_only_a_copy_that_nobody_holds_is_a_leftover(repo, monkeypatch):
    monkeypatch.setenv("UNTILDONE_STATE_DIR", str(repo.path / "state"))
    with copying(repo) as copy:
        (copy.folder.parent / "disposable-old/tree").mkdir(parents=True)
        remove_leftovers(Project(repo.path))
        assert list(copy.folder.parent.iterdir()) == [copy.folder]
        assert run(copy, "ls") == "README.md"


def test_an_install_in_the_copy_shares_no_file_with_the_users(repo, monkeypatch):
    if not (uv := shutil.which("uv")):
        pytest.skip("uv is not installed")
    repo.commit({".gitignore": "deps\n"})
    wheel = repo.outside / "dep-1-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("dep.py", "")
        archive.writestr("dep-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: dep\nVersion: 1\n")
        archive.writestr("dep-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr("dep-1.dist-info/RECORD", "")
    monkeypatch.setenv("UV_LINK_MODE", "hardlink")  # the default on Linux
    install = f"{uv} pip install -q --offline --python {sys.executable} --target deps {wheel}"
    assert repo.shell(install).returncode == 0
    with copying(repo) as copy:
        run(copy, f"rm -r deps; {install}; echo changed >> deps/dep.py")
    assert repo.read("deps/dep.py") == ""


def test_pnpm_is_told_to_copy_only_where_it_has_installed(repo):
    repo.commit({".gitignore": "node_modules\n", "web/package.json": "{}"})
    for method in ("", "clone-or-copy"):
        with copying(repo) as copy:
            assert run(copy, "echo $npm_config_package_import_method") == method
        repo.write("web/node_modules/.pnpm/lock.yaml")
