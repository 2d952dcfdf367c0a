"""The settings that make a CLI call `ask_hook` before each shell command."""

import json
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from untildone.agents.ask_hook import APPROVAL_TIMEOUT_SECONDS
from untildone.system.ask_before import words_of
from untildone.system.process import own_module

PI_EXTENSION = Path(__file__).with_name("pi_ask_before.js")
PI_VARIABLE = "UNTILDONE_ASK_HOOK"


def enforceable(rules: Sequence[str]) -> list[str]:
    """Return the rules that are commands. The others are prose, which no hook can match."""
    return [rule for rule in rules if words_of(rule)]


def hook_argv(rules: Sequence[str], *mode: str) -> list[str]:
    """Return the command that runs the hook. `ask_hook` describes the modes."""
    return own_module("untildone.agents.ask_hook", json.dumps(enforceable(rules)), *mode)


def command_hook(rules: Sequence[str], *mode: str) -> dict[str, Any]:
    """Return the hook as an entry for Claude's or Codex's settings."""
    # Only exit 2 stops a tool, so a hook that cannot start must exit 2 as well.
    command = f"{shlex.join(hook_argv(rules, *mode))} || exit 2"
    return {"type": "command", "command": command, "timeout": 2 * APPROVAL_TIMEOUT_SECONDS}
