"""`untildone check --receipt`."""

import sys
from pathlib import Path
from typing import Any

from untildone.announce import report_to_actions
from untildone.cli.output import say, show_result
from untildone.errors import Invalid
from untildone.views.audit import audit


def check_receipt(file: str, options: dict[str, Any], as_json: bool, quiet: bool) -> int:
    if others := [f"--{name.replace('_', '-')}" for name in options if name != "hidden_verify"]:
        raise Invalid(
            f"--receipt names the checks itself, so {others[0]} has no place beside it.",
            "Leave one out.",
        )

    def tell(text: str) -> None:
        if not quiet:
            say(text, sys.stderr)

    result = audit(Path.cwd(), Path(file).expanduser(), options.get("hidden_verify"), tell)
    report_to_actions(result)
    return show_result(result, as_json=as_json, quiet=quiet)
