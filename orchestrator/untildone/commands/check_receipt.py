"""`check --receipt`: whether this is the tree that was proved, and its checks still pass."""

import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec
from msgspec.structs import replace

from untildone.commands.check import Checked, check
from untildone.contract.facts import FACTS
from untildone.contract.files import decode
from untildone.contract.model import Contract, Criterion, Settings
from untildone.core import endings
from untildone.core.criteria import CriterionStatus
from untildone.core.done import decide_gate
from untildone.core.events import Ending
from untildone.core.gate_report import HIDDEN, VERIFY, Check
from untildone.core.outcome import Outcome
from untildone.core.phrases import count, listed
from untildone.errors import Invalid
from untildone.gate.known_failures import globs
from untildone.store.folders import Project
from untildone.system import git
from untildone.system.paths import write_atomically
from untildone.views import sanitize
from untildone.views.reports.receipt import FORMAT, Receipt
from untildone.views.result import Result, result_of_gate
from untildone.workspace import nested
from untildone.workspace.checkpoints import Checkpoints

_LARGEST_RECEIPT_BYTES = 4 << 20
_REMEDY = "`untildone report --format receipt` prints the receipt of a done run."
_UPGRADE = "Upgrade with ./update.sh."
_NAMES_SHOWN = 5


class _ReceiptHeader(msgspec.Struct):
    """The part of a receipt that every format has."""

    receipt: int


def check_receipt(
    cwd: Path, file: Path, hidden_verify: str | None, tell: Callable[[str], None]
) -> Result:
    """Compare the tree with a receipt, and run its checks.

    A receipt is someone else's text, so `tell` gets each of its commands before any is run.
    """
    receipt = _read(file)
    root = _root(cwd, receipt)
    contract = _contract(receipt, hidden_verify)
    # What earlier checks of a receipt wrote here is left out, or a second check would fail.
    record = Project(root).path / "written-by-receipts"
    byproducts = os.fsdecode(record.read_bytes()).split("\0") if record.exists() else []
    tree = _compare_tree(root, receipt, [*byproducts, os.path.relpath(file.resolve(), root)])

    tell(f"tree: {sanitize.line(tree.evidence, 1000)}")
    commands = [each for service in contract.services for each in (service.run, service.ready)]
    commands += [*(criterion.check for criterion in contract.criteria), contract.verify_command]
    for command in filter(None, commands):
        for line in sanitize.clean(command).split("\n"):
            tell(sanitize.escape_ci(f"about to run: {line}"))
    checked = check(root / receipt.subdir, contract, Settings(judge="none"), lambda _: None)
    if new := set(checked.report.byproducts).difference(byproducts):
        write_atomically(record, os.fsencode("\0".join([*byproducts, *new])))

    if checked.ending.outcome not in (Outcome.DONE, Outcome.NOT_DONE):
        return result_of_gate(checked.ending, contract, checked.report, None)
    ending = _ending(checked, tree, _not_repeated(receipt, hidden_verify))
    result = result_of_gate(ending, contract, checked.report, None)
    return replace(result, criteria=[tree, *result.criteria], accepted_edits=receipt.accepted_edits)


def _read(file: Path) -> Receipt:
    try:
        with file.open("rb") as source:
            data = source.read(_LARGEST_RECEIPT_BYTES + 1)
    except OSError as error:
        raise Invalid(f"Cannot read the receipt {file}: {error.strerror}.", _REMEDY) from None
    if len(data) > _LARGEST_RECEIPT_BYTES:
        cause = f"{file} is over {_LARGEST_RECEIPT_BYTES >> 20} MiB, so it is no receipt."
        raise Invalid(cause, _REMEDY)
    try:
        text = decode(data, str(file)).text
        if msgspec.json.decode(text, type=_ReceiptHeader).receipt > FORMAT:
            raise Invalid(f"{file} was written by a newer untildone.", _UPGRADE)
        if "\\u0000" in text.replace("\\\\", ""):
            raise ValueError("it holds a NUL character")
        return msgspec.json.decode(text, type=Receipt)
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        raise Invalid(f"{file} is not a receipt: {sanitize.line(str(error))}.", _REMEDY) from None


def _root(cwd: Path, receipt: Receipt) -> Path:
    """Return the root of the tree, which must hold the folder where the receipt's checks ran."""
    root = git.tree_root(cwd)
    workdir = (root / receipt.subdir).resolve()
    if not workdir.is_relative_to(root) or not workdir.is_dir():
        folder = sanitize.line(receipt.subdir)
        raise Invalid(
            f"The receipt's checks ran in the folder {folder}, which is not in {root}.",
            "Run this in a checkout of the work that was proved.",
        )
    return root


def _contract(receipt: Receipt, hidden_verify: str | None) -> Contract:
    """Return a contract with the receipt's checks."""
    verify = next((each.command for each in receipt.commands if each.id == VERIFY), None)
    criteria = []
    for each in receipt.commands:
        if unknown := [kind for kind in each.facts if kind not in FACTS]:
            cause = f"The receipt has an unknown kind of check: {sanitize.line(unknown[0])}."
            raise Invalid(cause, _UPGRADE)
        if each.id != VERIFY and (each.command or each.facts):
            criteria.append(Criterion(each.id, each.text or each.id, each.command, each.facts))
    goal = receipt.goal or "check the receipt"
    confirm = max(1, receipt.confirm)
    contract = Contract(goal, "", tuple(criteria), verify, hidden_verify, confirm=confirm)
    known_failures = tuple(map(globs.exact, receipt.known_failures))
    return replace(contract, known_failures=known_failures, services=receipt.services)


def _compare_tree(root: Path, receipt: Receipt, our_files: list[str]) -> CriterionStatus:
    """Compare the tree's hash with the receipt's, both with and without `our_files`."""
    # A new git directory, so that no earlier run here affects which files count.
    with tempfile.TemporaryDirectory(prefix="untildone-receipt-") as scratch:
        checkpoints = Checkpoints(Path(scratch, "shadow"), root)
        checkpoints.prepare()
        tree = checkpoints.first_snapshot()
        present = checkpoints.entries(tree)
        left_out = [path for path in receipt.written_by_checks if path in present]
        for path, blob in receipt.untracked.items():
            if path in present and present[path].blob == blob:
                left_out.append(path)
        hash_with_ours = checkpoints.compose(tree, dict.fromkeys(left_out))
        left_out += [path for path in our_files if path in present]
        hash_without_ours = checkpoints.compose(tree, dict.fromkeys(left_out))
        hashes = {hash_with_ours, hash_without_ours}
        # Version 0.1.0 hashed a submodule as its commit, and not as its files.
        gitlinks = nested.clean_gitlinks(root, checkpoints.inventory().repositories)
        hashes |= {checkpoints.compose(each, gitlinks) for each in hashes}

    text = "this is the tree that was proved"
    if receipt.tree_hash in hashes:
        evidence = "; ".join([f"its hash is {receipt.tree_hash}", *_caveats(root, receipt)])
        return CriterionStatus("tree", text, "pass", evidence)
    evidence = f"its hash is {hash_without_ours}, and the receipt's is {receipt.tree_hash}"
    uncommitted = [line[3:] for line in git.ask(root, "status", "--porcelain").splitlines()]
    if uncommitted:
        evidence += f"; not committed here: {listed(uncommitted, _NAMES_SHOWN)}"
    return CriterionStatus("tree", text, "fail", evidence)


def _caveats(root: Path, receipt: Receipt) -> Iterator[str]:
    if receipt.written_by_checks:
        names = listed(receipt.written_by_checks, _NAMES_SHOWN)
        yield f"left out as written by the checks: {names}"
    if absent := [path for path in receipt.untracked if not os.path.lexists(root / path)]:
        names = listed(absent, _NAMES_SHOWN)
        yield f"the proved tree also held untracked files that are not here: {names}"


def _not_repeated(receipt: Receipt, hidden_verify: str | None) -> list[str]:
    parts = []
    if receipt.judge and receipt.judge.verdict:
        parts.append("the judge's verdict")
    if not hidden_verify and any(each.id == HIDDEN for each in receipt.commands):
        parts.append("the hidden check")
    return parts


def _ending(checked: Checked, tree: CriterionStatus, not_repeated: list[str]) -> Ending:
    """Apply the rule for "done", with the comparison of the tree as one more check."""
    checks_pass = checked.ending.outcome == Outcome.DONE
    is_same_tree = tree.status == "pass"
    reason = f"this is {'' if is_same_tree else 'not '}the tree that was proved, "
    reason += "and " if checks_pass == is_same_tree else "but "
    reason += "its checks pass" if checks_pass else checked.ending.reason
    if excused := checked.report.known_failures:
        reason += f" (but for {count(len(excused), 'known failure')})"
    if not_repeated:
        reason += f" (not repeated: {', '.join(not_repeated)})"
    tree_check = Check(tree.id, "pass" if is_same_tree else "fail", tree.evidence)
    gate = replace(checked.report, checks=(tree_check, *checked.report.checks))
    decision = decide_gate(gate, None, has_judge=False, proof=reason)
    if checks_pass and isinstance(decision, Ending):
        return decision
    return endings.failed(Outcome.NOT_DONE, reason, checked.ending.need)
