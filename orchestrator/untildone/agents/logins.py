"""Ask a CLI whether its isolated call has a login. No question here reaches a model.

Each function returns why there is none, or "". An answer that is not understood is no reason to
refuse a run, so it gives "" too.
"""

import itertools
import json
import os
import re
import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from untildone.agents.adapter import Launch, Signal
from untildone.agents.registry import Agent
from untildone.core.replies import Reply
from untildone.system.text import one_line

Run = Callable[[Launch, str], Reply]  # the text is its standard input

_GEMINI_HAS_NO_LOGIN = 41
_CODEX_SYSTEM_FOLDER = Path("/etc/codex")
_CODEX_OVERRIDE = re.compile(r"-p|--profile|--oss|--ignore-user|\S*(?:provider|base_url|auth)")
_CODEX_VARIABLES = ("CODEX_API_KEY", "CODEX_ACCESS_TOKEN", "OPENAI_API_KEY", "OPENAI_BASE_URL")


def _claude(agent: Agent, launch: Launch, run: Run) -> str:
    argv = [*agent.launcher, "--safe-mode", *_flags(launch, "--setting-sources", "--settings")]
    status = run(_plain(launch, [*argv, "auth", "status"]), "").message
    return "claude is not logged in" if re.search(r'"loggedIn":\s*false', status) else ""


def _pi(agent: Agent, launch: Launch, run: Run) -> str:
    """Ask over RPC for the model that it chooses, and for those that it has a key for."""
    answers: dict[str, Any] = {}

    def collect(event: dict[str, Any]) -> list[Signal]:
        answers[event["command"]] = event["data"]
        return []

    argv = list(launch.argv)
    argv[argv.index("--mode", len(agent.launcher)) + 1] = "rpc"
    questions = (
        json.dumps({"type": name}) + "\n" for name in ("get_state", "get_available_models")
    )
    reply = run(replace(launch, argv=argv, on_event=collect), "".join(questions))
    match answers:
        case {"get_available_models": {"models": []}}:
            return "pi has a key for no model"
        case {
            "get_state": {"model": {"provider": provider}},
            "get_available_models": {"models": list(models)},
        }:
            has_key = any(model.get("provider") == provider for model in models)
            return "" if has_key else f"pi has no key for the provider {provider}"
    error = re.search(r"^Error: (.*)", reply.message, re.MULTILINE) if reply.exit_code else None
    return f"pi says: {one_line(error[1])}" if error else ""


def _codex(agent: Agent, launch: Launch, run: Run) -> str:
    """`codex login status` knows only the stored login, so the settings say whether it matters."""
    home = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
    overrides = any(map(_CODEX_OVERRIDE.match, agent.arguments))
    if overrides or _CODEX_SYSTEM_FOLDER.exists() or any("=" in word for word in agent.launcher):
        return ""
    try:
        config = tomllib.loads(_text_of(home / "config.toml"))
        provider = config.get("model_providers", {}).get(config.get("model_provider"), {})
        variable = str(provider.get("env_key", ""))
    except (ValueError, AttributeError, TypeError):
        return ""

    def is_set(name: str) -> bool:
        return bool(os.environ.get(name)) or name in _text_of(home / ".env")

    if "profile" in config or "openai_base_url" in config:
        return ""
    if config.get("model_provider", "openai") != "openai":
        return f"codex's provider needs {variable}" if variable and not is_set(variable) else ""
    if any(map(is_set, _CODEX_VARIABLES)):
        return ""
    status = run(_plain(launch, [*agent.launcher, "login", "status"]), "").message
    return "codex is not logged in" if "Not logged in" in status else ""


def _gemini(_: Agent, launch: Launch, run: Run) -> str:
    """It checks its login before it refuses an empty prompt."""
    reply = run(_plain(launch, launch.argv), "")
    if reply.exit_code != _GEMINI_HAS_NO_LOGIN:
        return ""
    said = (line for line in reply.message.splitlines() if not line.startswith("Warning:"))
    return f"gemini says: {one_line(' '.join(said), 300)}"


def _opencode(agent: Agent, launch: Launch, run: Run) -> str:
    """It knows a provider only if that is set up or has a key."""
    provider = agent.model.partition("/")[0]
    if not provider:
        return ""
    launcher = launch.argv[: len(agent.launcher)]  # as it is found from the judge's folder
    said = run(_plain(launch, [*launcher, "models", provider]), "").message
    return f"opencode has no provider {provider}" if "Provider not found" in said else ""


def _aider(_: Agent, launch: Launch, run: Run) -> str:
    """It names a missing key as it starts. Each offer, such as to open a page, is declined."""
    argv = [word for word in launch.argv if not word.startswith("--message-file")]
    said = run(_plain(launch, [*argv, "--show-model-warnings", "--exit"]), "n\n" * 5).message
    if "no API keys were provided" in said:
        return "aider has no model and no API key"
    model = re.search(r"^(?:Main model|Model): (\S+)", said, re.MULTILINE)
    warnings = re.findall(r"(\S+) expects .*\n(?:- .*\n)*?- (\w+_API_KEY): Not set", said)
    missing = dict(warnings).get(model[1]) if model else None
    return f"aider needs {missing}" if missing else ""


class Login(NamedTuple):
    """How to ask one CLI, and a project's files that can give it a login."""

    why_missing: Callable[[Agent, Launch, Run], str]
    project_files: tuple[str, ...]  # globs
    users_file: str  # where the same settings would reach the judge


LOGINS = {
    "claude": Login(_claude, (".claude/settings*.json",), "~/.claude/settings.json"),
    "pi": Login(_pi, (".pi/*.json", ".pi/extensions/*", ".pi/extensions/*/*"), "~/.pi/agent"),
    "codex": Login(_codex, (".codex/config.toml",), "~/.codex/config.toml"),
    "gemini": Login(_gemini, (".env", ".gemini/.env", ".gemini/settings.json"), "~/.gemini"),
    "opencode": Login(
        _opencode, ("opencode.json*", ".opencode/opencode.json*", ".env"), "~/.config/opencode"
    ),
    "aider": Login(_aider, (".env", ".aider.conf.yml"), "~/.env or ~/.aider.conf.yml"),
}


def project_settings(login: Login, cwd: Path) -> Iterator[tuple[Path, str]]:
    """Yield each of the project's files that the agent loads and a judge does not, and its text."""
    for folder in (cwd, *cwd.parents):
        if folder == Path.home():
            return
        for pattern in login.project_files:
            for file in sorted(folder.glob(pattern)):
                yield file, _text_of(file)


def _text_of(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8", errors="replace") if file.is_file() else ""
    except OSError:
        return ""


def _plain(launch: Launch, argv: list[str]) -> Launch:
    """Return a command with the launch's folder, variables and files, whose output is text."""
    return replace(launch, argv=argv, on_event=None, on_exit=None, statuses={})


def _flags(launch: Launch, *names: str) -> list[str]:
    """Return these flags of the launch, each with its value."""
    pairs = itertools.pairwise(launch.argv)
    return [word for pair in pairs if pair[0] in names for word in pair]
