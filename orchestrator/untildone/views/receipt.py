"""The receipt of a done run: what was proved, on which tree, by what."""

import hashlib
import json
import os
import time
from pathlib import Path

import msgspec

from untildone import __version__
from untildone.contract.model import Criterion, Record
from untildone.core.gate_report import HIDDEN, Check
from untildone.core.replies import Verdict
from untildone.core.state import State
from untildone.store.codec import encode
from untildone.store.folders import RunFolder
from untildone.store.journal import Journal
from untildone.store.runs import Run
from untildone.system import git
from untildone.views import safe
from untildone.views.diffs import checkpoints_of
from untildone.views.result import AcceptedEdit, Result, redacted
from untildone.workspace.checkpoints import Checkpoints

FORMAT = 1
_MOST_UNTRACKED = 500


class Command(Record, frozen=True):
    """The hidden check has neither a command nor a file here."""

    id: str
    text: str = ""
    command: str | None = None
    facts: dict[str, str] = {}  # noqa: RUF012 (as in a criterion)
    exit_code: int | None = None


class Judgement(Record, frozen=True):
    name: str
    verdict: Verdict | None = None  # None where it had nothing to rule on


class Receipt(Record, frozen=True, kw_only=True):
    receipt: int  # the format
    untildone: str = ""
    run: str = ""
    proved_at: str = ""
    goal: str = ""
    accepted_edits: tuple[AcceptedEdit, ...] = ()
    contract_hash: str
    tree_hash: str  # a git tree id, without the two kinds of file below
    written_by_checks: tuple[str, ...] = ()
    untracked: dict[str, str] = {}  # noqa: RUF012 (the user's own loose files, which no clone has, and their blob ids)
    subdir: str = ""
    confirm: int = 1
    commands: tuple[Command, ...]
    judge: Judgement | None = None

    def to_json(self) -> str:
        return safe.inert_json(msgspec.json.format(encode(self)).decode()) + "\n"


def contract_hash(folder: RunFolder) -> str:
    """Of the contract as it was stored, so that a later version with more fields gives the same."""
    stored = json.loads(next(Journal(folder.journal).read()))["contract"]
    return "sha256:" + hashlib.sha256(json.dumps(stored, sort_keys=True).encode()).hexdigest()


def receipt_of(run: Run, result: Result) -> Receipt:
    state, gate = run.state, run.state.progress.gate
    assert gate
    checkpoints = checkpoints_of(run.folder)
    written = sorted(set(state.progress.byproducts).difference(result.files_changed))
    untracked = _untracked(checkpoints, state, gate.tree, {*written, *result.files_changed})
    judge = state.settings.judge_cmd or state.settings.judge
    if judge == "same":
        judge += f" ({os.path.basename(state.settings.agent[0])})"
    receipt = Receipt(
        receipt=FORMAT,
        untildone=__version__,
        run=run.folder.name,
        proved_at=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(state.budget.now)),
        goal=state.contract.goal,
        accepted_edits=tuple(result.accepted_edits),
        contract_hash=contract_hash(run.folder),
        tree_hash=checkpoints.compose(gate.tree, dict.fromkeys([*written, *untracked])),
        written_by_checks=tuple(written),
        untracked=untracked,
        subdir=state.start.subdir,
        confirm=state.contract.confirm,
        commands=tuple(_command(check, state) for check in gate.checks),
        judge=Judgement(judge, state.progress.verdict) if state.settings.has_judge else None,
    )
    return redacted(receipt)


def _command(check: Check, state: State) -> Command:
    criterion = next(
        (each for each in state.contract.criteria if each.id == check.id), Criterion(check.id, "")
    )
    exit_code = 0 if check.id == HIDDEN else check.exit_code
    return Command(check.id, criterion.text, check.command or None, criterion.facts, exit_code)


def _untracked(
    checkpoints: Checkpoints, state: State, tree: str, accounted: set[str]
) -> dict[str, str]:
    """Files that lay in the tree before the run, that it did not change, and that the user's git does not track."""
    listing = git.call("ls-files", "-z", cwd=Path(state.start.root))
    if not state.start.head or listing.returncode:
        return {}
    loose = set(checkpoints.git("ls-tree", "-r", "-z", "--name-only", tree).split(b"\0"))
    loose.difference_update(listing.stdout.split(b"\0"))
    paths = sorted({os.fsdecode(path) for path in loose} - accounted)
    if not 0 < len(paths) <= _MOST_UNTRACKED:
        return {}
    return {path: entry.blob for path, entry in checkpoints.entries(tree, *paths).items()}
