"""The command: survey the labelled issues, do what is owed, and print a row for each."""

import sys
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from untildone.commands.console import say
from untildone.commands.issue.connection import open_connection
from untildone.commands.queue import actions
from untildone.commands.queue.scheduler import Scheduler
from untildone.commands.queue.survey import survey
from untildone.contract.keys import convert
from untildone.contract.model import Settings
from untildone.core.outcome import Outcome
from untildone.errors import Invalid
from untildone.forge.connect import issue_number
from untildone.loop.signals import Signals
from untildone.views import queue as view
from untildone.views.terminal.event_lines import timestamped

# Options of `wrap` that name one job, and why a pass has no use for each.
_NOT_FOR_A_PASS = {
    "branch": "Each issue has its own branch",
    "lane": "Each issue has its own lane",
    "goal": "Each issue is its own goal",
    "commit": "The work goes into pull requests",
}
_printing = threading.Lock()


class _Signals(Signals):
    """Also sets an event, which ends a wait for the forge's rate limit."""

    def __init__(self) -> None:
        super().__init__()
        self.has_come = threading.Event()

    def _handle(self, number: int, frame: object) -> None:
        super()._handle(number, frame)
        self.has_come.set()


def run_queue(
    agent: Sequence[str],
    label: str,
    options: Mapping[str, Any],
    *,
    only_lists: bool,
    as_json: bool,
    quiet: bool,
) -> int:
    """Make one pass, or only list what it would take up, and return the exit code."""
    refuse_misuse(label, options)
    keys = dict(options)
    jobs = convert({"jobs": keys.pop("jobs", 1)})["jobs"]
    assert isinstance(jobs, int)
    named = keys.pop("issue", None)
    signals = _Signals()
    with (
        actions.reporting_refusal(),
        open_connection(agent, Path.cwd(), keys, signals.has_come) as connection,
    ):
        _refuse_keys_of_one_job(connection.settings)
        only = None if named is None else issue_number(named, connection.repository)
        entries = list(survey(connection, label, only))
        if only_lists:
            owing = [each.row() for each in entries if each.decision.action != "nothing"]
            others = [each.row() for each in entries if each.decision.action == "nothing"]
            actions.report_list(owing, others, label)
            say(view.list_json(owing, others) if as_json else view.list_text(owing, others, label))
            return 0
        with signals.handled():
            show = (lambda _: None) if quiet else _show
            rows = Scheduler(connection, label, jobs, signals, show).run(entries)
    code = view.exit_code(rows)
    if signals.received:
        code = Outcome.INTERRUPTED.exit_code + signals.received
    actions.report_pass(rows, label, code)
    if as_json:
        say(view.pass_json(rows, code))
    elif code or not quiet:
        say(view.pass_text(rows, label, sys.stdout))
    return code


def refuse_misuse(label: str, options: Mapping[str, Any]) -> None:
    """Refuse an empty label, and the options that name one job."""
    if not label.strip():
        raise Invalid("--label is empty.", "Name the label that hands an issue over.")
    for name, why in _NOT_FOR_A_PASS.items():
        if name in options:
            raise Invalid(f"--{name} does not go with `queue`.", f"{why}: leave it out.")


def _refuse_keys_of_one_job(settings: Settings) -> None:
    for name in ("branch", "lane"):
        if getattr(settings, name) != getattr(Settings(), name):
            cause = f"The contract or your configuration sets `{name}`."
            raise Invalid(cause, f"{_NOT_FOR_A_PASS[name]}: remove that key.")


def _show(text: str) -> None:
    with _printing:
        say(timestamped(text), sys.stderr)
