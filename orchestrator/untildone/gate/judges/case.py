"""The case that a judge is given: only what the supervisor saw for itself."""

import hashlib
from pathlib import Path

from msgspec import Struct

from untildone.contract.model import Criterion, Evidence
from untildone.core.proof import Check, Finding
from untildone.gate.bench import Bench
from untildone.gate.checks import run_command
from untildone.system.capture import excerpt
from untildone.system.paths import private_dir
from untildone.system.text import stable

DIFF_BYTES = 120_000
EXHIBIT_BYTES = 40_000
_MOST_FILES_LISTED = 300


class Exhibit(Struct, frozen=True):
    name: str
    text: str


class Case(Struct, frozen=True):
    key: str  # equal for the same tree, evidence, questions and judge
    goal: str
    questions: tuple[Criterion, ...]  # each must be answered
    checks: tuple[Check, ...]
    findings: tuple[Finding, ...]
    exhibits: tuple[Exhibit, ...]
    changed: tuple[str, ...]
    diff: str


def build_case(
    bench: Bench, goal: str, questions: tuple[Criterion, ...], checks: tuple[Check, ...], findings: tuple[Finding, ...]
) -> Case:
    trees, checkpoints = bench.trees, bench.workspace.checkpoints
    exhibits = tuple(_exhibit(bench, evidence) for evidence in bench.contract.evidence)
    diff_file = private_dir(bench.logs) / "work.diff"
    checkpoints.write_diff(trees.baseline, trees.work, diff_file)
    changed = [change.path for change in checkpoints.changes(trees.baseline, trees.work)]
    if len(changed) > _MOST_FILES_LISTED:
        changed[_MOST_FILES_LISTED:] = [f"[… {len(changed) - _MOST_FILES_LISTED:,} more cut …]"]
    judge = bench.settings.judge_cmd or bench.settings.judge
    parts = [trees.work, judge, goal, *(each.text for each in questions), *(each.key for each in findings)]
    parts += [stable(exhibit.text) for exhibit in exhibits]
    key = hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:24]
    return Case(key, goal, questions, checks, findings, exhibits, tuple(changed), excerpt(diff_file, DIFF_BYTES))


def _exhibit(bench: Bench, evidence: Evidence) -> Exhibit:
    if evidence.run:
        ran = run_command(bench, "evidence", evidence.run)
        return Exhibit(f"output of {evidence.run} ({ran.summary})", excerpt(Path(ran.log), EXHIBIT_BYTES))
    return file_exhibit(bench.workspace.cwd / (evidence.path or ""), evidence.path or "")


def file_exhibit(path: Path, name: str) -> Exhibit:
    try:
        if path.is_dir():
            return Exhibit(f"folder {name}", "\n".join(sorted(each.name for each in path.iterdir())[:500]))
        return Exhibit(f"file {name}", excerpt(path, EXHIBIT_BYTES) if path.is_file() else "[there is no such file]")
    except OSError as error:
        return Exhibit(f"file {name}", f"[it cannot be read: {error.strerror}]")
