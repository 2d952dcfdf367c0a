"""The case that a judge is given: only what the supervisor saw for itself."""

import hashlib
from pathlib import Path

from msgspec import Struct

from untildone.contract.model import Criterion, Evidence
from untildone.core.gate_report import Check, Finding
from untildone.gate.checks import run_command
from untildone.gate.context import GateContext
from untildone.system.capture import excerpt
from untildone.system.paths import private_dir
from untildone.system.text import stable

DIFF_BYTES = 120_000
EXHIBIT_BYTES = 40_000
_MOST_FILES_LISTED = 300


class Attachment(Struct, frozen=True):
    name: str
    text: str


class JudgeInput(Struct, frozen=True):
    key: str  # equal for the same tree, evidence, questions and judge
    goal: str
    questions: tuple[Criterion, ...]  # each must be answered
    checks: tuple[Check, ...]
    findings: tuple[Finding, ...]
    exhibits: tuple[Attachment, ...]
    changed: tuple[str, ...]
    diff: str


def build_judge_input(
    context: GateContext,
    goal: str,
    questions: tuple[Criterion, ...],
    checks: tuple[Check, ...],
    findings: tuple[Finding, ...],
) -> JudgeInput:
    trees, checkpoints = context.trees, context.workspace.checkpoints
    exhibits = tuple(_exhibit(context, evidence) for evidence in context.contract.evidence)
    diff_file = private_dir(context.logs) / "work.diff"
    checkpoints.write_diff(trees.baseline, trees.work, diff_file)
    changed = [change.path for change in checkpoints.changes(trees.baseline, trees.work)]
    if len(changed) > _MOST_FILES_LISTED:
        changed[_MOST_FILES_LISTED:] = [f"[… {len(changed) - _MOST_FILES_LISTED:,} more cut …]"]
    judge = context.settings.judge_cmd or context.settings.judge
    parts = [
        trees.work,
        judge,
        goal,
        *(each.text for each in questions),
        *(each.key for each in findings),
    ]
    parts += [stable(exhibit.text) for exhibit in exhibits]
    key = hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:24]
    return JudgeInput(
        key,
        goal,
        questions,
        checks,
        findings,
        exhibits,
        tuple(changed),
        excerpt(diff_file, DIFF_BYTES),
    )


def _exhibit(context: GateContext, evidence: Evidence) -> Attachment:
    if evidence.run:
        ran = run_command(context, "evidence", evidence.run)
        return Attachment(
            f"output of {evidence.run} ({ran.summary})", excerpt(Path(ran.log), EXHIBIT_BYTES)
        )
    return file_exhibit(context.workspace.cwd / (evidence.path or ""), evidence.path or "")


def file_exhibit(path: Path, name: str) -> Attachment:
    try:
        if path.is_dir():
            return Attachment(
                f"folder {name}", "\n".join(sorted(each.name for each in path.iterdir())[:500])
            )
        return Attachment(
            f"file {name}",
            excerpt(path, EXHIBIT_BYTES) if path.is_file() else "[there is no such file]",
        )
    except OSError as error:
        return Attachment(f"file {name}", f"[it cannot be read: {error.strerror}]")
