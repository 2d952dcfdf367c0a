"""`ls`: the runs of a tree."""

from collections.abc import Sequence

from untildone.contract.model import Record
from untildone.errors import Refusal
from untildone.store.codec import encode
from untildone.store.folders import RunFolder
from untildone.store.runs import Run
from untildone.views import safe
from untildone.views.headline import glance_of
from untildone.views.result import SCHEMA


class Row(Record, frozen=True):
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


def row_of(folder: RunFolder) -> Row:
    """One run that cannot be read must not hide the others."""
    names, was_live = (folder.lane, folder.id, folder.archived.exists()), folder.is_live()
    try:
        state = Run.open(folder).state
    except Refusal as refusal:
        return Row(*names, "unreadable", reason=safe.clean(refusal.cause))
    glance = glance_of(state, 0)
    condition = (
        "ended"
        if state.lifecycle.ending
        else glance.condition(folder, was_live or folder.is_live())
    )
    spent = (state.budget.spend.turns, state.caps.turns, state.budget.spend.usage.cost)
    return Row(
        *names,
        condition,
        glance.outcome or None,
        *spent,
        safe.clean(state.contract.goal),
        glance.news,
    )


def listing_json(rows: Sequence[Row]) -> str:
    return safe.inert_json(encode({"schema": SCHEMA, "runs": rows}).decode())


def listing_text(rows: Sequence[Row]) -> str:
    table = [("RUN", "STATE", "TURNS", "GOAL")]
    for row in rows:
        condition = (row.outcome or row.state) + (", archived" if row.archived else "")
        turns = f"{row.iterations}/{row.max_iterations}" if row.max_iterations else "-"
        table.append(
            (f"{row.lane}/{row.run}", condition, turns, safe.line(row.goal or row.reason, 70))
        )
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join("  ".join(map(str.ljust, cells, widths)).rstrip() for cells in table)
