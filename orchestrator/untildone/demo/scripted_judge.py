"""The demo's judge: it looks for the rule about centuries in the diff that it is shown."""

import json
import sys

from untildone.demo import FIX


def verdict(prompt: str) -> dict[str, str]:
    """Return "done" if the diff in the prompt has the fix."""
    if f"+    return {FIX}" in prompt:
        return {"verdict": "done", "reason": "(scripted) the diff adds the rule about centuries"}
    return {"verdict": "continue", "reason": "(scripted) the diff has no rule about centuries"}


if __name__ == "__main__":
    print(json.dumps(verdict(sys.stdin.read())))
