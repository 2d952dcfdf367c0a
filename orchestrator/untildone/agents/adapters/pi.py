"""The adapter for pi, which has no permission system and exits 0 after an API error."""

import json
import os
from collections.abc import Iterator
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
from untildone.agents.ask_hook_config import PI_EXTENSION, PI_VARIABLE, enforceable, hook_argv
from untildone.agents.faults import classify
from untildone.agents.flags import FlagSyntax, prompt_from
from untildone.agents.tools import describe_tool
from untildone.core.replies import Fault, Usage

_SYNTAX = FlagSyntax(
    one="--provider --model --api-key --system-prompt --append-system-prompt --mode --session "
    "--session-id --fork --session-dir --agent-dir --name -n --models --tools -t --exclude-tools "
    "-xt --thinking --extension -e --skill --prompt-template --theme --use-theme --tui-mode"
)
_CONVERSATION_FLAGS = ("-c", "--continue", "-r", "--resume", "--session", "--session-id", "--fork")
_MODEL_FLAGS = (
    "--provider",
    "--model",
    "--api-key",
    "--thinking",
    "--agent-dir",
    "--offline",
    "--no-extensions",
    "-ne",
)
# The user's own extensions stay, because one may be their provider. --no-approve keeps out the
# tree's extensions.
_ISOLATION = (
    "--no-approve --no-context-files --no-mcp --no-skills --no-prompt-templates --no-session"
)
_TOKEN_FIELDS = ("input", "output", "cacheRead", "cacheWrite")


class Pi:
    """The `Adapter` for `pi`."""

    profile = Profile(
        "pi",
        programs=("pi", "@earendil-works/pi-coding-agent", "@mariozechner/pi-coding-agent"),
        tested_version="1.10.0",
        reports_cost=True,
        reports_tokens=True,
        resumes=True,
        isolates=True,
        takes_images=True,
        login_remedy="Run `pi` and /login, or set the provider's API key; "
        "then run the same command again.",
    )

    def prompt_in(self, arguments: list[str]) -> str:
        words = _SYNTAX.parse(arguments).words
        return prompt_from(word for word in words if not _is_attachment(word))

    def model_in(self, arguments: list[str]) -> str:
        return _SYNTAX.parse(arguments).value("--model")

    def work(self, launcher: list[str], arguments: list[str], job: Job) -> Launch:
        given = _SYNTAX.parse(arguments)
        conversation = None if given.has("--no-session") else job.conversation
        replaced = _CONVERSATION_FLAGS if conversation else ()
        argv = [*launcher, *given.without(*replaced)]
        env = {}
        if enforceable(job.ask_before):
            argv += ["-e", str(PI_EXTENSION)]
            env[PI_VARIABLE] = json.dumps(hook_argv(job.ask_before, "hook"))
        argv += given.unless_given("--mode", "json")
        if conversation:
            argv += ["--session", conversation.id]
        argv += filter(_is_attachment, given.words)
        asks_through = "an extension" if env else ""
        return Launch(argv, env, asks_through=asks_through, on_event=_EventReader().read)

    def consult(self, launcher: list[str], arguments: list[str], job: Job) -> Launch:
        given = _SYNTAX.parse(arguments)
        argv = [*launcher, *given.only(*_MODEL_FLAGS), "--mode", "json", *_ISOLATION.split()]
        warnings = []
        for extension in given.values("-e", "--extension"):
            if job.is_in_tree(extension):
                warnings.append(
                    f"the judge does not load the extension {extension}, which the agent can edit"
                )
            else:
                argv += ["-e", extension]
        argv += ["--tools", "read,grep,find,ls", *(f"@{image}" for image in job.images)]
        return Launch(argv, warnings=tuple(warnings), on_event=_EventReader().read)


def _is_attachment(word: str) -> bool:
    """Whether the word attaches a file, like `@notes.md`. "@notes.md says how" is a prompt."""
    return word.startswith("@") and (" " not in word or os.path.exists(word[1:]))


class _EventReader:
    """Turns the JSON events of one call into signals."""

    def __init__(self) -> None:
        self._usage = Usage()
        self._fault: Fault | None = None

    def read(self, event: dict[str, Any]) -> Iterator[Signal]:
        match event:
            case {"type": "session", "id": str(conversation)}:
                yield Identified(conversation)
            case {"type": "tool_execution_start"}:
                yield Activity(describe_tool(event.get("toolName"), event.get("args")))
            case {"type": "auto_retry_start"}:
                yield Activity("retrying after an error")
            case {"type": "message_end", "message": {"role": "assistant"} as message}:
                yield from self._read_message(message)  # other events only repeat it
            case {"type": "agent_settled"}:
                yield Finished(self._fault)

    def _read_message(self, message: dict[str, Any]) -> Iterator[Signal]:
        usage = message.get("usage") or {}
        cost = (usage.get("cost") or {}).get("total")
        tokens = sum(usage.get(name) or 0 for name in _TOKEN_FIELDS)
        self._usage += Usage(cost, tokens)
        yield Identified(model=message.get("model", ""))
        yield Used(self._usage)
        blocks = message.get("content") or []
        if text := "".join(block.get("text", "") for block in blocks):
            yield Said(text)
        self._fault = None
        if message.get("stopReason") == "error":
            self._fault = classify(message.get("errorMessage", ""))
            if self._fault.is_fatal or self._fault.kind == "limit":
                yield Finished(self._fault)
