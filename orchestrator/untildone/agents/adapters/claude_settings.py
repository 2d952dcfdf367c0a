"""Claude Code's `--settings`. Only the last one counts, so ours must carry the user's."""

import json
import os
from pathlib import Path
from typing import Any

from untildone.agents.adapter import Job
from untildone.agents.ask_hook_config import command_hook
from untildone.agents.flags import Parsed

# How it logs in and which model it reaches: all that a judge takes from the user's --settings.
_LOGIN_KEYS = (
    "env",
    "model",
    "modelOverrides",
    "apiKeyHelper",
    "awsAuthRefresh",
    "awsCredentialExport",
)
_MANAGED_FOLDERS = ("/etc/claude-code", "/Library/Application Support/ClaudeCode")


def home() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")


def with_ask_hook(given: Parsed, job: Job, grants: bool) -> dict[str, Any] | None:
    """None where hooks are off, or the user's settings make no sense to us: they are left alone then."""
    own = _given(given, job)
    if own is None or given.has("--bare", "--safe-mode") or _hooks_are_off(own, job):
        return None
    hooks = own.get("hooks") or {}
    if not isinstance(hooks, dict) or not isinstance(
        earlier := hooks.get("PreToolUse") or [], list
    ):
        return None
    mode = ["grant", *(command.strip() for command in job.commands)] if grants else ["hook"]
    ours = {"matcher": "Bash|Monitor|PowerShell", "hooks": [command_hook(job.ask_before, *mode)]}
    # Said outright, so that an edit to the project's settings in mid-turn does not switch the hook off.
    return {**own, "disableAllHooks": False, "hooks": {**hooks, "PreToolUse": [*earlier, ours]}}


def for_login(given: Parsed, job: Job) -> dict[str, Any]:
    return {key: value for key, value in (_given(given, job) or {}).items() if key in _LOGIN_KEYS}


def file_in(given: Parsed) -> str:
    value = given.value("--settings")
    return "" if value.lstrip().startswith("{") else value


def _given(given: Parsed, job: Job) -> dict[str, Any] | None:
    return (
        _read(job.cwd / name)
        if (name := file_in(given))
        else _parse(given.value("--settings") or "{}")
    )


def _hooks_are_off(own: dict[str, Any], job: Job) -> bool:
    files = [
        home() / "settings.json",
        job.cwd / ".claude/settings.json",
        job.cwd / ".claude/settings.local.json",
    ]
    files += [Path(folder, "managed-settings.json") for folder in _MANAGED_FOLDERS]
    layers = [own, *filter(None, map(_read, files))]
    by_variable = os.environ.get("CLAUDE_CODE_SIMPLE") or os.environ.get("CLAUDE_CODE_SAFE_MODE")
    return bool(by_variable) or any(
        each.get("disableAllHooks") or each.get("allowManagedHooksOnly") for each in layers
    )


def _read(file: Path) -> dict[str, Any] | None:
    try:
        return _parse(file.read_bytes()) if file.is_file() else None
    except OSError:
        return None


def _parse(text: str | bytes) -> dict[str, Any] | None:
    try:
        settings = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return settings if isinstance(settings, dict) else None
