"""Making the receipt of a done run."""

import os
import time
from pathlib import Path

from untildone import __version__
from untildone.contract.facts import FACTS
from untildone.contract.model import Criterion
from untildone.core.gate_report import HIDDEN, Check
from untildone.core.outcome import Outcome
from untildone.core.state import State
from untildone.errors import Invalid
from untildone.store.replay import contract_hash
from untildone.store.runs import Run
from untildone.system import git
from untildone.views.reports.receipt import FORMAT, Receipt, ReceiptCheck, ReceiptJudge
from untildone.views.result import Result, redacted, result_of_run
from untildone.workspace.diffs import stored_checkpoints
from untildone.workspace.objects import ObjectStore

RECEIPT_FILE = "receipt.json"
_MOST_UNTRACKED = 500


def receipt_text(run: Run) -> str:
    """Return the receipt that was kept at the run's ending, or a new one if there is none."""
    ending = run.state.lifecycle.ending
    if not ending or ending.outcome != Outcome.DONE:
        raise Invalid(f"The run {run.folder.name} is not done.", "Only a done run has a receipt.")
    kept = run.folder.path / RECEIPT_FILE
    if kept.exists():
        return kept.read_text(encoding="utf-8")
    return build_receipt(run, result_of_run(run)).to_json()


def build_receipt(run: Run, result: Result) -> Receipt:
    """Return a done run's receipt, with secrets removed."""
    state = run.state
    gate = state.progress.gate
    assert gate
    checkpoints = stored_checkpoints(run.folder)
    byproducts = sorted(set(state.progress.byproducts).difference(result.files_changed))
    untracked = _untracked(checkpoints, state, gate.tree, {*byproducts, *result.files_changed})
    receipt = Receipt(
        receipt=FORMAT,
        untildone=__version__,
        run=run.folder.name,
        proved_at=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(state.budget.now)),
        goal=state.contract.goal,
        accepted_edits=tuple(result.accepted_edits),
        contract_hash=contract_hash(run),
        revisions=tuple(result.revisions),
        tree_hash=checkpoints.compose(gate.tree, dict.fromkeys([*byproducts, *untracked])),
        written_by_checks=tuple(byproducts),
        untracked=untracked,
        subdir=state.start.subdir,
        confirm=state.contract.confirm,
        known_failures=gate.known_failures,
        services=state.contract.services,
        commands=tuple(_check(check, state) for check in gate.checks),
        judge=_judge(state),
    )
    return redacted(receipt)


def _check(check: Check, state: State) -> ReceiptCheck:
    criteria = {criterion.id: criterion for criterion in state.contract.criteria}
    criterion = criteria.get(check.id, Criterion(check.id, ""))
    exit_code = 0 if check.id == HIDDEN else check.exit_code
    facts = {name: value for name, value in criterion.facts.items() if name in FACTS}
    return ReceiptCheck(check.id, criterion.text, check.command or None, facts, exit_code)


def _judge(state: State) -> ReceiptJudge | None:
    settings = state.settings
    if not settings.has_judge:
        return None
    name = settings.judge_cmd or settings.judge
    if name == "same":
        name += f" ({os.path.basename(settings.agent[0])})"
    verdict = state.progress.verdict
    return ReceiptJudge(name, verdict and verdict.without_images())


def _untracked(
    checkpoints: ObjectStore, state: State, tree: str, excluded: set[str]
) -> dict[str, str]:
    """Return the blob id of each file in `tree` that the user's git does not track."""
    root = Path(state.start.root)
    tracked = git.call("ls-files", "-z", "--recurse-submodules", cwd=root)
    if not state.start.head or tracked.returncode or state.settings.starts_from:
        return {}
    names = set(checkpoints.git("ls-tree", "-r", "-z", "--name-only", tree).split(b"\0"))
    names.difference_update(tracked.stdout.split(b"\0"))
    paths = sorted({os.fsdecode(name) for name in names} - excluded - {""})
    if not 0 < len(paths) <= _MOST_UNTRACKED:
        return {}
    return {path: entry.blob for path, entry in checkpoints.entries(tree, *paths).items()}
