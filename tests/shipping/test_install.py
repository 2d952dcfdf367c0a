"""install.sh, update.sh and the wheel, for real, in a scratch HOME."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.installing import copy_of_checkout, index_settings
from tests.support.repo import wait_until, wrap_arguments
from tests.support.tools import CHECKOUT, need
from untildone import __version__

VERSION_FILE = "orchestrator/untildone/__init__.py"
PYTHON = str(Path(sys.executable).resolve())


def run(*argv, cwd=None, **env):
    env = {**os.environ, **index_settings(), "PATH": "/usr/bin:/bin", **env}
    return subprocess.run(argv, cwd=cwd or Path.home(), env=env, capture_output=True, text=True)


def only(folder, *programs, **scripts):
    """A PATH with nothing else on it."""
    for name in programs:
        (folder / name).symlink_to(shutil.which(name))
    for name, script in scripts.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    return str(folder)


@pytest.mark.parametrize(
    ("programs", "scripts", "message"),
    [
        (["bash"], {}, "git is not installed"),
        (["bash", "git"], {}, "Python 3.11 or newer, and python3 was not found"),
        (["bash", "git"], {"python3": '[ "$1" = --version ] && echo Python 3.9.6'}, "python3 is Python 3.9.6"),
    ],
)
def test_what_is_missing_is_named(tmp_path, programs, scripts, message):
    ran = run(CHECKOUT / "install.sh", PATH=only(tmp_path, "dirname", "cat", *programs, **scripts))
    assert ran.returncode == 1
    assert message in ran.stderr
    assert not (Path.home() / ".local").exists()


def test_an_unknown_option_is_refused():
    ran = run(CHECKOUT / "install.sh", "--with", "sudo")
    assert ran.returncode == 2
    assert "usage:" in ran.stderr


def test_a_file_in_the_way_is_kept(tmp_path):
    (tmp_path / "untildone").write_text("mine")
    ran = run(CHECKOUT / "install.sh", "--with", "venv", PYTHON=PYTHON, XDG_BIN_HOME=str(tmp_path))
    assert (ran.returncode, (tmp_path / "untildone").read_text()) == (1, "mine")


@pytest.mark.slow
@pytest.mark.timeout(1800)
@pytest.mark.parametrize("installer", ["uv", "pipx", "venv"])
def test_install_then_updates_that_fail_and_one_that_works(tmp_path, repo, installer):
    upstream, clone = copy_of_checkout(tmp_path / "upstream"), tmp_path / "my clone"
    upstream.git("clone", "-q", ".", clone)
    if installer != "venv":
        (repo.outside / installer).symlink_to(need(f"installers/bin/{installer}"))
    for tool in (
        "agents/bin/node",
        "agents/bin/npm",
        "sandbox-runtime/bin/socat",
        "sandbox-runtime/bin/rg",
        "bubblewrap/bin/bwrap",
    ):
        (repo.outside / Path(tool).name).symlink_to(need(tool))
    env = {"PATH": f"{repo.outside}:/usr/bin:/bin", "PYTHON": PYTHON}
    untildone = Path.home() / ".local/bin/untildone"
    chosen = (
        ["--with", installer] if shutil.which("uv", path="/usr/bin") or shutil.which("pipx", path="/usr/bin") else []
    )

    ran = run(clone / "install.sh", "--demo", *chosen, **env)
    assert ran.returncode == 0, ran
    assert f"with {installer}" in ran.stdout and "DONE" in ran.stdout
    assert f"{untildone.parent} is not on your PATH" in ran.stdout
    assert run(untildone.resolve().with_name("python"), "-c", "import anthropic, openai").returncode == 0
    run(untildone, "judge", "none")
    ran = run(untildone, "wrap", "--isolate", "--verify", "test -f ok", "--", "touch", "ok", cwd=repo.path, **env)
    assert ran.returncode == 0, ran

    source = upstream.read(VERSION_FILE).replace(__version__, "99.0")
    project = upstream.read("pyproject.toml")
    for broken in ({"pyproject.toml": "not TOML"}, {"pyproject.toml": project, VERSION_FILE: source + "1 / 0\n"}):
        upstream.commit(broken)
        ran = run(clone / "update.sh", **env)
        assert ran.returncode == 1 and "still in place" in ran.stderr, ran
        assert run(untildone, "--version").stdout == f"untildone {__version__}\n"

    upstream.commit({VERSION_FILE: source})
    assert run(clone / "update.sh", **env).returncode == 0
    shutil.rmtree(clone)
    assert run(untildone, "--version").stdout == "untildone 99.0\n"
    assert run(untildone, "judge").stdout == "none\n"
    assert "done" in run(untildone, "status", cwd=repo.path).stdout.lower()


def install_as_the_first_release_did(source, installer, env):
    """Straight into uv's tool folder, or into one fixed venv."""
    if installer == "uv":
        run("uv", "tool", "install", "--python", PYTHON, source, **env).check_returncode()
        return
    venv, link = Path.home() / ".local/share/untildone/venv", Path.home() / ".local/bin/untildone"
    run("uv", "venv", "--python", PYTHON, venv, **env).check_returncode()
    run("uv", "pip", "install", "--python", venv, source, **env).check_returncode()
    link.parent.mkdir(exist_ok=True)
    link.symlink_to(venv / "bin/untildone")


@pytest.mark.slow
@pytest.mark.timeout(1800)
@pytest.mark.parametrize("first", ["install.sh", "uv", "venv"])
def test_a_live_run_keeps_its_version_and_a_hook_follows_the_update(tmp_path, repo, first):
    source, untildone = copy_of_checkout(tmp_path / "source"), Path.home() / ".local/bin/untildone"
    (repo.outside / "uv").symlink_to(need("installers/bin/uv"))
    env = {"PATH": f"{repo.outside}:/usr/bin:/bin", "PYTHON": PYTHON}
    if first == "install.sh":
        run(source.path / "install.sh", **env).check_returncode()
    else:
        install_as_the_first_release_did(source.path, first, env)
    old = untildone.resolve().parents[1]
    run(untildone, "hook", "install", "claude", "--verify", "true", "--judge", "none", cwd=repo.path).check_returncode()
    (settings,) = repo.path.glob(".claude/settings*.json")
    hook = json.loads(settings.read_text())["hooks"]["Stop"][0]["hooks"][0]["command"]
    version_of_hook = hook.partition(" hook ")[0] + " --version"

    out = repo.outside
    script = f"touch {out}/in; until [ -e {out}/go ]; do sleep .1; done; untildone --version > ok"
    live = subprocess.Popen([untildone, *wrap_arguments(script)], cwd=repo.path, stdout=subprocess.DEVNULL)
    try:
        wait_until((out / "in").exists)
        source.commit({VERSION_FILE: source.read(VERSION_FILE).replace(__version__, "99.0")})
        ran = run(source.path / "install.sh", **env)
    finally:
        (out / "go").touch()
        live.wait()
    assert (ran.returncode, "is in use" in ran.stdout) == (0, True), ran
    assert (live.returncode, repo.read("ok")) == (0, f"untildone {__version__}\n")
    assert run(untildone, "--version").stdout == "untildone 99.0\n"

    assert "is in use" not in run(source.path / "install.sh", **env).stdout
    assert run("sh", "-c", version_of_hook).stdout == "untildone 99.0\n"
    assert (old / "lib").exists() == (first == "uv")  # uv's own folder is not ours to delete
    assert len(list(Path.home().glob(".local/share/untildone/versions/*/venvs/untildone/lib"))) == 1


def test_an_update_that_cannot_be_pulled_installs_nothing(tmp_path):
    upstream, clone = copy_of_checkout(tmp_path / "upstream"), tmp_path / "clone"
    upstream.git("clone", "-q", ".", clone)
    upstream.commit({"README.md": "theirs"})
    (clone / "README.md").write_text("mine")
    ran = run(clone / "update.sh")
    assert (ran.returncode, (clone / "README.md").read_text()) == (1, "mine")
    assert "could not update" in ran.stderr and "Installing" not in ran.stdout


@pytest.mark.slow
def test_the_wheel_holds_everything_and_runs_elsewhere(tmp_path, repo):
    uv, source, venv = need("installers/bin/uv"), copy_of_checkout(tmp_path / "source"), tmp_path / "venv"
    run(uv, "build", "--python", PYTHON, "--out-dir", tmp_path / "dist", cwd=source.path).check_returncode()  # by sdist
    run(uv, "venv", "--python", PYTHON, venv).check_returncode()
    run(uv, "pip", "install", "--python", venv, *tmp_path.glob("dist/*.whl")).check_returncode()
    (package,) = venv.glob("lib/*/site-packages/untildone")
    for name in source.git("ls-files", "prompts", "contracts", "orchestrator").splitlines():
        assert (package / name.removeprefix("orchestrator/untildone/")).is_file(), name
    shutil.rmtree(source.path)

    repo.write("untildone/__init__.py", "raise SystemExit('the folder of the same name ran')")
    ran = run(venv / "bin/untildone", *wrap_arguments("touch ok"), cwd=repo.path)
    assert ran.returncode == 0, ran
    assert run(venv / "bin/untildone", "demo").returncode == 0
