"""The fewest permissions that let Claude Code edit the tree, run the checks and read their logs."""

import re

from untildone.agents.adapter import Job
from untildone.agents.command_permissions import AllowedCommand, allowed_commands


def least_permissions(job: Job) -> tuple[str, ...]:
    """Return the permission flags for a user who gave none."""
    rules = dict.fromkeys(map(_bash_rule, allowed_commands(job.commands)))
    return ("--permission-mode", "acceptEdits", "--allowedTools", *rules, *read_rules(job))


def read_rules(job: Job) -> list[str]:
    """Return the rule that lets it read `job.readable`, if there is such a folder."""
    return [f"Read(/{_escape(str(job.readable))}/**)"] if job.readable else []


def _bash_rule(command: AllowedCommand) -> str:
    text = _escape(command.text)
    # A `*` in a rule is a wildcard, and cannot be combined with the `:*` for more arguments.
    if command.is_prefix and "*" not in text:
        return f"Bash({text}:*)"
    return f"Bash({text})"


def _escape(text: str) -> str:
    return re.sub(r"[\\()]", r"\\\g<0>", text)
