"""The scratch environment that every test runs in, and the choice of the quick tests."""

import contextlib
import os
import signal
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.repo import Repo
from tests.support.tools import CHECKOUT, OUTER_ENVIRONMENT
from untildone.errors import Refusal
from untildone.store.folders import RunFolder
from untildone.store.runs import Run

pytest_plugins = ["tests.support.forges"]

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("seeded")

# `--quick` runs SMOKE_TESTS, and each test under QUICK_PATHS that neither uses the `repo` fixture nor is marked slow.
SMOKE_TESTS = CHECKOUT / "tests/test_smoke.py"
QUICK_PATHS = [
    CHECKOUT / "tests" / name
    for name in (
        "core",
        "contract",
        "gate/guard",
        "agents/test_faults.py",
        "agents/test_placeholders.py",
        "agents/test_resets.py",
        "system/test_ask_before.py",
        "test_docs.py",
    )
]


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="run only the fast tests, which need no other tool")


def pytest_xdist_auto_num_workers(config):
    """Add two workers to the cores, since tests with real processes spend much of their time waiting."""
    return None if config.getoption("quick") else (os.cpu_count() or 1) + 2


def pytest_ignore_collect(collection_path, config):
    """Under `--quick`, do not even import the other test files."""
    is_wanted = collection_path.is_dir() or collection_path == SMOKE_TESTS or _is_under_quick_path(collection_path)
    if config.getoption("quick") and not is_wanted:
        return True
    return None  # False would overrule --ignore


def pytest_collection_modifyitems(config, items):
    if config.getoption("quick"):
        config.hook.pytest_deselected(items=[item for item in items if not _is_quick(item)])
        items[:] = filter(_is_quick, items)


def _is_quick(item):
    if item.path == SMOKE_TESTS:
        return True
    is_slow = "repo" in item.fixturenames or item.get_closest_marker("slow")
    return _is_under_quick_path(item.path) and not is_slow


def _is_under_quick_path(path):
    return any(path.is_relative_to(quick) for quick in QUICK_PATHS)


def pytest_configure():
    """Handle the signals that `&` and `nohup` ignore. The product would inherit "ignored", but not a handler."""
    for number in (signal.SIGINT, signal.SIGHUP, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.fixture(autouse=True)
def scratch_environment(tmp_path_factory, monkeypatch):
    """Hide the real home, its keys and its agent CLIs. Afterwards, check each run's state against a full replay."""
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
            folder = RunFolder(journal.parent)
            assert Run.open(folder).state == Run.open(folder, replay_all=True).state


@pytest.fixture
def repo(tmp_path):
    """A git repository with one commit, in which tests run the real command."""
    made = Repo(tmp_path.resolve() / "repo")
    made.git("init", "-q", "-b", "main")
    made.commit({"README.md": "A project.\n"})
    yield made
    made.end_processes()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Fail a skipped test in CI, where a missing tool must not go unnoticed."""
    report = yield
    if report.skipped and OUTER_ENVIRONMENT.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"In CI a skip is a failure: {report.longrepr}"
    return report
