"""The report as one HTML file. It has no script and loads nothing; its policy forbids both."""

import itertools
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import jinja2
from markupsafe import Markup

from untildone import __version__
from untildone.contract.quantity import show
from untildone.core.criteria import evidence_of
from untildone.core.gate_report import Finding
from untildone.core.phrases import listed, money
from untildone.store.folders import RunFolder
from untildone.store.runs import Run
from untildone.system.capture import excerpt
from untildone.system.text import clip
from untildone.views import evidence, proof_text, sanitize
from untildone.views.measurements import measurement_table
from untildone.views.reports import charts
from untildone.views.reports.charts import Chart, ChartPoint, chart
from untildone.views.reports.embedded_images import EmbeddedImages
from untildone.views.result import RunSummary
from untildone.views.terminal.diff import line_kind
from untildone.views.terminal.style import colour_of
from untildone.views.timeline import turns_by_start
from untildone.views.trials import trials_of
from untildone.views.turn_summary import STATUS_OF_ACTION, TurnSummary, describe_verdict
from untildone.views.work_spans import work_span
from untildone.workspace.diffs import diff_excerpt

_TURNS_PER_GROUP = 50
_DETAILED_TURNS = 2000  # earlier ones have only their row
_FULL_TURNS = 30
_FULL_CHARACTERS = 40_000  # of one prompt, diff or output
_SHARED_CHARACTERS = 3_000_000  # for all other turns' prompts, and as much for diffs and outputs
_WHOLE_DIFF_CHARACTERS = 400_000
_MOST_FINDINGS = 100
_MOST_MEASUREMENTS = 50


class PageTurn(NamedTuple):
    """A turn on the page."""

    anchor: str
    turn: TurnSummary
    limit: int  # characters for each of its texts; 0 for no detail


def html_report(run: Run, summary: RunSummary) -> str:
    """Return the HTML document."""
    folder = run.folder
    entries = _page_turns(turns_by_start(folder))
    all_charts = (_metric_chart(summary, entries), _tests_chart(entries), _cost_chart(entries))
    template = _environment().get_template("report.html.j2")
    page = template.render(
        version=__version__,
        result=summary,
        state=run.state,
        shared=evidence,
        proof_text=proof_text,
        listed=listed,
        findings=_findings(summary, entries),
        frame=charts,
        charts=list(filter(None, all_charts)),
        measurements=measurement_table(summary.results, summary.metric, _MOST_MEASUREMENTS),
        groups=_groups(entries),
        whole_diff=diff_excerpt(folder, *work_span(run.state), _WHOLE_DIFF_CHARACTERS),
        diff_of=lambda entry: _diff(folder, entry),
        images=EmbeddedImages(folder.path),
        trials_of=trials_of,
        prompt_of=lambda entry: _prompt(folder, entry),
    )
    return sanitize.escape_ci_in_markup(page) + "\n"


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("page")),
        autoescape=True,
        finalize=_sanitized,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "clip": lambda text, limit: clip(sanitize.clean(text), limit),
        "colour": colour_of,
        "diff_blocks": _diff_blocks,
        "evidence": evidence_of,
        "line": sanitize.line,
        "status_counts": _status_counts,
        "time": _time,
        "verdict": describe_verdict,
    }
    return environment


def _page_turns(turns: Sequence[TurnSummary]) -> list[PageTurn]:
    """Share out the page's bounded size: the more turns, the less of each older one."""
    share = _SHARED_CHARACTERS // min(len(turns) or 1, _DETAILED_TURNS)
    entries = []
    for index, turn in enumerate(turns):
        age = len(turns) - index
        if age <= _FULL_TURNS:
            limit = _FULL_CHARACTERS
        elif age <= _DETAILED_TURNS:
            limit = min(_FULL_CHARACTERS, share)
        else:
            limit = 0
        entries.append(PageTurn(f"row-{index}", turn, limit))
    return entries


def _groups(entries: list[PageTurn]) -> list[list[PageTurn]]:
    """Split the turns into groups. The first also has the baseline, to keep the numbers round."""
    starts = [0, *range(_TURNS_PER_GROUP + 1, len(entries), _TURNS_PER_GROUP), len(entries)]
    return [entries[start:end] for start, end in itertools.pairwise(starts) if start < end]


def _status_counts(group: Sequence[PageTurn]) -> str:
    """Return for example `47 reverted, 3 kept`."""
    statuses = Counter(entry.turn.status for entry in group if entry.turn.call)
    return ", ".join(f"{number} {status}" for status, number in statuses.most_common())


def _findings(summary: RunSummary, entries: Sequence[PageTurn]) -> list[Finding]:
    """Return the findings on the tree as it is, and what was undone after any turn."""
    findings = evidence.open_findings(summary)
    for entry in entries:
        if entry.turn.ended:
            findings += entry.turn.ended.undone
    findings += summary.undone
    by_message = {finding.message: finding for finding in findings}
    return list(by_message.values())[:_MOST_FINDINGS]


def _metric_chart(summary: RunSummary, entries: Sequence[PageTurn]) -> Chart | None:
    metric = summary.metric
    if metric is None:
        return None
    anchors = {turn.score.turn: anchor for anchor, turn, _ in reversed(entries) if turn.score}
    points = []
    for row in summary.results:
        if row.metric is not None:
            kind = STATUS_OF_ACTION.get(row.action, "")
            points.append(ChartPoint(row.turn, row.metric, anchors.get(row.turn, "turns"), kind))
    title = metric.name or "Metric"
    if metric.direction:
        title += f" ({metric.direction} is better)"
    return chart(title, points, lambda value: show(value, metric.unit), from_zero=False)


def _tests_chart(entries: Sequence[PageTurn]) -> Chart | None:
    points = [
        ChartPoint(turn.number, turn.gate.tests.failed, anchor)
        for anchor, turn, _ in entries
        if turn.gate and turn.gate.tests
    ]
    return chart("Failing tests", points, "{:,.0f}".format)


def _cost_chart(entries: Sequence[PageTurn]) -> Chart | None:
    points = []
    total = 0.0
    for anchor, turn, _ in entries:
        total += turn.usage.cost or 0
        points.append(ChartPoint(turn.number, total, anchor))
    return chart("Cost so far (estimated)", points, money) if total else None


def _diff(folder: RunFolder, entry: PageTurn) -> str:
    return diff_excerpt(folder, entry.turn.before, entry.turn.after, entry.limit)


def _prompt(folder: RunFolder, entry: PageTurn) -> str:
    file = folder.call_dir(entry.turn.call) / "prompt.md"
    return excerpt(file, entry.limit) if file.is_file() else ""


def _diff_blocks(diff: str) -> Iterator[tuple[str, str]]:
    """Join neighbouring lines of one kind, so that the page has fewer elements."""
    for kind, lines in itertools.groupby(sanitize.clean(diff).split("\n"), line_kind):
        yield kind, "\n".join(lines) + "\n"


def _time(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S %Z", time.localtime(moment))


def _sanitized(value: object) -> object:
    """Clean a value on its way into the page, before Jinja escapes it."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return sanitize.clean(value)
    return value
