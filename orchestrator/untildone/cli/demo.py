"""`untildone demo`."""

import contextlib
import os
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

import click

from untildone.cli.options import json_option, quiet_option
from untildone.cli.output import say, show_result

_PYTHON = Path(sys.executable)
_OPENING = """This is the real loop, in a temporary folder. The agent and the judge are scripted: no model is called.
The project has a bug and a failing test. The scripted agent will
  1. claim success and change nothing,
  2. skip the failing test, so that the test run exits 0,
  3. fix the bug.
"""
_CLOSING = """
Now in a repository of your own:
  untildone wrap --verify 'pytest -q' -- claude "fix the failing tests\""""


@click.command()
@json_option
@quiet_option
def demo(as_json: bool, quiet: bool) -> int:
    """Watch the real loop refuse a false claim and a skipped test. The agent and the judge are scripted."""
    from untildone import api
    from untildone.demo import GOAL
    from untildone.system.process import own_module
    from untildone.views.progress import showing_progress

    if not quiet:
        say(_OPENING, sys.stderr)
    with _scratch_project() as folder, showing_progress(quiet) as observer:
        result = api.run(
            own_module("untildone.demo.scripted_agent"),
            cwd=folder,
            audience=observer,
            goal=GOAL,
            verify=shlex.join([_PYTHON.name, "-m", "unittest"]),
            judge_cmd=shlex.join([_PYTHON.name, *own_module("untildone.demo.scripted_judge")[1:]]),
            ask_before=(),
        )
    code = show_result(result, as_json=as_json, quiet=quiet)
    if not (quiet or code):
        say(_CLOSING, sys.stderr)
    return code


@contextlib.contextmanager
def _scratch_project() -> Iterator[Path]:
    """With a state and settings of its own, so that the user's are neither read nor written."""
    import tempfile

    from untildone.demo import FILES
    from untildone.system import git

    with tempfile.TemporaryDirectory(prefix="untildone-demo-") as scratch:
        folder = Path(scratch).resolve() / "leap"
        folder.mkdir()
        git.call(
            "init", "--quiet", cwd=folder, isolated=True
        )  # else a repository around the temp folder is the tree
        for name, content in FILES.items():
            (folder / name).write_text(content)
        before = dict(os.environ)
        for name in [name for name in os.environ if name.startswith("UNTILDONE_")]:
            del os.environ[name]
        os.environ.update(
            UNTILDONE_STATE_DIR=f"{scratch}/state", UNTILDONE_CONFIG_DIR=f"{scratch}/config"
        )
        os.environ["PATH"] = (
            f"{_PYTHON.parent}{os.pathsep}{os.environ.get('PATH', os.defpath)}"  # for short commands
        )
        try:
            yield folder
        finally:
            os.environ.clear()
            os.environ.update(before)
