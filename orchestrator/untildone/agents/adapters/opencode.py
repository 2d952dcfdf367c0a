"""OpenCode. It may edit and run commands by default, and has no closing event."""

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
from untildone.agents.flags import Grammar, prompt_from
from untildone.agents.tools import describe_tool
from untildone.core.replies import Fault, FaultKind, Usage

_GRAMMAR = Grammar(
    one="--log-level --command -s --session -m --model --agent --format --title --attach -p --password -u --username "
    "--dir --port --variant --prompt",
    many="-f --file",
)
_CONVERSATION_FLAGS = ("-c", "--continue", "-s", "--session", "--fork")
_ERRORS: dict[str, FaultKind] = {"ProviderAuthError": "login", "ContextOverflowError": "context"}
_READER = "untildone-reader"


class OpenCode:
    profile = Profile(
        "opencode",
        programs=("opencode", "opencode-ai"),
        tested_version="1.19.5",
        reports_cost=True,
        reports_tokens=True,
        resumes=True,
        isolates=True,
        login_remedy="Run `opencode auth login`, or set the provider's API key; then run the same command again.",
    )

    def prompt_in(self, arguments: list[str]) -> str:
        given = _GRAMMAR.parse(arguments)
        return prompt_from([*given.values("--prompt"), *given.words[given.words[:1] == ("run",) :]])

    def model_in(self, arguments: list[str]) -> str:
        return _GRAMMAR.parse(arguments).value("-m", "--model")

    def work(self, launcher: list[str], arguments: list[str], job: Job) -> Launch:
        given = _GRAMMAR.parse(arguments)
        argv = [
            *launcher,
            "run",
            *given.without(
                "--prompt", "--format", *(_CONVERSATION_FLAGS if job.conversation else ())
            ),
        ]
        argv += [
            "--format",
            "json",
            *given.unless_given("--title", "untildone"),
        ]  # a title costs a model request
        if job.conversation:
            argv += ["--session", job.conversation.id]
        env = {}
        if job.readable and not given.has("--auto") and "OPENCODE_PERMISSION" not in os.environ:
            # Otherwise reading a check's log asks for permission, which ends a headless turn.
            env = {"OPENCODE_PERMISSION": json.dumps(_may_enter(job.readable))}
        granted = tuple(f"{name}={value}" for name, value in env.items())
        stream = _Stream()
        return Launch(argv, env, granted=granted, on_event=stream.read, on_exit=stream.close)

    def consult(self, launcher: list[str], arguments: list[str], job: Job) -> Launch:
        """From an empty folder: inside the tree, reading a file also loads the AGENTS.md beside it."""
        drafts = job.scratch / "desk"
        model = _GRAMMAR.parse(arguments).only("-m", "--model", "--variant")
        argv = [
            *launcher,
            "run",
            *model,
            "--agent",
            _READER,
            "--format",
            "json",
            "--title",
            "untildone",
        ]
        reading = {
            "read": {"*": "allow", "*.env": "deny", "*.env.*": "deny"},
            "grep": "allow",
            "glob": "allow",
        }
        rules = {"*": "deny", "edit": "deny", "bash": "deny", "task": "deny", **reading}
        rules |= _may_enter(job.readable or job.cwd)
        # The rules are given twice: an agent's own outrank the user's settings, but an unknown agent gets every tool.
        env = {
            "OPENCODE_PERMISSION": json.dumps(rules),
            "OPENCODE_DISABLE_PROJECT_CONFIG": "1",
            **_reader(rules),
        }
        stream = _Stream()
        return Launch(
            argv,
            env,
            drafts,
            prepare=lambda: drafts.mkdir(exist_ok=True),
            on_event=stream.read,
            on_exit=stream.close,
        )


def _may_enter(folder: Path) -> dict[str, Any]:
    return {"external_directory": {f"{folder}/*": "allow"}}


def _reader(rules: dict[str, Any]) -> dict[str, str]:
    """The user's inline configuration, with one more agent."""
    try:
        config = json.loads(os.environ.get("OPENCODE_CONFIG_CONTENT") or "{}")
        config["agent"] = {
            **config.get("agent", {}),
            _READER: {"mode": "primary", "permission": rules},
        }
    except (ValueError, TypeError, AttributeError):  # it has comments, say
        return {}
    return {"OPENCODE_CONFIG_CONTENT": json.dumps(config)}


class _Stream:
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
                action = describe_tool(part.get("tool"), state.get("input"))
                if "rejected permission" in state.get("error", "") and part.get("tool") in (
                    "edit",
                    "write",
                    "bash",
                ):
                    remedy = "Allow it under `permission` in opencode.json, or add `--auto` to the opencode command."
                    self._fault = Fault(
                        "denied", f"opencode asked for permission to {action[:200]}", remedy
                    )
                yield Activity(action)
            case {"type": "step_finish"}:
                self._usage += Usage(part.get("cost"), _tokens(part.get("tokens") or {}))
                yield Used(self._usage)
                if part.get("reason") == "stop":
                    yield Finished()
            case {"type": "error", "error": dict(error)}:
                data, name = error.get("data") or {}, error.get("name", "")
                self._fault = classify(
                    data.get("message") or name, data.get("statusCode"), _ERRORS.get(name)
                )
                yield Activity(self._fault.message)  # it may yet compact its context and go on

    def close(self, _stdout: str) -> Iterator[Signal]:
        if self._fault:
            yield Finished(self._fault)


def _tokens(counts: dict[str, Any]) -> int:
    uncached = sum(counts.get(name) or 0 for name in ("input", "output", "reasoning"))
    return int(uncached + sum((counts.get("cache") or {}).values()))
