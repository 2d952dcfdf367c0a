"""Passes the user's commands to a run, from another terminal, whether it is live or not."""

import os
import time
from collections.abc import Sequence
from pathlib import Path

from untildone.core.decide import halt_ending
from untildone.core.events import Ended, Event, HaltAsked
from untildone.core.outcome import Outcome
from untildone.core.state import State
from untildone.errors import Busy, Invalid
from untildone.loop.recovery import recover_crashed_runs
from untildone.store import mailbox
from untildone.store.codec import decode, encode
from untildone.store.folders import Project, RunFolder
from untildone.store.locks import try_lock
from untildone.store.runs import Run, require_known_format
from untildone.system import git
from untildone.system.reaping import is_marked

PATIENCE_SECONDS = 60.0


def find_folder(name: str | None) -> tuple[Project, RunFolder]:
    """Find the run for one of the user's commands. Its own agent is refused."""
    project = Project.around(Path.cwd())
    if not project.runs():
        refuse_inside_any_run()  # an agent in a copy of the tree is better told why
    require_known_format(project)
    folder = project.find(name)
    if os.environ.get("UNTILDONE_RUN") == folder.id:
        raise _from_inside()
    return project, folder


def find_run(name: str | None) -> tuple[Project, Run]:
    """Find and open the run. Any process that it started is refused."""
    project, folder = find_folder(name)
    run = Run.open(folder)
    if is_marked(
        os.environ, run.state.lifecycle.supervisor
    ):  # a check or a judge is inside the run too
        raise _from_inside()
    return project, run


def split_off_run(words: Sequence[str]) -> tuple[str | None, str]:
    """Split `RUN VALUE` or `VALUE`."""
    return (None, words[0]) if len(words) == 1 else (words[0], " ".join(words[1:]))


def split_message(words: Sequence[str]) -> tuple[str | None, str]:
    """Split `RUN WORD...` or `WORD...`. The first word names a run only if there is such a run."""
    runs = Project.around(Path.cwd()).runs()
    if not any(words[0] in (run.lane, run.id, run.name) for run in runs):
        return None, " ".join(words)
    name, text = split_off_run(words)
    # With one lane its name is needless, so in `tell main is frozen` it is part of the message.
    if len(words) > 2 and all(run.lane == name for run in runs):
        return name, " ".join(words)
    return name, text


def refuse_inside_any_run() -> None:
    """Refuse a command that an agent is running."""
    if os.environ.get("UNTILDONE_RUN"):
        raise _from_inside()


def _from_inside() -> Invalid:
    return Invalid(
        "This command is the user's, and cannot act on a run from inside it.",
        "Use `untildone agent block`.",
    )


def steer(folder: RunFolder, event: Event) -> State:
    """Have the live supervisor record the event, or record it here if there is none."""
    posted = mailbox.post(folder.control, encode(event))
    deadline = time.monotonic() + PATIENCE_SECONDS
    while posted.exists():
        with try_lock(folder.lock, wait_seconds=0.1) as held:
            if held:
                run = Run.open(folder)
                with run.frozen_clock():
                    for _, message in mailbox.collect(folder.control):
                        run.record(decode(message))
        if time.monotonic() > deadline:
            raise Busy(
                f"The run {folder.name} does not answer.",
                "Your request waits for it. Is it suspended?",
            )
    return Run.open(folder).state


def halt(project: Project, folder: RunFolder, asked: HaltAsked) -> State:
    """Pause, stop or cancel a run. Except for a pause, wait until it has ended.

    A run that is not live gets the ending too, so that a scheduled start leaves it alone.
    """
    before = Run.open(folder).state
    if (
        before.lifecycle.ending
        and before.lifecycle.ending.outcome == Outcome.DONE
        and not folder.is_live()
    ):
        return before
    steer(folder, asked)
    deadline = time.monotonic() + PATIENCE_SECONDS
    while asked.how != "pause" and folder.is_live() and time.monotonic() < deadline:
        time.sleep(0.05)
    recover_crashed_runs(project)
    with try_lock(folder.lock, wait_seconds=0.1) as held:
        run = Run.open(folder)
        if held and run.state.steering.halt and (ending := halt_ending(run.state)):
            with run.frozen_clock():
                run.record(Ended(ending, run.state.trees.disk, git.head(project.root)))
    return run.state
