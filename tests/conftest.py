import contextlib
import os
import signal
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.repo import Repo
from tests.support.tools import OUTER_ENVIRONMENT
from untildone.errors import Refusal
from untildone.store.folders import RunFolder
from untildone.store.runs import Run

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("seeded")


def pytest_configure():
    """Under `&` or `nohup` these are ignored, and the product would inherit that. A handler is not inherited."""
    for number in (signal.SIGINT, signal.SIGHUP, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.fixture(autouse=True)
def scratch_environment(tmp_path_factory, monkeypatch):
    """No test sees the real home, its keys or its agent CLIs. Afterwards, each run's state must equal a replay."""
    scratch = tmp_path_factory.mktemp("env")
    for name in list(os.environ):
        if not name.startswith("PYTEST_"):
            monkeypatch.delenv(name)
    for name in ("home", "tmp"):
        (scratch / name).mkdir()
    (scratch / "home/.gitconfig").write_text("[user]\nname = Test\nemail = test@example.com\n")
    environment = {
        "HOME": scratch / "home",
        "TMPDIR": scratch / "tmp",
        "UNTILDONE_STATE_DIR": scratch / "state",
        "PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin:/usr/sbin:/sbin",
        "LANG": "C.UTF-8",
        "TERM": "dumb",
    }
    for name, value in environment.items():
        monkeypatch.setenv(name, str(value))
    yield scratch
    for journal in scratch.glob("state/trees/*/lanes/*/*/journal.jsonl"):
        with contextlib.suppress(Refusal):  # some tests damage a journal on purpose
            assert (
                Run.open(RunFolder(journal.parent)).state == Run.open(RunFolder(journal.parent), replay_all=True).state
            )


@pytest.fixture
def repo(tmp_path):
    made = Repo(tmp_path.resolve() / "repo")
    made.git("init", "-q", "-b", "main")
    made.commit({"README.md": "A project.\n"})
    yield made
    made.end_processes()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and OUTER_ENVIRONMENT.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"In CI a skip is a failure: {report.longrepr}"
    return report
