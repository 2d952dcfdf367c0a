"""What `status --detail` shows."""

import time
from typing import TextIO

from untildone.store.runs import Run
from untildone.views import sanitize
from untildone.views.budgets import budget_uses
from untildone.views.result import RunSummary
from untildone.views.status.cache import CachedStatus
from untildone.views.status.line import position
from untildone.views.terminal.final_report import final_report

_TURNS_SHOWN = 5


def status_in_detail(run: Run, summary: RunSummary, stream: TextIO) -> str:
    """Return the goal, the budgets and the last turns, then the final report as it is now."""
    state = run.state
    is_running = summary.state == "running"
    facts = [
        ("Goal", state.contract.goal),
        ("At", position(state)),
        ("Task", state.task.title if state.task else ""),
    ]
    cached = CachedStatus.load(run.folder) if is_running else None
    if cached:
        facts += [(worker or "Now", text) for worker, text in cached.activity.items()]
    uses = budget_uses(state, time.time() if is_running else state.budget.now)
    facts.append(("Budget", ", ".join(f"{use.name} {use.used}" for use in uses)))
    for turn in state.progress.history[-_TURNS_SHOWN:]:
        facts.append((f"Turn {turn.number}", turn.result))
    facts += [("Note", note.text) for note in state.memory.notes[-_TURNS_SHOWN:]]
    lines = [f"{label + ':':8} {sanitize.line(text, 400)}" for label, text in facts if text]
    return "\n".join([*lines, "", final_report(summary, stream)])
