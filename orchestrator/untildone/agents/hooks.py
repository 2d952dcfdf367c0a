"""Putting our hooks into an agent's project settings, and taking them out, with all else left as it was."""

import contextlib
import json
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from untildone.contract.files import read_text
from untildone.errors import Invalid
from untildone.system.paths import write_atomically

TIMEOUT_SECONDS = (
    24 * 3600
)  # checks and judges have timeouts of their own; the CLI's would wave the stop through
_EVENTS = {"UserPromptSubmit": "start", "Stop": "stop"}
_OURS = re.compile(r"-m untildone hook (start|stop)\b")


class HookFile(Struct, frozen=True):
    path: str
    advice: str


HOOK_FILES = {
    "claude": HookFile(".claude/settings.local.json", "Start claude in this folder."),
    "codex": HookFile(
        ".codex/hooks.json",
        "Start codex here, trust the project, and trust the two hooks in /hooks.",
    ),
    "pi": HookFile(
        ".pi/extensions/untildone.js", "Start pi here and trust the project, or pass --approve."
    ),
}


@contextlib.contextmanager
def installing(agent: str, cwd: Path, commands: dict[str, Sequence[str]]) -> Iterator[None]:
    """`commands` are the argv for `start` and `stop`. If the block fails, the file goes back to what it was."""
    file = cwd / HOOK_FILES[agent].path
    if agent == "pi":
        source = Path(__file__).with_name("pi_stop_hook.js").read_text(encoding="utf-8")
        content = source.replace("COMMANDS = {}", f"COMMANDS = {json.dumps(commands)}").encode()
    else:
        settings, indent = _read(file)
        hooks = _without_ours(settings.get("hooks", {}))
        for event, verb in _EVENTS.items():
            ours = {
                "type": "command",
                "command": shlex.join(commands[verb]),
                "timeout": TIMEOUT_SECONDS,
            }
            hooks[event] = [*hooks.get(event, []), {"hooks": [ours]}]
        content = _encoded({**settings, "hooks": hooks}, indent)
    before = file.read_bytes() if file.is_file() else None
    _put(file, content, cwd)
    try:
        yield
    except BaseException:
        _put(file, before, cwd)
        raise


def uninstall(agent: str, cwd: Path) -> bool:
    """Whether there was anything to take out."""
    file = cwd / HOOK_FILES[agent].path
    if not file.is_file():
        return False
    content = None
    if agent != "pi":
        settings, indent = _read(file)
        if (hooks := _without_ours(settings.get("hooks", {}))) == settings.get("hooks", {}):
            return False
        rest = {
            key: hooks if key == "hooks" else value
            for key, value in settings.items()
            if hooks or key != "hooks"
        }
        content = _encoded(rest, indent) if rest or file.is_symlink() else None
    _put(file, content, cwd)
    return True


def _read(file: Path) -> tuple[dict[str, Any], str]:
    """The settings, and the indent that they are written with."""
    text = read_text(file, str(file)) if file.exists() else ""
    remedy = "Mend it, then try again. It is left as it was."
    try:
        settings = json.loads(text if text.strip() else "{}")
    except (ValueError, RecursionError) as error:
        raise Invalid(f"{file} is not plain JSON: {error}.", remedy) from None
    hooks = settings.get("hooks", {}) if isinstance(settings, dict) else None
    if not isinstance(hooks, dict) or not all(
        isinstance(hooks.get(event, []), list) for event in _EVENTS
    ):
        raise Invalid(f"{file} is not an object whose `hooks` holds a list for each event.", remedy)
    indent = re.search(r"^[ \t]+(?=\")", text, re.MULTILINE)
    return settings, indent[0] if indent else "  "


def _without_ours(hooks: dict[str, Any]) -> dict[str, Any]:
    kept = dict(hooks)
    for event in (event for event in _EVENTS if hooks.get(event)):
        kept[event] = [rest for group in hooks[event] for rest in _group_without_ours(group)]
        if not kept[event]:
            del kept[event]
    return kept


def _group_without_ours(group: Any) -> list[Any]:
    match group:
        case {"hooks": [_, *_] as entries}:
            theirs = [
                each for each in entries if not (isinstance(each, dict) and _OURS.search(str(each)))
            ]
            return [{**group, "hooks": theirs}] if theirs else []
    return [group]


def _encoded(settings: dict[str, Any], indent: str) -> bytes:
    return (json.dumps(settings, indent=indent, ensure_ascii=False) + "\n").encode(
        errors="backslashreplace"
    )


def _put(file: Path, content: bytes | None, cwd: Path) -> None:
    """Writes through a link and keeps the mode. None removes the file, and the folders that this leaves empty."""
    try:
        if content is None:
            file.unlink(missing_ok=True)
            with contextlib.suppress(OSError):
                for folder in file.relative_to(cwd).parents[:-1]:
                    (cwd / folder).rmdir()
            return
        target = file.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        mode = target.stat().st_mode if target.exists() else None
        write_atomically(target, content)
        if mode is not None:
            target.chmod(mode)
    except OSError as error:
        raise Invalid(f"Cannot write {file}: {error.strerror}.", "Check its permissions.") from None
