"""`untildone judge`."""

import sys

from untildone.commands.console import say
from untildone.contract import keys
from untildone.contract.defaults import save_judge, saved_judge
from untildone.gate.judge.choose import missing_requirement

_NONE_SAVED = "No default judge is saved: an agent CLI that untildone knows is its own (same)."


def set_default_judge(spec: str | None) -> None:
    """Save or clear the default judge if `spec` is given, then print it."""
    if spec == "clear":
        save_judge(None)
    elif spec is not None:
        judge = str(keys.convert({"judge": spec})["judge"])
        missing = missing_requirement(judge) if "/" in judge else ""
        if missing:  # saved anyway: the key may be set only where runs start
            say(f"untildone: {missing}", sys.stderr)
        save_judge(judge)
    say(saved_judge() or _NONE_SAVED)
