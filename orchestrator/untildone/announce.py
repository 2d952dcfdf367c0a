"""Telling those who were not watching how a command ended: the `--notify` command, and GitHub Actions."""

import contextlib
import hashlib
import os
import sys
import tempfile
from pathlib import Path

from untildone.commands.request import Request
from untildone.contract.load import load
from untildone.contract.model import Settings
from untildone.core.outcome import Outcome
from untildone.core.phrases import format_duration
from untildone.errors import Refusal
from untildone.store.folders import Project
from untildone.store.runs import Run
from untildone.system import git, process
from untildone.system.capture import Tail
from untildone.system.paths import write_atomically
from untildone.system.reaping import MARKER
from untildone.system.text import stable
from untildone.views.actions import step_outputs
from untildone.views.result import Result
from untildone.views.safe import line

NOTIFY_SECONDS = 30.0


def announce(
    result: Result, run: Run | None, settings: Settings | None, cwd: Path | None = None
) -> None:
    """Nothing that goes wrong here changes the outcome. `cwd` places an ending that has no run."""
    report_to_actions(result, run)
    if settings and settings.notify:
        try:
            folder = (
                Path(run.state.start.root, run.state.start.subdir) if run else cwd or Path.cwd()
            )
            _notify_once(settings.notify, result, folder, settings.lane)
        except (OSError, Refusal, KeyboardInterrupt) as error:
            _warn(f"the notifier did not finish: {error or 'interrupted'}")


def report_to_actions(result: Result, run: Run | None = None) -> None:
    if not os.environ.get(
        MARKER
    ):  # else we are an agent's or a check's command, and the step is not ours to report
        if outputs := os.environ.get("GITHUB_OUTPUT"):
            _append(outputs, step_outputs(result))
        if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
            from untildone.views.markdown import markdown

            _append(summary, markdown(result, run.folder if run else None) + "\n")


def notify_settings(request: Request) -> Settings:
    """Whom to tell of an ending that came before any run, even where the contract is what failed."""
    with contextlib.suppress(Refusal):
        return load(request.cwd, request.contract_file, request.options)[1]
    notify = request.options.get("notify")
    with contextlib.suppress(Refusal):  # the defaults alone
        notify = notify or load(request.cwd, None, {"verify": "true"})[1].notify
    return Settings(notify=notify if isinstance(notify, str) else None)


def _append(file: str, text: str) -> None:
    try:
        with open(file, "a", encoding="utf-8", errors="replace") as stream:
            stream.write(text)
    except OSError as error:
        _warn(f"cannot write to {file}: {error.strerror}")


def _notify_once(command: str, result: Result, cwd: Path, lane: str) -> None:
    """An ending counts as told only once the notifier has succeeded, so the next start makes up for a failure."""
    project = Project(git.tree_root(cwd))
    last = project.path / f"notified-{lane}"
    news = hashlib.sha256(ascii((command, _essence(result))).encode()).hexdigest().encode()
    with contextlib.suppress(OSError):
        if last.read_bytes() == news:
            return
    if _notify(command, result, cwd):
        with contextlib.suppress(
            OSError, Refusal
        ):  # the state folder may be the very thing that failed
            project.create()
            write_atomically(last, news)


def _essence(result: Result) -> object:
    """What makes an ending news. Reasons within a run hold times and request ids, which differ on every try."""
    if result.run is None:
        return result.outcome, stable(result.reason)
    if result.outcome == Outcome.AGENT_ERROR:  # each failed try may count as a turn
        return result.outcome, result.run, result.need
    return result.outcome, result.run, result.iterations


def _notify(command: str, result: Result, cwd: Path) -> bool:
    output = Tail(400)
    with tempfile.TemporaryDirectory(prefix="untildone-notify-") as scratch:
        message = Path(scratch, "result.json")
        message.write_text(result.to_json() + "\n", encoding="utf-8")
        notifier = process.Command(
            process.shell(command), cwd, Path(scratch, "log"), NOTIFY_SECONDS, stdin=message
        )
        ended = process.run(notifier, stdout=output.write)
    if not (ended.timed_out or ended.code):
        return True
    how = (
        f"was ended after {format_duration(NOTIFY_SECONDS)}"
        if ended.timed_out
        else f"exited {ended.code}"
    )
    _warn(f"the notifier {how}. {ended.start_error or output.value().decode(errors='replace')}")
    return False


def _warn(text: str) -> None:
    with contextlib.suppress(OSError, ValueError):
        print(f"untildone: warning: {line(text, 600)}", file=sys.stderr, flush=True)
