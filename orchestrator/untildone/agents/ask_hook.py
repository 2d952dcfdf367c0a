"""Holds a command back until the user approves it. It runs before each of the agent's commands, so it imports little.

    ask_hook RULES argv WORD...      the command is the words
    ask_hook RULES hook              the command is in a PreToolUse event on stdin
    ask_hook RULES grant CHECK...    the same; and what the user approved, or exactly one of the contract's checks,
                                     is let past the CLI's own permission rules, which cannot describe every script

RULES is a JSON list. Exit 0 lets the command run; callers treat every other ending as a refusal, whose reason is on
stderr.
"""

import json
import sys

from untildone.system import ask_before

PATIENCE_SECONDS = (
    12 * 3600
)  # a person may be asked. A CLI's own time limit must be longer: past it, the command runs
_GRANTED = {"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "allow"}}


def main(rules: list[str], source: str, argv: list[str]) -> None:
    if source == "argv":
        if rule := ask_before.rule_for(argv, rules):
            _ask(argv, rule)
        return
    script = json.load(sys.stdin.buffer)["tool_input"].get("command", "")
    held = ask_before.covered(script, rules)
    for command, rule in held:
        _ask(command, rule)
    if source == "grant" and (
        script.strip() in argv or (held and _does_only(script, [each for each, _ in held]))
    ):
        print(json.dumps(_GRANTED))


def _ask(argv: list[str], rule: str) -> None:
    import shlex

    from untildone.agents.inbox_client import ask_supervisor

    approved, reason = ask_supervisor(
        {"kind": "ask", "command": shlex.join(argv), "rule": rule}, PATIENCE_SECONDS
    )
    if not approved:
        _refuse(reason)


def _does_only(script: str, approved: list[list[str]]) -> bool:
    from untildone.system.shell_syntax import parse

    parsed = parse(script)
    is_plain = parsed.is_sound and not {">", "$", "`"}.intersection(script.replace("2>&1", ""))
    return is_plain and all(
        each.words in approved and not each.assignments for each in parsed.commands
    )


def _refuse(reason: str) -> None:
    print(reason, file=sys.stderr)
    sys.exit(2)


if __name__ == "__main__":
    try:
        main(json.loads(sys.argv[1]), sys.argv[2], sys.argv[3:])
    except Exception as error:
        _refuse(
            f"untildone could not check this command against askBefore, so it was not run: {error!r}"
        )
