"""The askBefore hook: it stops a command until the user approves it.

    ask_hook RULES argv WORD...      The command is the words.
    ask_hook RULES refuse WORD...    Like `argv`, where nobody can be asked.
    ask_hook RULES hook              The command is in a PreToolUse event on stdin.
    ask_hook RULES grant [POLICY]    Like `hook`. It also lets an approved command, or what POLICY
                                     allows, past the CLI's own permission rules, which cannot
                                     describe every script.

RULES is a JSON list, and so is POLICY: the first arguments of `command_permissions.allows`. Exit 0
lets the command run. Callers treat any other exit as a refusal, whose reason is on stderr. The hook
runs before each of the agent's commands, so it imports little.
"""

import json
import sys

from untildone.agents.command_permissions import allows
from untildone.system import ask_before

# A person may be asked. A CLI's own timeout must be longer, because after it the command runs.
APPROVAL_TIMEOUT_SECONDS = 12 * 3600
_GRANTED = {"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "allow"}}


def main(rules: list[str], mode: str, arguments: list[str]) -> None:
    """Return if the command may run, and exit with 2 if it may not."""
    if mode == "argv":
        if rule := ask_before.rule_for(arguments, rules):
            _require_approval(arguments, rule)
        return
    if mode == "refuse":
        if rule := ask_before.rule_for(arguments, rules):
            _refuse(f"untildone: `{rule}` needs the user's approval, so it was not run.")
        return
    script = json.load(sys.stdin.buffer)["tool_input"].get("command", "")
    approved = []
    for command, rule in ask_before.covered(script, rules):
        _require_approval(command, rule)
        approved.append(command)
    if mode == "grant":
        is_allowed = arguments and _policy_allows(arguments[0], script)
        if is_allowed or (approved and _runs_only(script, approved)):
            print(json.dumps(_GRANTED))


def _policy_allows(policy: str, script: str) -> bool:
    checks, approved, folders = json.loads(policy)
    return allows(checks, approved, folders, script, reads_files=False)


def _require_approval(argv: list[str], rule: str) -> None:
    import shlex

    from untildone.agents.inbox_client import ask_supervisor

    request: dict[str, object] = {"kind": "ask", "command": shlex.join(argv), "rule": rule}
    approved, reason = ask_supervisor(request, APPROVAL_TIMEOUT_SECONDS)
    if not approved:
        _refuse(reason)


def _runs_only(script: str, approved: list[list[str]]) -> bool:
    """Whether the script is only approved commands: no redirection, expansion or assignment."""
    from untildone.system.shell_syntax import parse

    parsed = parse(script)
    if not parsed.is_well_formed or {">", "$", "`"}.intersection(script.replace("2>&1", "")):
        return False
    return all(each.words in approved and not each.assignments for each in parsed.commands)


def _refuse(reason: str) -> None:
    print(reason, file=sys.stderr)
    sys.exit(2)


if __name__ == "__main__":
    try:
        main(json.loads(sys.argv[1]), sys.argv[2], sys.argv[3:])
    except Exception as error:
        _refuse(
            "untildone could not check this command against askBefore, "
            f"so it was not run: {error!r}"
        )
