"""`untildone watch`: a run's live view, from another process."""

import signal
import sys
from pathlib import Path

from untildone.commands.console import say
from untildone.commands.status import status_line
from untildone.core.events import Notice, Relayed
from untildone.store.folders import Project, RunFolder
from untildone.store.replay import follow, open_at_start
from untildone.views.result import summarize
from untildone.views.status.cache import CachedStatus
from untildone.views.terminal.display import open_display
from untildone.views.terminal.final_report import final_report
from untildone.views.terminal.live_model import LiveModel

_EARLIER_LINES_SHOWN = 10


def watch_run(name: str | None) -> int:
    """Follow a run until its supervisor exits, print its final report, and return the exit code."""
    folder = Project.around(Path.cwd()).find(name)
    try:
        if folder.is_live():
            _follow(folder)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    _, summary = summarize(folder)
    say(final_report(summary, sys.stdout))
    return 0


def _follow(folder: RunFolder) -> None:
    run = open_at_start(folder)
    model = LiveModel()
    model.observe(run.state.start, run.state)
    for event in run.catch_up():
        model.observe(event, run.state)
        while len(model.unprinted) > _EARLIER_LINES_SHOWN:
            model.unprinted.popleft()
    with open_display(model, sys.stderr) as display:

        def show_activity() -> None:  # which is in the status cache, and not in the journal
            if status := CachedStatus.load(folder):
                for worker, text in status.activity.items():
                    display.observe(Relayed(worker, Notice(text, "activity")), run.state)

        greeting = Notice(f"watching {status_line(folder)} (Ctrl-C leaves it running)")
        display.observe(greeting, run.state)
        for event in follow(run, show_activity):
            display.observe(event, run.state)
