"""What a judge is shown: only what the supervisor saw for itself."""

import hashlib
import itertools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from untildone.contract.model import Criterion, Evidence
from untildone.core.gate_report import Check, Finding
from untildone.core.parts.memory import Note
from untildone.gate.checks import run_evidence
from untildone.gate.context import GateContext
from untildone.gate.judge import background
from untildone.gate.judge.attachments import ATTACHMENT_BYTES, Attachment, file_attachment
from untildone.gate.judge.diff import LeftOut, without_repeat, work_diff
from untildone.gate.judge.file_kinds import BINARY, rank
from untildone.gate.judge.tree import ShownTree, listing
from untildone.system.capture import excerpt
from untildone.system.text import stable

_CHANGED_IMAGES_SHOWN = 4
_MOST_FILES_LISTED = 300


class JudgeInput(Struct, frozen=True):
    """The goal and the evidence. The judge's template knows this as `case`."""

    key: str  # equal for the same tree, evidence, questions and judge
    goal: str
    questions: tuple[Criterion, ...]  # each must be answered
    checks: tuple[Check, ...]
    findings: tuple[Finding, ...]
    exhibits: tuple[Attachment, ...]  # the contract's evidence, and the images among the work
    changed: tuple[str, ...]
    diff: str
    told: tuple[Note, ...] = ()
    left_out: tuple[LeftOut, ...] = ()  # of the diff
    turned_green: tuple[Attachment, ...] = ()  # the text of those tests
    scripts: tuple[Attachment, ...] = ()  # of the benchmark and the checks
    listing: str = ""  # of the tree's files


def build_judge_input(
    context: GateContext,
    goal: str,
    questions: tuple[Criterion, ...],
    checks: tuple[Check, ...],
    findings: tuple[Finding, ...],
) -> JudgeInput:
    """Collect the work, what the checks rest on, and the evidence, running its commands."""
    trees = context.trees
    attachments = tuple(_attachment(context, evidence) for evidence in context.contract.evidence)
    tree, diff = ShownTree(context), work_diff(context)
    changed = sorted(tree.changed, key=lambda path: (rank(path), path))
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
        findings=tuple(replace(it, diff=without_repeat(it.diff, diff.text)) for it in findings),
        exhibits=(*attachments, *_changed_images(tree, diff.left_out)),
        changed=tuple(changed),
        diff=diff.text,
        told=context.told,
        left_out=diff.left_out,
        turned_green=tuple(background.turned_green(context, tree, checks)),
        scripts=tuple(background.scripts(context, tree, checks)),
        listing=listing(tree.paths),
    )


def _changed_images(tree: ShownTree, left_out: Sequence[LeftOut]) -> Iterator[Attachment]:
    binaries = (each.path for each in left_out[:_MOST_FILES_LISTED] if each.why == BINARY)
    paths = filter(None, map(tree.file_at, binaries))
    files = (file_attachment(tree.root / path, path) for path in paths)
    return itertools.islice((each for each in files if each.image), _CHANGED_IMAGES_SHOWN)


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
