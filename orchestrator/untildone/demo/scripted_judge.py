"""The demo's judge: it looks for the rule about centuries in the diff that it is shown."""

import json
import sys

from untildone.demo import FIX


def rule(case: str) -> dict[str, str]:
    if f"+    return {FIX}" in case:
        return {"verdict": "done", "reason": "(scripted) the diff adds the rule about centuries"}
    return {"verdict": "continue", "reason": "(scripted) the diff has no rule about centuries"}


if __name__ == "__main__":
    print(json.dumps(rule(sys.stdin.read())))
