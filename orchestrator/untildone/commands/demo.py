"""`untildone demo`: the real loop on a small project, with a scripted agent and judge."""

import contextlib
import os
import shlex
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from untildone.commands.console import say
from untildone.commands.foreground import wrap_in_foreground
from untildone.demo import FILES, GOAL
from untildone.system import git
from untildone.system.process import own_module

_PYTHON = Path(sys.executable)
_INTRODUCTION = """\
This is the real loop, in a temporary folder. \
The agent and the judge are scripted: no model is called.
The project has a bug and a failing test. The scripted agent will
  1. claim success and change nothing,
  2. skip the failing test, so that the test run exits 0,
  3. fix the bug.
"""
_NEXT_STEP = """
Now in a repository of your own:
  untildone wrap --verify 'pytest -q' -- claude "fix the failing tests\""""


def run_demo(*, as_json: bool, quiet: bool) -> int:
    """Run the demo, and return the exit code."""
    if not quiet:
        say(_INTRODUCTION, sys.stderr)
    agent = own_module("untildone.demo.scripted_agent")
    options = {
        "goal": GOAL,
        "verify": shlex.join([_PYTHON.name, "-m", "unittest"]),
        "judge_cmd": shlex.join([_PYTHON.name, *own_module("untildone.demo.scripted_judge")[1:]]),
        "ask_before": (),
    }
    with tempfile.TemporaryDirectory(prefix="untildone-demo-") as scratch:
        folder = _create_project(Path(scratch).resolve() / "leap")
        with _own_environment(scratch):
            code = wrap_in_foreground(agent, options, cwd=folder, as_json=as_json, quiet=quiet)
    if code == 0 and not quiet:
        say(_NEXT_STEP, sys.stderr)
    return code


def _create_project(folder: Path) -> Path:
    folder.mkdir()
    # Without a repository of its own, one around the temporary folder would be the tree.
    git.call("init", "--quiet", cwd=folder, isolated=True)
    for name, content in FILES.items():
        (folder / name).write_text(content)
    return folder


@contextlib.contextmanager
def _own_environment(scratch: str) -> Iterator[None]:
    """Keep the state and settings in `scratch`, so that the user's are not read or written."""
    before = dict(os.environ)
    for name in before:
        if name.startswith("UNTILDONE_"):
            del os.environ[name]
    os.environ["UNTILDONE_STATE_DIR"] = f"{scratch}/state"
    os.environ["UNTILDONE_CONFIG_DIR"] = f"{scratch}/config"
    # So that the commands can name Python without its path.
    os.environ["PATH"] = f"{_PYTHON.parent}{os.pathsep}{before.get('PATH', os.defpath)}"
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)
