"""`untildone check`: running the gate or a receipt's checks, and printing the result."""

import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from untildone.commands.announce import annotate, report_to_actions
from untildone.commands.check import check, without_agents_judge
from untildone.commands.check_receipt import check_receipt
from untildone.commands.console import say, show_result
from untildone.commands.request import require_gate
from untildone.contract.load import load
from untildone.views import sanitize
from untildone.views.proof import Work
from untildone.views.result import result_of_gate


def show_check(
    options: Mapping[str, Any],
    base: str | None,
    annotations: str | None,
    *,
    as_json: bool,
    quiet: bool,
) -> int:
    """Run the gate on this tree, print the result, and return the exit code."""
    cwd = Path.cwd()
    keys = dict(options)
    contract, settings = load(cwd, keys.pop("contract", None), keys)
    if contract.kind == "dev":
        require_gate(contract, without_agents_judge(settings))
    tell = _progress_printer(quiet)
    checked = check(
        cwd,
        contract,
        settings,
        active=lambda _: None,
        base=base,
        on_wait=lambda text: tell(sanitize.line(text, 600)),
    )
    work: Work = "unknown" if base is None else "changed"
    result = result_of_gate(
        checked.ending,
        checked.contract,
        checked.report,
        checked.verdict,
        work,
        settings.judge_may_run,
    )
    report_to_actions(result)
    annotate(result, annotations)
    return show_result(result, as_json=as_json, quiet=quiet)


def show_receipt_check(
    file: str, hidden_verify: str | None, annotations: str | None, *, as_json: bool, quiet: bool
) -> int:
    """Check this tree against a receipt, print the result, and return the exit code."""
    receipt = Path(file).expanduser()
    result = check_receipt(Path.cwd(), receipt, hidden_verify, _progress_printer(quiet))
    report_to_actions(result)
    annotate(result, annotations)
    return show_result(result, as_json=as_json, quiet=quiet)


def _progress_printer(quiet: bool) -> Callable[[str], None]:
    return lambda text: None if quiet else say(text, sys.stderr)
