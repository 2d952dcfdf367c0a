"""Announcing an ending to those who are not watching: `--notify`, and GitHub Actions."""

import contextlib
import hashlib
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from untildone.commands.console import say, warn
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
from untildone.views.reports.github_outputs import step_outputs
from untildone.views.result import Result

NOTIFY_SECONDS = 30.0


def announce(
    result: Result, run: Run | None, settings: Settings | None, cwd: Path | None = None
) -> None:
    """Announce an ending. A failure is a warning. `cwd` is the folder of an ending with no run."""
    report_to_actions(result, run)
    if not settings or not settings.notify:
        return
    try:
        if run:
            cwd = Path(run.state.start.root, run.state.start.subdir)
        _notify_once(settings.notify, result, cwd or Path.cwd(), settings.lane)
    except (OSError, Refusal, KeyboardInterrupt) as error:
        warn(f"the notifier did not finish: {str(error) or 'interrupted'}")


def report_to_actions(result: Result, run: Run | None = None) -> None:
    """Write the step's outputs and summary, if this is a step of GitHub Actions."""

    def summary() -> str:
        from untildone.views.reports.markdown import markdown_report

        return markdown_report(result, run.folder if run else None)

    write_step(step_outputs(result), summary)


def write_step(outputs: str, summary: Callable[[], str]) -> None:
    """Write outputs and a summary in Markdown, if this is a step of GitHub Actions."""
    if os.environ.get(MARKER):  # an agent or a check started us, so the step is not ours
        return
    if file := os.environ.get("GITHUB_OUTPUT"):
        _write(file, outputs)
    if file := os.environ.get("GITHUB_STEP_SUMMARY"):
        _write(file, summary() + "\n")


def annotate(result: Result, file: str | None) -> None:
    """Write the result's annotations to a file, to stdout for `-`, or nowhere for None."""
    if file is None:
        return
    from untildone.views.reports.github_annotations import annotations

    text = annotations(result)
    if file != "-":
        _write(file, text, "w")
    elif text:
        say(text.removesuffix("\n"))


def notify_settings(request: Request) -> Settings:
    """Return the settings for announcing an ending before any run, even of a broken contract."""
    with contextlib.suppress(Refusal):
        return load(request.cwd, request.contract_file, request.options)[1]
    notify = request.options.get("notify")
    with contextlib.suppress(Refusal):  # the defaults alone
        notify = notify or load(request.cwd, None, {"verify": "true"})[1].notify
    return Settings(notify=notify if isinstance(notify, str) else None)


def _write(file: str, text: str, mode: str = "a") -> None:
    try:
        with open(file, mode, encoding="utf-8", errors="replace") as stream:
            stream.write(text)
    except OSError as error:
        warn(f"cannot write to {file}: {error.strerror}")


def _notify_once(command: str, result: Result, cwd: Path, lane: str) -> None:
    """Run the notifier, unless it has already succeeded for the same ending."""
    project = Project(git.tree_root(cwd))
    record = project.path / f"notified-{lane}"
    digest = hashlib.sha256(ascii((command, _identity(result))).encode()).hexdigest().encode()
    with contextlib.suppress(OSError):
        if record.read_bytes() == digest:
            return
    if _notify(command, result, cwd):
        with contextlib.suppress(OSError, Refusal):  # the state folder may be what failed
            project.create()
            write_atomically(record, digest)


def _identity(result: Result) -> object:
    """Return what tells endings apart. A run's reasons do not: they hold times and request ids."""
    if result.run is None:
        return result.outcome, stable(result.reason)
    if result.outcome == Outcome.AGENT_ERROR:  # each failed try may count as a turn
        return result.outcome, result.run, result.need
    return result.outcome, result.run, result.iterations


def _notify(command: str, result: Result, cwd: Path) -> bool:
    """Run the notifier with the result on its stdin, and return whether it succeeded."""
    output = Tail(400)
    with tempfile.TemporaryDirectory(prefix="untildone-notify-") as scratch:
        message = Path(scratch, "result.json")
        message.write_text(result.to_json() + "\n", encoding="utf-8")
        notifier = process.Command(
            process.shell(command), cwd, Path(scratch, "log"), NOTIFY_SECONDS, stdin=message
        )
        ended = process.run(notifier, stdout=output.write)
    if ended.timed_out:
        problem = f"was ended after {format_duration(NOTIFY_SECONDS)}"
    elif ended.code:
        problem = f"exited {ended.code}"
    else:
        return True
    warn(f"the notifier {problem}. {ended.start_error or output.value().decode(errors='replace')}")
    return False
