"""The report as one HTML file. It has no script and loads nothing, and its own policy forbids both."""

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
from untildone.views import charts, items, safe
from untildone.views.chapter import FATES, Chapter, judge_said
from untildone.views.charts import Chart, Sample, chart
from untildone.views.diffs import diff_excerpt, work_span
from untildone.views.ink import colour_of
from untildone.views.patch import kind_of
from untildone.views.result import Snapshot
from untildone.views.results_table import comparison
from untildone.views.timeline import in_order

TURNS_PER_GROUP = 50
DETAILED_TURNS = 2000  # earlier ones keep their row alone
_FULL_TURNS = 30
_FULL_CHARACTERS = 40_000  # of one prompt, diff or output
_SHARED_CHARACTERS = (
    3_000_000  # of all the other turns' prompts, and as much for diffs and for outputs
)
_WHOLE_DIFF_CHARACTERS = 400_000
_MOST_FINDINGS = 100
_MOST_RESULTS = 50


class Entry(NamedTuple):
    """A turn on the page."""

    anchor: str
    chapter: Chapter
    limit: int  # characters for each of its texts; 0 for no detail


def html(run: Run, snapshot: Snapshot) -> str:
    folder, entries = run.folder, _entries(in_order(run.folder))
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("page")),
        autoescape=True,
        finalize=_cleaned,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "colour": colour_of,
        "stretches": _stretches,
        "line": safe.line,
        "time": _time,
    }
    environment.filters |= {"evidence": evidence_of, "said": judge_said, "tally": _tally}
    environment.filters["clip"] = lambda text, limit: clip(safe.clean(text), limit)
    page = environment.get_template("report.html.j2").render(
        version=__version__,
        result=snapshot,
        state=run.state,
        items=items,
        listed=listed,
        findings=_findings(snapshot, entries),
        frame=charts,
        charts=list(filter(None, (_metric_chart(snapshot, entries), *_charts(entries)))),
        measurements=comparison(snapshot.results, snapshot.metric, _MOST_RESULTS),
        groups=_groups(entries),
        whole_diff=diff_excerpt(folder, *work_span(run.state), _WHOLE_DIFF_CHARACTERS),
        diff_of=lambda entry: diff_excerpt(
            folder, entry.chapter.before, entry.chapter.after, entry.limit
        ),
        prompt_of=lambda entry: _prompt(folder, entry),
    )
    return safe.inert_markup(page) + "\n"


def _entries(chapters: Sequence[Chapter]) -> list[Entry]:
    """The page's size is bounded: the more turns, the less of each older one."""
    share = min(_FULL_CHARACTERS, _SHARED_CHARACTERS // min(len(chapters) or 1, DETAILED_TURNS))
    entries = []
    for index, chapter in enumerate(chapters):
        age = len(chapters) - index
        limit = _FULL_CHARACTERS if age <= _FULL_TURNS else share if age <= DETAILED_TURNS else 0
        entries.append(Entry(f"row-{index}", chapter, limit))
    return entries


def _groups(entries: list[Entry]) -> list[list[Entry]]:
    """The baseline comes on top of the first group's turns, so that the groups begin at round numbers."""
    starts = [0, *range(TURNS_PER_GROUP + 1, len(entries), TURNS_PER_GROUP), len(entries)]
    return [entries[start:end] for start, end in itertools.pairwise(starts) if start < end]


def _tally(group: Sequence[Entry]) -> str:
    """`47 reverted, 3 kept`."""
    statuses = Counter(entry.chapter.status for entry in group if entry.chapter.call)
    return ", ".join(f"{number} {status}" for status, number in statuses.most_common())


def _findings(snapshot: Snapshot, entries: Sequence[Entry]) -> list[Finding]:
    """Those on the tree as it is, and what any turn had undone."""
    undone = (
        finding
        for entry in entries
        if entry.chapter.ended
        for finding in entry.chapter.ended.undone
    )
    return list(
        {
            each.message: each
            for each in (*items.open_findings(snapshot), *undone, *snapshot.undone)
        }.values()
    )[:_MOST_FINDINGS]


def _metric_chart(snapshot: Snapshot, entries: Sequence[Entry]) -> Chart | None:
    if (metric := snapshot.metric) is None:
        return None
    anchors = {
        chapter.score.turn: anchor for anchor, chapter, _ in reversed(entries) if chapter.score
    }
    samples = [
        Sample(each.turn, each.metric, anchors.get(each.turn, "turns"), FATES.get(each.action, ""))
        for each in snapshot.results
        if each.metric is not None
    ]
    title = (metric.name or "Metric") + (
        f" ({metric.direction} is better)" if metric.direction else ""
    )
    return chart(title, samples, lambda value: show(value, metric.unit), from_zero=False)


def _charts(entries: Sequence[Entry]) -> Iterator[Chart | None]:
    failing, cost, total = [], [], 0.0
    for anchor, chapter, _ in entries:
        if chapter.gate and (tests := chapter.gate.tests):
            failing.append(Sample(chapter.number, tests.failed, anchor))
        total += chapter.usage.cost or 0
        cost.append(Sample(chapter.number, total, anchor))
    yield chart("Failing tests", failing, "{:,.0f}".format)
    yield chart("Cost so far (estimated)", cost if total else [], money)


def _prompt(folder: RunFolder, entry: Entry) -> str:
    file = folder.call_dir(entry.chapter.call) / "prompt.md"
    return excerpt(file, entry.limit) if file.is_file() else ""


def _stretches(diff: str) -> Iterator[tuple[str, str]]:
    """Neighbouring lines of one kind share an element, which keeps the page light."""
    for kind, lines in itertools.groupby(safe.clean(diff).split("\n"), kind_of):
        yield kind, "\n".join(lines) + "\n"


def _time(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S %Z", time.localtime(moment))


def _cleaned(value: object) -> object:
    """Every value passes here on its way into the page, before it is escaped."""
    return safe.clean(value) if isinstance(value, str) and not isinstance(value, Markup) else value
