"""Rendering the live model with rich. Only `Text` is built, so nothing is read as markup."""

import time
from collections.abc import Iterator, Sequence

from rich.console import Console, Group, RenderableType
from rich.text import Text

from untildone.contract.quantity import change, show
from untildone.core.criteria import criterion_statuses
from untildone.core.phrases import format_duration
from untildone.core.policies.measure.policy import measurements_of
from untildone.core.state import State
from untildone.core.workers import view
from untildone.views import sanitize
from untildone.views.budgets import BudgetUse, budget_uses
from untildone.views.evidence import EvidenceRow, finder_of, gate_rows
from untildone.views.measurements import metric_summary
from untildone.views.status.cache import SEPARATOR, countdown
from untildone.views.status.line import describe_halt, position, task_label
from untildone.views.terminal.live_model import LiveModel, ScrollbackLine
from untildone.views.terminal.style import colour_of
from untildone.views.turn_summary import STATUS_OF_ACTION

_MARKS = {"pass": "✓", "fail": "✗", "error": "!", "warning": "!", "pending": "○", "note": "·"}
_MARKS |= {"closed": "✓", "kept": "✓", "reverted": "↩", "unchanged": "·"}
_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_LEVELS = "▁▂▃▄▅▆▇█"
_ASCII = str.maketrans(f"✓✗↩○·━─…{_SPINNER}{_LEVELS}", "+x<o-=-~" + "|/-\\|/-\\|/" + "_.:-=+*#")
_STAGE_ACTIVITY = {"turn": "the agent is working", "gate": "running the checks"}
_LABEL_WIDTH = 9
_MOST_EVIDENCE_ROWS = 12


def scrollback(line: ScrollbackLine, console: Console) -> RenderableType:
    """Render a line above the dashboard. Its text wraps under its own beginning."""
    colour = colour_of(line.status)
    label = f" {sanitize.line(line.label)}".rstrip()
    head = Text.assemble((_MARKS[line.status], colour), (label, "bold"))
    text = Text(sanitize.line(line.text, 400), "" if line.label else colour)
    detail = Text(line.detail and SEPARATOR + line.detail, "dim")
    indent = len(head) + (2 if line.label else 1)
    if console.width < 2 * indent:
        return _encodable(Text.assemble(head, " ", text, detail), console)
    rows = text.wrap(console, console.width - indent)
    for row in rows:
        row.rstrip()
    if indent + len(rows[-1]) + len(detail) <= console.width:
        rows[-1].append(detail)
    else:
        rows.extend(Text(line.detail, "dim").wrap(console, console.width - indent))
    body = Text("\n" + " " * indent).join(rows)
    return _encodable(Text.assemble(head, " " * (indent - len(head)), body), console)


def dashboard(model: LiveModel, console: Console) -> RenderableType:
    """Render the rows that stay at the bottom of the terminal, to fit its size."""
    done, total = model.indexed or (0, 0)
    if done < total:
        indexing = BudgetUse("first checkpoint", f"{done:,}/{total:,} files", done / total)
        return _fitted(_bar(indexing, 20), console)
    state = model.state
    if state is None:
        return _fitted(Text(f"{_spinner()} taking a first checkpoint", "dim"), console)
    lower_rows = [
        *_failing_tests(model, console.width),
        *_metric(state),
        *_budgets(state, console.width),
        *_current_steps(model, state),
    ]
    room = min(console.height - len(lower_rows) - 4, _MOST_EVIDENCE_ROWS)
    goal = _row("Goal", Text(sanitize.line(state.contract.goal), "bold"))
    rows = [Text(), goal, *_evidence(state, room), *lower_rows]
    return Group(*(_fitted(row, console) for row in rows[: max(1, console.height - 1)]))


def _evidence(state: State, room: int) -> Iterator[Text]:
    """Yield the gate's rows. If they do not all fit, the failing ones come first."""
    gate, verdict = state.progress.gate, state.progress.verdict
    criteria = criterion_statuses(state.contract, gate, verdict)
    rows = gate_rows(criteria, gate.checks if gate else (), state.contract.verify_command, verdict)
    findings = gate.weighing("judgeable", "refused") if gate else ()
    rows += [
        EvidenceRow("warning", finder_of(finding), finding.message, "") for finding in findings
    ]
    shown = rows
    if len(rows) > room:
        worst_first = sorted(rows, key=lambda row: (row.status == "pass", row.status == "pending"))
        shown = worst_first[: max(0, room - 1)]
    for row in shown:
        text, evidence = row.brief
        mark = (_MARKS[row.status], colour_of(row.status))
        label = Text.assemble(mark, " ", sanitize.line(row.id, 12))
        detail = sanitize.line(evidence) if row.status in ("fail", "error") else ""
        yield _row(label, Text.assemble(sanitize.line(text), "  ", (detail, "dim")))
    if left_out := len(rows) - len(shown):
        passing = sum(row.status == "pass" for row in rows)
        yield _row("", Text(f"and {left_out} more; {passing} of {len(rows)} pass", "dim"))


def _failing_tests(model: LiveModel, width: int) -> Iterator[Text]:
    if counts := list(model.failing_tests)[-max(1, width - 40) :]:
        first = f", from {counts[0]:,}" if counts[0] != counts[-1] else ""
        line = Text(_sparkline(counts), "red" if counts[-1] else "green")
        yield _row("Tests", Text.assemble(line, f" {counts[-1]:,} failing", (first, "dim")))


def _sparkline(counts: Sequence[int]) -> str:
    most = max(*counts, 1)
    top_level = len(_LEVELS) - 1
    # Rounded up, so that only zero gets the lowest level.
    return "".join(_LEVELS[(number * top_level + most - 1) // most] for number in counts)


def _metric(state: State) -> Iterator[Text]:
    """Yield the best value so far, with a mark for each of the last attempts."""
    metric = metric_summary(state)
    if metric is None:
        return
    value = metric.baseline if metric.best is None else metric.best
    if value is None:
        return
    facts = []
    if metric.baseline is not None and metric.baseline != value:
        facts.append(f"{change(value, metric.baseline)} from {show(metric.baseline, metric.unit)}")
    if metric.target:
        facts.append(f"target {metric.target}")
    marks = Text()
    for attempt in measurements_of(state).attempts:
        if status := STATUS_OF_ACTION.get(attempt.action):
            marks.append(_MARKS[status], colour_of(status))
    best = Text(sanitize.line(f"{metric.name} {show(value, metric.unit)}"), "bold")
    details = Text(sanitize.line(", ".join(facts)), "dim")
    yield _row("Metric", Text("  ").join(filter(None, (best, details, marks))))


def _budgets(state: State, width: int) -> Iterator[Text]:
    """Yield the budgets' bars, as many to a row as fit."""
    bar_size = 4
    if width >= 50:
        bar_size = 20 if width >= 140 else 10
    label, row = "Budget", Text()
    for use in budget_uses(state, time.time()):
        cell = _bar(use, bar_size)
        if row and _LABEL_WIDTH + len(row) + len(cell) > width:
            yield _row(label, row)
            label, row = "", Text()
        row = Text.assemble(row, cell, "   ")
    yield _row(label, row)


def _bar(use: BudgetUse, size: int) -> Text:
    if use.share is None:
        return Text(f"{use.name} {use.used}")
    filled = round(min(use.share, 1) * size)
    colour = "yellow" if use.share >= 0.8 else "cyan"
    return Text.assemble(
        f"{use.name} ", ("━" * filled, colour), ("─" * (size - filled), "dim"), f" {use.used}"
    )


def _current_steps(model: LiveModel, state: State) -> Iterator[Text]:
    """Yield what the run and each worker are doing now."""
    if wait := state.budget.wait:
        yield _row("Waiting", Text(countdown(wait.until), "bold yellow"))
        yield _row("", Text(sanitize.line(wait.reason), "dim"))
        return
    if state.steering.halt:
        detail = (describe_halt(state.steering.halt), "yellow")
    else:
        detail = (sanitize.line(state.task.title) if state.task else "", "dim")
    yield _row("At", Text.assemble(position(state), "  ", detail))
    if not state.pool.workers or model.activity.get(""):
        yield _row("Now", _activity(model, "", state))
    for name in sorted(state.pool.workers, key=lambda name: (len(name), name)):
        worker = view(state, name)
        turn = f"turn {worker.last_turn.number}" if worker.last_turn else ""
        where = SEPARATOR.join(filter(None, (turn, task_label(worker))))
        yield _row(name, Text.assemble(where and f"{where}  ", _activity(model, name, worker)))


def _activity(model: LiveModel, worker: str, state: State) -> Text:
    activity = model.activity.get(worker) or _STAGE_ACTIVITY.get(state.progress.stage, "deciding")
    started = model.step_started.get(worker, state.budget.now)
    elapsed = format_duration(int(time.time() - started))
    return Text.assemble((_spinner(), "cyan"), " ", (elapsed, "dim"), " ", sanitize.line(activity))


def _spinner() -> str:
    return _SPINNER[int(time.monotonic() * 5) % len(_SPINNER)]


def _row(label: str | Text, content: Text) -> Text:
    head = Text(label, "dim") if isinstance(label, str) else label
    return Text.assemble(head, " " * max(1, _LABEL_WIDTH - len(head)), content)


def _fitted(text: Text, console: Console) -> Text:
    text.rstrip()
    text.truncate(console.width, overflow="ellipsis")
    return _encodable(text, console)


def _encodable(text: Text, console: Console) -> Text:
    if console.options.ascii_only:
        text.plain = text.plain.translate(_ASCII)
    return text
