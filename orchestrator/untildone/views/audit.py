"""`check --receipt`: is this the tree that was proved, and do its checks still pass?"""

import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec
from msgspec.structs import replace

from untildone.commands.check import check
from untildone.contract.facts import FACTS
from untildone.contract.model import Contract, Criterion, Settings
from untildone.core.criteria import CriterionStatus
from untildone.core.gate_report import HIDDEN, VERIFY
from untildone.core.outcome import Outcome
from untildone.core.phrases import listed
from untildone.errors import Invalid
from untildone.store.folders import Project
from untildone.system import git
from untildone.system.paths import write_atomically
from untildone.views import safe
from untildone.views.receipt import FORMAT, Receipt
from untildone.views.result import Result, result_of_check
from untildone.workspace.checkpoints import Checkpoints

_LARGEST_RECEIPT_BYTES = 4 << 20
_REMEDY = "`untildone report --format receipt` prints the receipt of a done run."
_NAMES_SHOWN = 5


class _Header(msgspec.Struct):
    receipt: int


def audit(cwd: Path, file: Path, hidden_verify: str | None, tell: Callable[[str], None]) -> Result:
    """A receipt is someone else's text, so each of its commands is told before any is run."""
    receipt = _read(file)
    root = _root(cwd, receipt)
    contract = _contract(receipt, hidden_verify)
    memory = Project(root).path / "written-by-receipts"
    written = os.fsdecode(memory.read_bytes()).split("\0") if memory.exists() else []
    tree = _compare(root, receipt, [*written, os.path.relpath(file.resolve(), root)])
    tell(f"tree: {safe.line(tree.evidence, 1000)}")
    for command in filter(
        None, (*(each.check for each in contract.criteria), contract.verify_command)
    ):
        tell(
            "\n".join(
                safe.inert(f"about to run: {line}") for line in safe.clean(command).split("\n")
            )
        )
    checked = check(root / receipt.subdir, contract, Settings(judge="none"), lambda _: None)
    if new := set(checked.report.byproducts).difference(
        written
    ):  # else a second audit would trip over the first
        write_atomically(memory, os.fsencode("\0".join([*written, *new])))
    return _result(result_of_check(checked), receipt, tree, hidden_verify)


def _read(file: Path) -> Receipt:
    try:
        with file.open("rb") as source:
            data = source.read(_LARGEST_RECEIPT_BYTES + 1)
    except OSError as error:
        raise Invalid(f"Cannot read the receipt {file}: {error.strerror}.", _REMEDY) from None
    if len(data) > _LARGEST_RECEIPT_BYTES:
        raise Invalid(
            f"{file} is over {_LARGEST_RECEIPT_BYTES >> 20} MiB, so it is no receipt.", _REMEDY
        )
    try:
        text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
        if msgspec.json.decode(text, type=_Header).receipt > FORMAT:
            raise Invalid(f"{file} was written by a newer untildone.", "Upgrade with ./update.sh.")
        if "\\u0000" in text.replace("\\\\", ""):
            raise ValueError("it holds a NUL character")
        return msgspec.json.decode(text, type=Receipt)
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        raise Invalid(f"{file} is not a receipt: {safe.line(str(error))}.", _REMEDY) from None


def _root(cwd: Path, receipt: Receipt) -> Path:
    root = git.tree_root(cwd)
    workdir = (root / receipt.subdir).resolve()
    if not workdir.is_relative_to(root) or not workdir.is_dir():
        cause = f"The receipt's checks ran in the folder {safe.line(receipt.subdir)}, which is not in {root}."
        raise Invalid(cause, "Run this in a checkout of the work that was proved.")
    return root


def _contract(receipt: Receipt, hidden_verify: str | None) -> Contract:
    if unknown := [fact for each in receipt.commands for fact in each.facts if fact not in FACTS]:
        raise Invalid(
            f"The receipt has an unknown kind of check: {safe.line(unknown[0])}.",
            "Upgrade with ./update.sh.",
        )
    verify = next((each.command for each in receipt.commands if each.id == VERIFY), None)
    criteria = tuple(
        Criterion(each.id, each.text or each.id, each.command, each.facts)
        for each in receipt.commands
        if each.id != VERIFY and (each.command or each.facts)
    )
    goal = receipt.goal or "check the receipt"
    return Contract(goal, "", criteria, verify, hidden_verify, confirm=max(1, receipt.confirm))


def _compare(root: Path, receipt: Receipt, also_left_out: list[str]) -> CriterionStatus:
    """In a shadow of its own, so that no earlier run here has a say in which files count."""
    with tempfile.TemporaryDirectory(prefix="untildone-receipt-") as scratch:
        checkpoints = Checkpoints(Path(scratch), root)
        checkpoints.prepare()
        present = checkpoints.entries(tree := checkpoints.first_snapshot())
        alike = [
            path
            for path, blob in receipt.untracked.items()
            if path in present and present[path].blob == blob
        ]
        left_out = [path for path in (*receipt.written_by_checks, *alike) if path in present]
        ours = [path for path in also_left_out if path in present]
        hashes = [
            checkpoints.compose(tree, dict.fromkeys(paths)) for paths in (left_out, left_out + ours)
        ]
    text = "this is the tree that was proved"
    if receipt.tree_hash in hashes:
        return CriterionStatus(
            "tree",
            text,
            "pass",
            "; ".join([f"its hash is {receipt.tree_hash}", *_caveats(root, receipt)]),
        )
    evidence = f"its hash is {hashes[-1]}, and the receipt's is {receipt.tree_hash}"
    if loose := git.ask(root, "status", "--porcelain").splitlines():
        evidence += f"; not committed here: {listed([line[3:] for line in loose], _NAMES_SHOWN)}"
    return CriterionStatus("tree", text, "fail", evidence)


def _caveats(root: Path, receipt: Receipt) -> Iterator[str]:
    if receipt.written_by_checks:
        yield f"left out as written by the checks: {listed(receipt.written_by_checks, _NAMES_SHOWN)}"
    if absent := [path for path in receipt.untracked if not os.path.lexists(root / path)]:
        yield f"the proved tree also held untracked files that are not here: {listed(absent, _NAMES_SHOWN)}"


def _result(
    result: Result, receipt: Receipt, tree: CriterionStatus, hidden_verify: str | None
) -> Result:
    if result.outcome not in (Outcome.DONE, Outcome.NOT_DONE):
        return result
    passes, is_same = result.outcome == Outcome.DONE, tree.status == "pass"
    reason = f"this is {'' if is_same else 'not '}the tree that was proved, {'and' if passes == is_same else 'but'} "
    reason += "its checks pass" if passes else result.reason
    unrepeated = ["the judge's verdict"] if receipt.judge and receipt.judge.verdict else []
    unrepeated += (
        ["the hidden check"]
        if not hidden_verify and any(c.id == HIDDEN for c in receipt.commands)
        else []
    )
    reason += f" (not repeated: {', '.join(unrepeated)})" if unrepeated else ""
    outcome = Outcome.DONE if passes and is_same else Outcome.NOT_DONE
    facts = {"criteria": [tree, *result.criteria], "accepted_edits": receipt.accepted_edits}
    return replace(result, outcome=outcome, exit_code=outcome.exit_code, reason=reason, **facts)
