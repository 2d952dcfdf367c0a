"""What a judge is shown: only what the supervisor saw for itself."""

import hashlib
import os
from pathlib import Path

from msgspec import Struct

from untildone.contract.model import Criterion, Evidence
from untildone.core.gate_report import Check, Finding
from untildone.core.parts.memory import Note
from untildone.gate.checks import run_evidence
from untildone.gate.context import GateContext
from untildone.gate.judge.attachments import ATTACHMENT_BYTES, Attachment, file_attachment
from untildone.system.capture import excerpt
from untildone.system.paths import private_dir
from untildone.system.text import stable

DIFF_BYTES = 120_000
_MOST_FILES_LISTED = 300


class JudgeInput(Struct, frozen=True):
    """The goal and the evidence. The judge's template knows this as `case`."""

    key: str  # equal for the same tree, evidence, questions and judge
    goal: str
    questions: tuple[Criterion, ...]  # each must be answered
    checks: tuple[Check, ...]
    findings: tuple[Finding, ...]
    exhibits: tuple[Attachment, ...]
    changed: tuple[str, ...]
    diff: str
    told: tuple[Note, ...] = ()


def build_judge_input(
    context: GateContext,
    goal: str,
    questions: tuple[Criterion, ...],
    checks: tuple[Check, ...],
    findings: tuple[Finding, ...],
) -> JudgeInput:
    """Collect the diff and the contract's evidence, running its commands."""
    trees = context.trees
    checkpoints = context.workspace.checkpoints
    attachments = tuple(_attachment(context, evidence) for evidence in context.contract.evidence)
    diff_file = private_dir(context.logs) / "work.diff"
    checkpoints.write_diff(trees.baseline, trees.work, diff_file)
    changed = [change.path for change in checkpoints.changes(trees.baseline, trees.work)]
    if len(changed) > _MOST_FILES_LISTED:
        changed[_MOST_FILES_LISTED:] = [f"[… {len(changed) - _MOST_FILES_LISTED:,} more cut …]"]
    identity = [trees.work, context.settings.judge_cmd or context.settings.judge, goal]
    identity += [question.text for question in questions]
    identity += [note.text for note in context.told]
    identity += [finding.key for finding in findings]
    identity += [stable(attachment.text) for attachment in attachments]
    identity += [hashlib.sha256(each.image).hexdigest() for each in attachments if each.image]
    return JudgeInput(
        key=hashlib.sha256("\0".join(identity).encode(errors="replace")).hexdigest()[:24],
        goal=goal,
        questions=questions,
        checks=checks,
        findings=findings,
        exhibits=attachments,
        changed=tuple(changed),
        diff=excerpt(diff_file, DIFF_BYTES),
        told=context.told,
    )


def _attachment(context: GateContext, evidence: Evidence) -> Attachment:
    if evidence.run:
        check = run_evidence(context, evidence.run)
        output = excerpt(Path(check.log), ATTACHMENT_BYTES)
        return Attachment(f"output of {evidence.run} ({check.summary})", output)
    name = evidence.path or ""
    path = context.workspace.cwd / name
    if context.settings.isolate and _leads_out_of_the_tree(path, context.workspace.root):
        return Attachment(f"file {name}", "[it is a link that leads out of the tree]")
    return file_attachment(path, name)


def _leads_out_of_the_tree(path: Path, root: Path) -> bool:
    """Whether reading it could bring out a file that the sandbox hides."""
    is_named_inside = Path(os.path.normpath(path)).is_relative_to(root)
    return is_named_inside and not Path(os.path.realpath(path)).is_relative_to(root)
