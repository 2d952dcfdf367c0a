"""Making a finding: its key, its diff, and the user's answer to it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from msgspec.structs import replace

from untildone.core.gate_report import Finding
from untildone.gate.context import GateContext
from untildone.gate.guard import records, unapproved_edits
from untildone.gate.guard.comparison import TreeComparison
from untildone.system.capture import excerpt
from untildone.system.paths import private_dir
from untildone.system.secrets import redact

DIFF_BYTES = 12_000
PATHS_KEPT = 200


def note(kind: str, message: str, paths: Sequence[str] = ()) -> Finding:
    """Return a finding that is only reported."""
    return Finding("note", redact(message), tuple(paths[:PATHS_KEPT]), kind=kind)


@dataclass
class FindingMaker:
    """Makes the findings that fail one run of the gate until someone accepts them."""

    context: GateContext
    comparison: TreeComparison

    def blocking(
        self,
        kind: str,
        weight: Literal["judgeable", "refused"],
        message: str,
        paths: Sequence[str],
        subject: str = "",
    ) -> Finding:
        """Return a finding about edits to guarded files. `subject`, if given, identifies it."""
        if subject:
            key = self.key(subject, [])
        else:
            key = self.key(sorted(paths), [self.comparison.changes.get(path) for path in paths])
        if key not in self.context.approved:
            unapproved_edits.note_finding(self.context, key, self.comparison, paths)
        kept = tuple(paths[:PATHS_KEPT])
        finding = Finding(weight, redact(message), kept, key, self.diff(kept), kind=kind)
        return self.answered(finding)

    def key(self, identity: object, content: object) -> str:
        """Return a key that is equal for the same finding twice.

        An approval covers only the content that the user saw, so other content gets a new key.
        """
        key = f"proof-{records.digest(identity)}"  # journals hold these keys
        digest = records.digest(content)
        shown = records.of_run(self.context, key)
        if key not in self.context.approved:
            records.save(shown, digest)
        elif records.load(shown, str) not in (digest, None):
            return f"{key}-{digest}"
        return key

    def answered(self, finding: Finding) -> Finding:
        """Apply the user's `approve` or `deny`, if there was one."""
        if finding.key in self.context.approved:
            message = f"approved by the user: {finding.message}"
            return replace(finding, weight="note", message=message)
        if finding.key in self.context.denied:
            message = f"denied by the user: {finding.message}"
            return replace(finding, weight="refused", message=message)
        return finding

    def diff(self, paths: Sequence[str]) -> str:
        """Return the head and tail of the changes to these files."""
        comparison = self.comparison
        changed = [path for path in paths if path in comparison.changes]
        if not changed:
            return ""
        file = private_dir(self.context.logs) / "guarded.diff"
        checkpoints = self.context.workspace.checkpoints
        checkpoints.write_diff(comparison.original, comparison.current, file, "--", *changed)
        return redact(excerpt(file, DIFF_BYTES))
