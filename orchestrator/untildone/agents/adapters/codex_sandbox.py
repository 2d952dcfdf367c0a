"""Which sandbox Codex runs in: the one that the user has chosen, or else `workspace-write`."""

import json
import os
import tomllib
from pathlib import Path
from typing import Any

from msgspec import Struct

from untildone.agents.adapter import Job, Limits
from untildone.agents.flags import CommandLine
from untildone.agents.tree_settings import (
    CODEX_PROJECT,
    change_warnings,
    files_named,
    merged,
    read_settings,
    users_text,
    was_written,
)

NO_SANDBOX = ("-s", "danger-full-access")  # for inside ours, since sandboxes do not nest
_UNSANDBOXED_FLAGS = ("--dangerously-bypass-approvals-and-sandbox", "--yolo")
_SYSTEM_CONFIG = Path("/etc/codex/config.toml")
_BUILT_IN_PROFILES = {
    ":read-only": "read-only",
    ":workspace": "workspace-write",
    ":danger-full-access": "danger-full-access",
}
_READ_ONLY_WARNING = (
    "your codex settings choose the read-only sandbox, in which it cannot edit; "
    "`-s workspace-write` on the codex command outranks them"
)


class Sandbox(Struct, frozen=True):
    """What a turn's command line needs for its sandbox."""

    flags: tuple[str, ...]
    limits: Limits | None
    warnings: tuple[str, ...]


def sandbox_for(given: CommandLine, job: Job) -> Sandbox:
    """Return what to add to the user's command. A project's changed settings are not loaded."""
    own = _own_config(given)
    files = files_named(job, CODEX_PROJECT)
    folders = [file.parent.parent for file in files]
    project = {}
    if any(
        _table(_table(own, "projects"), str(each)).get("trust_level") == "trusted"
        for each in folders
    ):
        project = merged(_parse(users_text(job, file)) for file in files)
    overrides = merged(map(_override, given.values("-c", "--config")))

    changed = [file for file in files if was_written(job, file)]
    flags = _distrust(folders) if changed else ()
    warnings = change_warnings(job, changed)
    if given.has(*_UNSANDBOXED_FLAGS, "--approve-for-me"):
        return Sandbox(flags, None, warnings)
    if job.is_isolated:
        return Sandbox((*flags, *NO_SANDBOX), None, warnings)

    typed_mode = given.value("-s", "--sandbox") or _mode(overrides)
    mode = typed_mode or _mode(merged([own, project]))
    # The project's file may be gone or not loaded, so its mode is passed on.
    if not typed_mode and (not mode or _mode(project)):
        mode = mode or "workspace-write"
        if mode in _BUILT_IN_PROFILES.values():
            flags += ("-s", mode)
        elif changed:  # a permission profile that only the changed file defines
            flags += ("-s", mode := "read-only")
    if mode == "read-only" and not typed_mode:
        warnings += (_READ_ONLY_WARNING,)
    in_force = merged([own, {} if changed else project, overrides])
    return Sandbox(flags, _limits(mode, in_force, given), warnings)


def chosen_model(given: CommandLine, home: Path) -> str:
    """Return the model that the arguments or the user's own settings name, or ""."""
    settings = merged([_own_config(given, home), *map(_override, given.values("-c", "--config"))])
    return given.value("-m", "--model") or str(settings.get("model", ""))


def _own_config(given: CommandLine, home: Path | None = None) -> dict[str, Any]:
    """Return the settings from outside the tree: the system's, the user's and their profile's."""
    home = home or Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
    files = [_SYSTEM_CONFIG]
    if not given.has("--ignore-user-config"):
        files.append(home / "config.toml")
    if profile := given.value("-p", "--profile"):
        files.append(home / f"{profile}.config.toml")
    return merged(_parse(read_settings(file)) for file in files)


def _mode(config: dict[str, Any]) -> str:
    """Return the sandbox mode or the permission profile that the settings choose, or ""."""
    chosen = str(config.get("sandbox_mode") or config.get("default_permissions") or "")
    return _BUILT_IN_PROFILES.get(chosen, chosen)


def _limits(mode: str, config: dict[str, Any], given: CommandLine) -> Limits | None:
    if mode == "read-only":
        return Limits(sandbox=mode)
    if mode != "workspace-write":
        return None
    options = _table(config, "sandbox_workspace_write")
    roots = options.get("writable_roots")
    writable = (*given.values("--add-dir"), *map(str, roots if isinstance(roots, list) else ()))
    return Limits(sandbox=mode, has_network=bool(options.get("network_access")), writable=writable)


def _distrust(folders: list[Path]) -> tuple[str, ...]:
    """Return the flag with which Codex loads nothing from `.codex` in these folders."""
    paths = (json.dumps(str(folder), ensure_ascii=False) for folder in folders)
    entries = ",".join(f'{path}={{trust_level="untrusted"}}' for path in paths)
    return ("-c", f"projects={{{entries}}}")


def _override(setting: str) -> dict[str, Any]:
    """Read the value of a `-c`. As for Codex, what is not TOML is a string."""
    key, _, value = setting.partition("=")
    return _parse(setting) or _parse(f"{key}={json.dumps(value.strip())}")


def _table(config: dict[str, Any], key: str) -> dict[str, Any]:
    table = config.get(key)
    return table if isinstance(table, dict) else {}


def _parse(text: str) -> dict[str, Any]:
    """Return no settings for a broken file, which Codex itself reports."""
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError):
        return {}
