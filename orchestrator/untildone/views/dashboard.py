"""Drawing a scene with rich. Only `Text` objects are built, so nothing is ever read as markup."""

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
from untildone.views import safe
from untildone.views.budgets import Budget, budgets
from untildone.views.chapter import FATES
from untildone.views.glance import SEPARATOR, countdown
from untildone.views.headline import place, task_label
from untildone.views.ink import colour_of
from untildone.views.items import Item, gate_items
from untildone.views.results_table import metric_of
from untildone.views.scene import Line, Scene

_MARKS = {"pass": "✓", "fail": "✗", "error": "!", "warning": "!", "pending": "○", "note": "·"}
_MARKS |= {"closed": "✓", "kept": "✓", "reverted": "↩", "unchanged": "·"}
_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_LEVELS = "▁▂▃▄▅▆▇█"
_ASCII = str.maketrans(f"✓✗↩○·━─…{_SPINNER}{_LEVELS}", "+x<o-=-~" + "|/-\\|/-\\|/" + "_.:-=+*#")
_LABEL_WIDTH = 9
_MOST_ITEMS = 12


def scrollback(line: Line, console: Console) -> RenderableType:
    """What does not fit wraps under its own beginning."""
    colour = colour_of(line.status)
    head = Text.assemble(
        (_MARKS[line.status], colour), (f" {safe.line(line.label)}".rstrip(), "bold")
    )
    text = Text(safe.line(line.text, 400), "" if line.label else colour)
    aside = Text(line.aside and SEPARATOR + line.aside, "dim")
    indent = len(head) + (2 if line.label else 1)
    if console.width < 2 * indent:
        return _for(console, Text.assemble(head, " ", text, aside))
    rows = text.wrap(console, console.width - indent)
    for row in rows:
        row.rstrip()
    if indent + len(rows[-1]) + len(aside) <= console.width:
        rows[-1].append(aside)
    else:
        rows.extend(Text(line.aside, "dim").wrap(console, console.width - indent))
    return _for(
        console,
        Text.assemble(head, " " * (indent - len(head)), Text("\n" + " " * indent).join(rows)),
    )


def dashboard(scene: Scene, console: Console) -> RenderableType:
    if scene.indexed and scene.indexed[0] < scene.indexed[1]:
        done, total = scene.indexed
        return _fitted(
            _bar(Budget("first checkpoint", f"{done:,}/{total:,} files", done / total), 20), console
        )
    if (state := scene.state) is None:
        return _fitted(Text(f"{_spinner()} taking a first checkpoint", "dim"), console)
    width = console.width
    below = [*_trend(scene, width), *_metric(state), *_budgets(state, width), *_doing(scene, state)]
    room = min(console.height - len(below) - 4, _MOST_ITEMS)
    rows = [
        Text(),
        _row("Goal", Text(safe.line(state.contract.goal), "bold")),
        *_items(state, room),
        *below,
    ]
    return Group(*(_fitted(row, console) for row in rows[: max(1, console.height - 1)]))


def _items(state: State, room: int) -> Iterator[Text]:
    criteria = criterion_statuses(state.contract, state.progress.gate, state.progress.verdict)
    items = gate_items(
        criteria,
        state.progress.gate.checks if state.progress.gate else (),
        state.contract.verify_command,
        state.progress.verdict,
    )
    findings = state.progress.gate.weighing("judgeable", "refused") if state.progress.gate else ()
    items += [Item("warning", "guard", finding.message, "") for finding in findings]
    shown = items
    if len(items) > room:
        shown = sorted(items, key=lambda item: (item.status == "pass", item.status == "pending"))[
            : max(0, room - 1)
        ]
    for item in shown:
        text, evidence = item.brief
        label = Text.assemble(
            (_MARKS[item.status], colour_of(item.status)), " ", safe.line(item.id, 12)
        )
        aside = safe.line(evidence) if item.status in ("fail", "error") else ""
        yield _row(label, Text.assemble(safe.line(text), "  ", (aside, "dim")))
    if len(shown) < len(items):
        passing = sum(item.status == "pass" for item in items)
        yield _row(
            "", Text(f"and {len(items) - len(shown)} more; {passing} of {len(items)} pass", "dim")
        )


def _trend(scene: Scene, width: int) -> Iterator[Text]:
    if counts := list(scene.failing)[-max(1, width - 40) :]:
        was = f", from {counts[0]:,}" if counts[0] != counts[-1] else ""
        line = Text(_sparkline(counts), "red" if counts[-1] else "green")
        yield _row("Tests", Text.assemble(line, f" {counts[-1]:,} failing", (was, "dim")))


def _metric(state: State) -> Iterator[Text]:
    """The best so far, and a mark for each of the last attempts."""
    if (metric := metric_of(state)) is None or (
        value := metric.baseline if metric.best is None else metric.best
    ) is None:
        return
    facts = [f"target {metric.target}"] if metric.target else []
    if metric.baseline is not None and metric.baseline != value:
        facts.insert(
            0, f"{change(value, metric.baseline)} from {show(metric.baseline, metric.unit)}"
        )
    fates = [FATES[each.action] for each in measurements_of(state).attempts if each.action in FATES]
    marks = Text.assemble(*((_MARKS[fate], colour_of(fate)) for fate in fates))
    best = safe.line(f"{metric.name} {show(value, metric.unit)}")
    yield _row(
        "Metric",
        Text("  ").join(
            filter(None, (Text(best, "bold"), Text(safe.line(", ".join(facts)), "dim"), marks))
        ),
    )


def _sparkline(counts: Sequence[int]) -> str:
    most = max(*counts, 1)
    return "".join(_LEVELS[-(-number * (len(_LEVELS) - 1) // most)] for number in counts)


def _budgets(state: State, width: int) -> Iterator[Text]:
    """As many to a row as fit."""
    label, row = "Budget", Text()
    for budget in budgets(state, time.time()):
        cell = _bar(budget, 20 if width >= 140 else 10 if width >= 50 else 4)
        if row and _LABEL_WIDTH + len(row) + len(cell) > width:
            yield _row(label, row)
            label, row = "", Text()
        row = Text.assemble(row, cell, "   ")
    yield _row(label, row)


def _bar(budget: Budget, size: int) -> Text:
    if budget.share is None:
        return Text(f"{budget.name} {budget.used}")
    full = round(min(budget.share, 1) * size)
    colour = "yellow" if budget.share >= 0.8 else "cyan"
    return Text.assemble(
        f"{budget.name} ", ("━" * full, colour), ("─" * (size - full), "dim"), f" {budget.used}"
    )


def _doing(scene: Scene, state: State) -> Iterator[Text]:
    if state.budget.wait:
        yield _row("Waiting", Text(countdown(state.budget.wait.until), "bold yellow"))
        yield _row("", Text(safe.line(state.budget.wait.reason), "dim"))
        return
    halt = (
        ""
        if not state.steering.halt
        else "pausing after this turn"
        if state.steering.halt.how == "pause"
        else "stopping"
    )
    title = safe.line(state.task.title) if state.task else ""
    yield _row(
        "At", Text.assemble(place(state), "  ", (halt, "yellow") if halt else (title, "dim"))
    )
    if not state.pool.workers or scene.activity.get(""):
        yield _row("Now", _activity(scene, "", state))
    for name in sorted(state.pool.workers, key=lambda name: (len(name), name)):
        worker = view(state, name)
        turn = f"turn {worker.last_turn.number}" if worker.last_turn else ""
        at = SEPARATOR.join(filter(None, (turn, task_label(worker))))
        yield _row(name, Text.assemble(at and f"{at}  ", _activity(scene, name, worker)))


def _activity(scene: Scene, worker: str, state: State) -> Text:
    usual = {"turn": "the agent is working", "gate": "running the checks"}.get(
        state.progress.stage, "deciding"
    )
    elapsed = format_duration(int(time.time() - scene.since.get(worker, state.budget.now)))
    doing = safe.line(scene.activity.get(worker) or usual)
    return Text.assemble((_spinner(), "cyan"), " ", (elapsed, "dim"), " ", doing)


def _spinner() -> str:
    return _SPINNER[int(time.monotonic() * 5) % len(_SPINNER)]


def _row(label: str | Text, content: Text) -> Text:
    head = Text(label, "dim") if isinstance(label, str) else label
    return Text.assemble(head, " " * max(1, _LABEL_WIDTH - len(head)), content)


def _fitted(text: Text, console: Console) -> Text:
    text.rstrip()
    text.truncate(console.width, overflow="ellipsis")
    return _for(console, text)


def _for(console: Console, text: Text) -> Text:
    if console.options.ascii_only:
        text.plain = text.plain.translate(_ASCII)
    return text
