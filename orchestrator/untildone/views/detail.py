"""`status --detail`: the closing report as it would read now, after the goal, the budgets and the last turns."""

import time
from typing import TextIO

from untildone.store.runs import Run
from untildone.views import safe
from untildone.views.budgets import budgets
from untildone.views.closing import closing_report
from untildone.views.glance import Glance
from untildone.views.headline import place
from untildone.views.result import Snapshot

_TURNS_SHOWN = 5


def status_in_detail(run: Run, snapshot: Snapshot, stream: TextIO) -> str:
    state, is_running = run.state, snapshot.state == "running"
    used = budgets(state, time.time() if is_running else state.budget.now)
    glance = Glance.load(run.folder) if is_running else None
    facts = [
        ("Goal", state.contract.goal),
        ("At", place(state)),
        ("Task", state.task.title if state.task else ""),
        *((worker or "Now", text) for worker, text in (glance.activity if glance else {}).items()),
        ("Budget", ", ".join(f"{budget.name} {budget.used}" for budget in used)),
        *((f"Turn {turn.number}", turn.result) for turn in state.progress.history[-_TURNS_SHOWN:]),
        *(("Note", note.text) for note in state.memory.notes[-_TURNS_SHOWN:]),
    ]
    lines = [f"{label + ':':8} {safe.line(text, 400)}" for label, text in facts if text]
    return "\n".join([*lines, "", closing_report(snapshot, stream)])
