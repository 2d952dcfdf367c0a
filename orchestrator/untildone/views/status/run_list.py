"""What `ls` shows: the runs of a tree."""

from collections.abc import Sequence

from untildone.contract.model import Record
from untildone.errors import Refusal
from untildone.store.folders import RunFolder
from untildone.store.runs import Run
from untildone.views import sanitize
from untildone.views.result import SCHEMA, to_json
from untildone.views.status.line import status_of


class ListedRun(Record, frozen=True):
    """One row of `ls`."""

    lane: str
    run: str
    archived: bool
    state: str  # running, waiting, crashed, ended or unreadable
    outcome: str | None = None
    iterations: int = 0
    max_iterations: int = 0
    cost_usd: float | None = None
    goal: str = ""
    reason: str = ""


def listed_run(folder: RunFolder) -> ListedRun:
    """Return a run's row. An unreadable run gets one too, so that it does not hide the others."""
    archived = folder.archived.exists()
    was_live = folder.is_live()
    try:
        state = Run.open(folder).state
    except Refusal as refusal:
        reason = sanitize.clean(refusal.cause)
        return ListedRun(folder.lane, folder.id, archived, "unreadable", reason=reason)
    status = status_of(state, journal_size=0)
    is_live = was_live or folder.is_live()
    return ListedRun(
        lane=folder.lane,
        run=folder.id,
        archived=archived,
        state="ended" if state.lifecycle.ending else status.condition(folder, is_live),
        outcome=status.outcome or None,
        iterations=state.budget.spend.turns,
        max_iterations=state.caps.turns,
        cost_usd=state.budget.spend.usage.cost,
        goal=sanitize.clean(state.contract.goal),
        reason=status.news,
    )


def run_list_json(rows: Sequence[ListedRun]) -> str:
    """Return the rows as one JSON object."""
    return to_json({"schema": SCHEMA, "runs": rows})


def run_list_text(rows: Sequence[ListedRun]) -> str:
    """Return the rows as an aligned table."""
    table = [("RUN", "STATE", "TURNS", "GOAL")]
    for row in rows:
        condition = (row.outcome or row.state) + (", archived" if row.archived else "")
        turns = f"{row.iterations}/{row.max_iterations}" if row.max_iterations else "-"
        goal = sanitize.line(row.goal or row.reason, 70)
        table.append((f"{row.lane}/{row.run}", condition, turns, goal))
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join("  ".join(map(str.ljust, cells, widths)).rstrip() for cells in table)
