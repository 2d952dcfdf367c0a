"""The adapter for OpenCode, which may edit and run commands by default, and has no last event."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from untildone.agents.adapter import (
    Activity,
    Finished,
    Identified,
    Job,
    Launch,
    Profile,
    Said,
    Signal,
    Used,
)
from untildone.agents.faults import classify
from untildone.agents.flags import FlagSyntax, prompt_from
from untildone.agents.tools import describe_tool
from untildone.core.replies import Fault, FaultKind, Usage

SYNTAX = FlagSyntax(
    one="--log-level --command -s --session -m --model --agent --format --title --attach -p "
    "--password -u --username --dir --port --variant --prompt",
    many="-f --file",
)
_CONVERSATION_FLAGS = ("-c", "--continue", "-s", "--session", "--fork")
_ERRORS: dict[str, FaultKind] = {"ProviderAuthError": "login", "ContextOverflowError": "context"}
_WRITING_TOOLS = ("edit", "write", "bash")
_ALLOW_TOOL = (
    "Allow it under `permission` in opencode.json, or add `--auto` to the opencode command."
)
_READER_AGENT = "untildone-reader"
_READ_ONLY_RULES: dict[str, Any] = {
    "*": "deny",
    "edit": "deny",
    "bash": "deny",
    "task": "deny",
    "read": {"*": "allow", "*.env": "deny", "*.env.*": "deny"},
    "grep": "allow",
    "glob": "allow",
}


class OpenCode:
    """The `Adapter` for `opencode`."""

    profile = Profile(
        "opencode",
        programs=("opencode", "opencode-ai"),
        tested_version="1.19.5",
        reports_cost=True,
        reports_tokens=True,
        resumes=True,
        isolates=True,
        takes_images=True,
        login_remedy="Run `opencode auth login`, or set the provider's API key; "
        "then run the same command again.",
    )

    def prompt_in(self, arguments: list[str]) -> str:
        given = SYNTAX.parse(arguments)
        words = given.words[1:] if given.words[:1] == ("run",) else given.words
        return prompt_from([*given.values("--prompt"), *words])

    def model_in(self, arguments: list[str]) -> str:
        return SYNTAX.parse(arguments).value("-m", "--model")

    def work(self, launcher: list[str], arguments: list[str], job: Job) -> Launch:
        given = SYNTAX.parse(arguments)
        replaced = ["--prompt", "--format"]
        if job.conversation:
            replaced += _CONVERSATION_FLAGS
        argv = [*launcher, "run", *given.without(*replaced), "--format", "json"]
        argv += given.unless_given("--title", "untildone")  # making one up costs a model request
        if job.conversation:
            argv += ["--session", job.conversation.id]
        auto = given.unless_given("--auto") if job.is_isolated else []
        argv += auto
        env = {}
        if job.readable and "--auto" not in argv and "OPENCODE_PERMISSION" not in os.environ:
            # Otherwise reading a check's log asks for permission, which ends a headless turn.
            env["OPENCODE_PERMISSION"] = json.dumps(_allow_folder(job.readable))
        granted = (*auto, *(f"{name}={value}" for name, value in env.items()))
        reader = _EventReader()
        return Launch(argv, env, granted=granted, on_event=reader.read, on_exit=reader.close)

    def consult(self, launcher: list[str], arguments: list[str], job: Job) -> Launch:
        """Run in an empty folder: in the tree, reading a file loads the AGENTS.md beside it."""
        empty = job.scratch / "empty"
        model = SYNTAX.parse(arguments).only("-m", "--model", "--variant")
        argv = [*launcher, "run", *model, "--agent", _READER_AGENT]
        argv += [f"--file={image}" for image in job.images]
        argv += ["--format", "json", "--title", "untildone"]
        rules = _READ_ONLY_RULES | _allow_folder(job.readable or job.cwd)
        # The rules are given twice. An agent's own outrank the user's settings, but if our agent
        # cannot be added, OpenCode gives an unknown agent every tool.
        env = {
            "OPENCODE_PERMISSION": json.dumps(rules),
            "OPENCODE_DISABLE_PROJECT_CONFIG": "1",
            **_config_with_reader_agent(rules),
        }
        reader = _EventReader()
        return Launch(
            argv,
            env,
            empty,
            prepare=lambda: empty.mkdir(exist_ok=True),
            on_event=reader.read,
            on_exit=reader.close,
        )


def _allow_folder(folder: Path) -> dict[str, Any]:
    return {"external_directory": {f"{folder}/*": "allow"}}


def _config_with_reader_agent(rules: dict[str, Any]) -> dict[str, str]:
    """Return the variable for the user's inline configuration, with our read-only agent added."""
    agent = {"mode": "primary", "permission": rules}
    try:
        config = json.loads(os.environ.get("OPENCODE_CONFIG_CONTENT") or "{}")
        config["agent"] = {**config.get("agent", {}), _READER_AGENT: agent}
    except (ValueError, TypeError, AttributeError):  # for example, it has comments
        return {}
    return {"OPENCODE_CONFIG_CONTENT": json.dumps(config)}


class _EventReader:
    """Turns the JSON events of one call into signals."""

    def __init__(self) -> None:
        self._usage = Usage()
        self._fault: Fault | None = None

    def read(self, event: dict[str, Any]) -> Iterator[Signal]:
        part = event.get("part") or {}
        yield Identified(event.get("sessionID", ""))
        match event:
            case {"type": "step_start"}:
                self._fault = None
                yield Activity("thinking")
            case {"type": "text"}:
                yield Said(part.get("text", ""))
            case {"type": "tool_use", "part": {"state": dict(state)}}:
                tool = part.get("tool")
                action = describe_tool(tool, state.get("input"))
                if "rejected permission" in state.get("error", "") and tool in _WRITING_TOOLS:
                    message = f"opencode asked for permission to {action[:200]}"
                    self._fault = Fault("denied", message, _ALLOW_TOOL)
                yield Activity(action)
            case {"type": "step_finish"}:
                self._usage += Usage(part.get("cost"), _tokens(part.get("tokens") or {}))
                yield Used(self._usage)
                if part.get("reason") == "stop":
                    yield Finished()
            case {"type": "error", "error": dict(error)}:
                name = error.get("name", "")
                data = error.get("data") or {}
                message = data.get("message") or name
                self._fault = classify(message, data.get("statusCode"), _ERRORS.get(name))
                yield Activity(self._fault.message)  # it may still compact its context and continue

    def close(self, _stdout: str) -> Iterator[Signal]:
        if self._fault:
            yield Finished(self._fault)


def _tokens(counts: dict[str, Any]) -> int:
    uncached = sum(counts.get(name) or 0 for name in ("input", "output", "reasoning"))
    cached = sum((counts.get("cache") or {}).values())
    return int(uncached + cached)
