"""Reading Claude Code's settings, and building a `--settings` that includes the user's own."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from untildone.agents.adapter import Job
from untildone.agents.flags import CommandLine
from untildone.agents.tree_settings import (
    CLAUDE_LOCAL,
    CLAUDE_PROJECT,
    differs,
    files_named,
    merged,
    read_settings,
    users_text,
    was_written,
)

UNASKING_MODES = ("bypassPermissions", "auto")  # in these a command needs no allow rule
_MODES = ("default", "manual", "acceptEdits", "plan", "dontAsk", *UNASKING_MODES)
_SOURCES: tuple[str, ...] = ("user", "project", "local")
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


class UsersSettings:
    """The settings that the user means for a turn, whatever the agent has written in the tree.

    A source whose file has changed during the run is not loaded. What the user had in that file
    goes into `--settings` instead, so that their deny rules and hooks still hold.
    """

    def __init__(self, given: CommandLine, job: Job) -> None:
        sources = _SOURCES
        if given.has("--setting-sources"):
            sources = tuple(map(str.strip, given.value("--setting-sources").split(",")))
        project = [job.cwd / CLAUDE_PROJECT] if "project" in sources else []
        local = files_named(job, CLAUDE_LOCAL) if "local" in sources else []
        # `--settings` outranks the local file, so that is replaced whenever the project's is.
        replaced = []
        if any(differs(job, file) for file in project + local):
            replaced = project + local if any(differs(job, file) for file in project) else local
        self.changed = [file for file in project + local if was_written(job, file)]
        self.sources: list[str] | None = None  # for `--setting-sources`, if one is left out
        if replaced:
            # Leaving out the project costs its CLAUDE.md, and a missing file needs no leaving out.
            left_out = ["local", *("project" for file in project if was_written(job, file))]
            self.sources = [source for source in sources if source not in left_out]

        typed = _given_settings(given, job)
        file = job.cwd / file_in(given)
        self.must_be_passed = bool(replaced) or differs(job, file)
        self.changed += [file] if was_written(job, file) else []
        # For `--settings`. None if the user's own is unreadable, which claude then reports.
        self.flag = None
        if typed is not None:
            self.flag = merged([*(_from_tree(job, file) for file in replaced), typed])

        user = [_read(home() / "settings.json")] if "user" in sources else []
        in_tree = (_from_tree(job, file) for file in project + local)
        self._all = merged([*user, *in_tree, typed or {}, *map(_read, _managed_files())])
        self._is_bare = given.has("--bare", "--safe-mode")

    @property
    def default_mode(self) -> str:
        """The `defaultMode` in force, or ""."""
        mode = self._permissions.get("defaultMode")
        return mode if mode in _MODES else ""

    @property
    def allow_rules(self) -> list[str]:
        rules = self._permissions.get("allow")
        return list(map(str, rules)) if isinstance(rules, list) else []

    @property
    def _permissions(self) -> dict[str, Any]:
        permissions = self._all.get("permissions")
        return permissions if isinstance(permissions, dict) else {}

    def with_hook(self, hook: dict[str, Any]) -> dict[str, Any] | None:
        """Return `flag` with a hook for shell commands, or None if claude would not run it."""
        variables = map(os.environ.get, ("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"))
        keys = map(self._all.get, ("disableAllHooks", "allowManagedHooksOnly"))
        if self.flag is None or self._is_bare or any(variables) or any(keys):
            return None
        ours = {"matcher": "Bash|Monitor|PowerShell", "hooks": [hook]}
        # `disableAllHooks`, so that editing the project's settings cannot switch ours off.
        return merged([self.flag, {"disableAllHooks": False, "hooks": {"PreToolUse": [ours]}}])


def for_login(given: CommandLine, job: Job) -> dict[str, Any]:
    """Return the part of the user's settings that chooses the login and the model."""
    settings = _given_settings(given, job) or {}
    return {key: value for key, value in settings.items() if key in _LOGIN_KEYS}


def file_in(given: CommandLine) -> str:
    """Return the file that `--settings` names, or "" if it is absent or inline JSON."""
    value = given.value("--settings")
    return "" if value.lstrip().startswith("{") else value


def _given_settings(given: CommandLine, job: Job) -> dict[str, Any] | None:
    if name := file_in(given):
        return _parse(users_text(job, job.cwd / name))
    return _parse(given.value("--settings") or "{}")


def _from_tree(job: Job, file: Path) -> dict[str, Any]:
    """Return a file's settings, without the permissions that claude does not take from there."""
    settings = _parse(users_text(job, file)) or {}
    if not file.parent.is_dir():  # as in a copy, if git ignores the folder and the hooks' scripts
        settings.pop("hooks", None)
    permissions = settings.get("permissions")
    if isinstance(permissions, dict):
        if permissions.get("defaultMode") in UNASKING_MODES:
            del permissions["defaultMode"]
        if file.match(CLAUDE_PROJECT):  # these count only in a folder that the user has trusted
            permissions.pop("allow", None)
            permissions.pop("additionalDirectories", None)
    return settings


def _managed_files() -> Iterator[Path]:
    for folder in map(Path, _MANAGED_FOLDERS):
        yield folder / "managed-settings.json"
        yield from sorted(folder.glob("managed-settings.d/*.json"))


def _read(file: Path) -> dict[str, Any]:
    return _parse(read_settings(file)) or {}


def _parse(text: str) -> dict[str, Any] | None:
    try:
        settings = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return settings if isinstance(settings, dict) else None
