"""The finding on a candidate whose gain only the judge or the user can accept."""

import re
from functools import cached_property

from untildone.core.gate_report import Finding
from untildone.core.policies.measure.events import Scored
from untildone.core.policies.measure.policy import measurements_of
from untildone.gate.guard import records
from untildone.gate.guard.comparison import TreeComparison
from untildone.gate.guard.finding_maker import PATHS_KEPT, FindingMaker
from untildone.gate.guard.source_edits import silencing
from untildone.gate.guard.wording import listed
from untildone.modes.measure import plausibility
from untildone.modes.mode import ModeContext
from untildone.system.secrets import redact


class Candidate:
    """The last turn's work, compared with the incumbent."""

    def __init__(self, session: ModeContext) -> None:
        self._session = session
        self._so_far = measurements_of(session.state)
        work = session.state.trees.work
        self._comparison = TreeComparison(session.workspace, self._so_far.incumbent, work)

    @cached_property
    def key(self) -> str:
        """What `approve` and `deny` answer. It is equal for the same content twice."""
        changes = self._comparison.changes.values()
        return f"proof-{records.digest('gain', [(each.path, each.after) for each in changes])}"

    def doubt(self, score: Scored) -> Finding | None:
        """Return the finding on a measured gain, if there is one."""
        if places := self._suppressions():
            return self._finding("suppression", f"the gain comes with new suppressions: {places}")
        assert score.metric is not None and score.baseline is not None
        contract, gauge = self._session.state.contract, self._so_far.gauge
        gain = plausibility.factor(score.metric, score.baseline, contract.direction or "lower")
        if gain < plausibility.SUSPECT_FACTOR:
            return None
        is_speed = plausibility.is_a_speed(gauge.name if gauge else "", score.unit)
        is_speed |= not self._so_far.steady
        reason = plausibility.reason_to_doubt(gain, is_speed, self._comparison.texts, self._measure)
        if reason is None:
            return None
        size = "down to zero" if score.metric == 0 else f"of {gain:,.0f} times"
        message = f"a gain {size} is too large to take on trust"
        return self._finding("implausible-gain", f"{message}: {reason}" if reason else message)

    @cached_property
    def _measure(self) -> list[str]:
        """The text of the measuring command, and of each file that it runs."""
        contract = self._session.state.contract
        scripts = map(self._comparison.read_from_disk, self._so_far.scripts)
        return [contract.measure or contract.measure_time or "", *scripts]

    def _suppressions(self) -> str:
        """Return the new suppressions on old code that a tool of the measure obeys."""
        allowed = self._session.workspace.globs(self._session.state.contract.allow_edit)
        found = [
            each.describe()
            for each in silencing.added(self._comparison.texts)
            if each.age == "old" and each.path not in allowed
            if any(re.search(each.suppression.tools, text) for text in self._measure)
        ]
        return listed(found) if found else ""

    def _finding(self, kind: str, message: str) -> Finding:
        paths = tuple(self._comparison.changes)[:PATHS_KEPT]
        diff = FindingMaker(self._session.context(), self._comparison).diff(paths)
        return Finding("judgeable", redact(message), paths, self.key, diff, kind=kind)
