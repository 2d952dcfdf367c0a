"""Adding our stop hooks to an agent's project settings and removing them. Nothing else changes."""

import contextlib
import json
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from untildone.contract.files import read_text
from untildone.errors import Invalid, WriteFailed
from untildone.workspace import writer

# Checks and judges have their own timeouts. When the CLI's expires, it lets the agent stop.
TIMEOUT_SECONDS = 24 * 3600
_EVENTS = {"UserPromptSubmit": "start", "Stop": "stop"}
_OUR_COMMAND = re.compile(r"-m untildone hook (start|stop)\b")


class HookFile(Struct, frozen=True):
    """Where an agent's hooks go, and what the user must do to switch them on."""

    path: str
    advice: str


HOOK_FILES = {
    "claude": HookFile(".claude/settings.local.json", "Start claude in this folder."),
    "codex": HookFile(
        ".codex/hooks.json",
        "Start codex here, trust the project, and trust the two hooks in /hooks.",
    ),
    "pi": HookFile(
        ".pi/extensions/untildone.js",
        "Start pi here and trust the project, or pass --approve.",
    ),
}


@contextlib.contextmanager
def installing(agent: str, cwd: Path, commands: dict[str, Sequence[str]]) -> Iterator[None]:
    """Install the hooks, and restore the file if the block fails.

    `commands` holds the argv for `start` and for `stop`.
    """
    file = cwd / HOOK_FILES[agent].path
    content = _pi_extension(commands) if agent == "pi" else _settings_with_hooks(file, commands)
    before = file.read_bytes() if file.is_file() else None
    _write_or_remove(file, content, cwd)
    try:
        yield
    except BaseException:
        _write_or_remove(file, before, cwd)
        raise


def uninstall(agent: str, cwd: Path) -> bool:
    """Remove our hooks, and return whether there were any."""
    file = cwd / HOOK_FILES[agent].path
    if not file.is_file():
        return False
    if agent == "pi":
        _write_or_remove(file, None, cwd)
        return True
    settings, indent = _read_settings(file)
    hooks = _without_ours(settings.get("hooks", {}))
    if hooks == settings.get("hooks", {}):
        return False
    if hooks:
        settings["hooks"] = hooks
    else:
        del settings["hooks"]
    keeps_file = settings or file.is_symlink()
    _write_or_remove(file, _encode(settings, indent) if keeps_file else None, cwd)
    return True


def _pi_extension(commands: dict[str, Sequence[str]]) -> bytes:
    source = Path(__file__).with_name("pi_stop_hook.js").read_text(encoding="utf-8")
    return source.replace("COMMANDS = {}", f"COMMANDS = {json.dumps(commands)}").encode()


def _settings_with_hooks(file: Path, commands: dict[str, Sequence[str]]) -> bytes:
    settings, indent = _read_settings(file)
    hooks = _without_ours(settings.get("hooks", {}))
    for event, verb in _EVENTS.items():
        command = shlex.join(commands[verb])
        ours = {"type": "command", "command": command, "timeout": TIMEOUT_SECONDS}
        hooks[event] = [*hooks.get(event, []), {"hooks": [ours]}]
    return _encode({**settings, "hooks": hooks}, indent)


def _read_settings(file: Path) -> tuple[dict[str, Any], str]:
    """Return the settings, and the indent that they are written with."""
    text = read_text(file, str(file)) if file.exists() else ""
    remedy = "Fix it, then try again. It is left as it was."
    try:
        settings = json.loads(text if text.strip() else "{}")
    except (ValueError, RecursionError) as error:
        raise Invalid(f"{file} is not plain JSON: {error}.", remedy) from None
    if not _has_expected_shape(settings):
        raise Invalid(f"{file} is not an object whose `hooks` holds a list for each event.", remedy)
    indent = re.search(r"^[ \t]+(?=\")", text, re.MULTILINE)
    return settings, indent[0] if indent else "  "


def _has_expected_shape(settings: object) -> bool:
    hooks = settings.get("hooks", {}) if isinstance(settings, dict) else None
    if not isinstance(hooks, dict):
        return False
    return all(isinstance(hooks.get(event, []), list) for event in _EVENTS)


def _without_ours(hooks: dict[str, Any]) -> dict[str, Any]:
    """Return the hooks without ours, and without the events that this leaves empty."""
    kept = dict(hooks)
    for event in filter(hooks.get, _EVENTS):
        kept[event] = [rest for group in hooks[event] for rest in _group_without_ours(group)]
        if not kept[event]:
            del kept[event]
    return kept


def _group_without_ours(group: Any) -> list[Any]:
    """Return a list of the group without our hooks, or an empty list if it had only ours."""
    match group:
        case {"hooks": [_, *_] as entries}:
            others = [entry for entry in entries if not _is_ours(entry)]
            return [{**group, "hooks": others}] if others else []
    return [group]


def _is_ours(entry: object) -> bool:
    return isinstance(entry, dict) and bool(_OUR_COMMAND.search(str(entry)))


def _encode(settings: dict[str, Any], indent: str) -> bytes:
    text = json.dumps(settings, indent=indent, ensure_ascii=False) + "\n"
    return text.encode(errors="backslashreplace")


def _write_or_remove(file: Path, content: bytes | None, cwd: Path) -> None:
    try:
        if content is None:
            writer.remove_file(file, empty_folders_below=cwd)
        else:
            writer.replace_file(file.resolve(), content)  # resolved, so that a link stays a link
    except WriteFailed as error:
        raise Invalid(error.cause, error.remedy) from None
