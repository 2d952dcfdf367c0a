"""Building Claude Code's `--settings`. Only the last one counts, so ours includes the user's."""

import json
import os
from pathlib import Path
from typing import Any

from untildone.agents.adapter import Job
from untildone.agents.ask_hook_config import command_hook
from untildone.agents.flags import CommandLine

# The login and the model: all that a judge takes from the user's --settings.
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
    """Return Claude Code's configuration folder."""
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")


def with_ask_hook(given: CommandLine, job: Job, grants: bool) -> dict[str, Any] | None:
    """Return the user's settings plus our hook, or None if hooks are off or they are unreadable.

    With `grants`, the hook also lets the checks past Claude's permission rules.
    """
    settings = _user_settings(given, job)
    if settings is None or given.has("--bare", "--safe-mode") or _hooks_are_off(settings, job):
        return None
    hooks = settings.get("hooks") or {}
    if not isinstance(hooks, dict):
        return None
    existing = hooks.get("PreToolUse") or []
    if not isinstance(existing, list):
        return None
    mode = ["grant", *map(str.strip, job.commands)] if grants else ["hook"]
    ours = {"matcher": "Bash|Monitor|PowerShell", "hooks": [command_hook(job.ask_before, *mode)]}
    return {
        **settings,
        "disableAllHooks": False,  # so that editing the project's settings cannot switch ours off
        "hooks": {**hooks, "PreToolUse": [*existing, ours]},
    }


def for_login(given: CommandLine, job: Job) -> dict[str, Any]:
    """Return the part of the user's settings that chooses the login and the model."""
    settings = _user_settings(given, job) or {}
    return {key: value for key, value in settings.items() if key in _LOGIN_KEYS}


def file_in(given: CommandLine) -> str:
    """Return the file that `--settings` names, or "" if it is absent or inline JSON."""
    value = given.value("--settings")
    return "" if value.lstrip().startswith("{") else value


def _user_settings(given: CommandLine, job: Job) -> dict[str, Any] | None:
    if name := file_in(given):
        return _read(job.cwd / name)
    return _parse(given.value("--settings") or "{}")


def _hooks_are_off(settings: dict[str, Any], job: Job) -> bool:
    if os.environ.get("CLAUDE_CODE_SIMPLE") or os.environ.get("CLAUDE_CODE_SAFE_MODE"):
        return True
    files = [
        home() / "settings.json",
        job.cwd / ".claude/settings.json",
        job.cwd / ".claude/settings.local.json",
        *(Path(folder, "managed-settings.json") for folder in _MANAGED_FOLDERS),
    ]
    layers = [settings, *filter(None, map(_read, files))]
    return any(each.get("disableAllHooks") or each.get("allowManagedHooksOnly") for each in layers)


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
