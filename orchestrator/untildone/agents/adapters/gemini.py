"""Gemini CLI."""

import json
import os
import re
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
from untildone.agents.adapters.claude_permissions import open_after
from untildone.agents.faults import classify
from untildone.agents.flags import Grammar, prompt_from
from untildone.agents.tools import describe_tool
from untildone.core.replies import Fault, Usage
from untildone.system import git
from untildone.system.paths import private_dir

_GRAMMAR = Grammar(
    one="-m --model -p --prompt -i --prompt-interactive --approval-mode --session-file --session-id -o --output-format",
    optional="-r --resume -w --worktree",
    many="--policy --admin-policy --allowed-mcp-server-names --allowed-tools -e --extensions --include-directories",
)
_PROMPT_FLAGS = ("-p", "--prompt", "-i", "--prompt-interactive")
_FORMAT_FLAGS = ("-o", "--output-format")
_CONVERSATION_FLAGS = ("-r", "--resume", "--session-id", "--session-file")
_PERMISSION_FLAGS = ("-y", "--yolo", "--approval-mode", "--allowed-tools", "--policy")
_EDIT_TOOLS = ("write_file", "replace")
_READ_TOOLS = ("read_file", "list_directory", "glob", "grep_search")
# It exits with an API error's status modulo 256, which its events leave out, and with 41 when it has no login.
_STATUSES = {41: 401, **{status % 256: status for status in (401, 402, 429, 500, 502, 503, 504)}}
_MENTION = re.compile(r"""(?<!\\)@(?="([^"\n]*)"|((?:[^\s,;!?()\[\]{}."'`]|\.(?!\s|$))+))""")


class Gemini:
    profile = Profile(
        "gemini",
        programs=("gemini", "@google/gemini-cli"),
        tested_version="0.72.0",
        reports_tokens=True,
        resumes=True,
        isolates=True,
        obeys_tree=True,  # no setting keeps it from loading the GEMINI.md of a folder that it may read
        login_remedy="Run `gemini` and /auth, or set a valid GEMINI_API_KEY; then run the same command again.",
    )

    def prompt_in(self, arguments: list[str]) -> str:
        given = _GRAMMAR.parse(arguments)
        return prompt_from([*given.values(*_PROMPT_FLAGS), *given.words])

    def model_in(self, arguments: list[str]) -> str:
        return _GRAMMAR.parse(arguments).value("-m", "--model")

    def work(self, launcher: list[str], arguments: list[str], job: Job) -> Launch:
        given = _GRAMMAR.parse(arguments)
        policy = job.scratch / "gemini-policy.toml"
        argv = [
            *launcher,
            *given.without(
                *_PROMPT_FLAGS, *_FORMAT_FLAGS, *(_CONVERSATION_FLAGS if job.conversation else ())
            ),
        ]
        argv += [
            "-o",
            "stream-json",
            *(["--resume", job.conversation.id] if job.conversation else []),
        ]
        granted = given.unless_given("--skip-trust")  # without it, a headless run refuses to start
        argv += granted
        if not given.has(*_PERMISSION_FLAGS):
            # --policy replaces the user's own rules, so they are named too.
            argv += [
                "--approval-mode",
                "auto_edit",
                "--policy",
                str(policy),
                "--policy",
                str(_user_policies()),
            ]
            granted += [
                "--approval-mode",
                "auto_edit",
                "--policy",
                "(may run the checks and untildone agent)",
            ]

        def prepare() -> None:
            policy.write_text(_work_policy(job.commands), encoding="utf-8")
            _defuse_mentions(job)

        return Launch(
            argv,
            granted=tuple(granted),
            statuses=_STATUSES,
            prepare=prepare,
            on_event=_Stream(_EDIT_TOOLS).read,
        )

    def consult(self, launcher: list[str], arguments: list[str], job: Job) -> Launch:
        """Headless, the model can leave plan mode by itself. So all but the reading tools are denied."""
        drafts, policy = job.scratch / "desk", job.scratch / "gemini-policy.toml"
        argv = [
            *launcher,
            *_GRAMMAR.parse(arguments).only("-m", "--model"),
            "-o",
            "stream-json",
            "-e",
            "none",
        ]
        argv += ["--approval-mode", "default", "--policy", str(policy)]
        argv += ["--include-directories", str(job.cwd)] if job.may_read else []

        def prepare() -> None:
            settings = {"hooksConfig": {"enabled": False}, "skills": {"enabled": False}}
            (private_dir(drafts / ".gemini") / "settings.json").write_text(json.dumps(settings))
            policy.write_text(
                _rule("*", "deny", 900) + (_rule(_READ_TOOLS, "allow", 950) if job.may_read else "")
            )
            _defuse_mentions(job)

        env = {"GEMINI_CLI_TRUST_WORKSPACE": "true"}  # the desk, whose settings are ours
        return Launch(
            argv,
            env,
            cwd=drafts,
            statuses=_STATUSES,
            prepare=prepare,
            on_event=_Stream(edit_tools=()).read,
        )


def _user_policies() -> Path:
    return Path(os.environ.get("GEMINI_CLI_HOME") or Path.home()) / ".gemini/policies"


def _work_policy(commands: tuple[str, ...]) -> str:
    """At the lowest priority, so that the user's own rules win. Leaving plan mode would turn on yolo."""
    from untildone.system.shell_syntax import parse  # slow to load

    rules = [_rule("enter_plan_mode", "deny", 0)]
    for command in (part for script in commands for part in parse(script).commands):
        length = open_after(command.words)
        typed = " ".join([*command.assignments, *command.typed[:length]])
        exactly = re.escape(
            json.dumps(typed, ensure_ascii=False)[1:]
        )  # it is matched as JSON, up to the closing quote
        rules.append(
            _rule(
                "run_shell_command",
                "allow",
                0,
                {"commandPrefix": typed} if length else {"commandRegex": exactly},
            )
        )
    return "".join(rules)


def _rule(
    tools: str | tuple[str, ...],
    decision: str,
    priority: int,
    condition: dict[str, str] | None = None,
) -> str:
    fields = {"toolName": tools, "decision": decision, "priority": priority, **(condition or {})}
    return "[[rule]]\n" + "".join(
        f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in fields.items()
    )


def _defuse_mentions(job: Job) -> None:
    """An @word in test output or a diff would pull in the first file that has the word in its path."""
    prompt = job.prompt_file.read_text(encoding="utf-8")
    if not _MENTION.search(prompt):
        return
    paths = git.ask(job.cwd, "ls-files", "-z", "--cached", "--others", "--exclude-standard").lower()

    def defused(mention: re.Match[str]) -> str:
        word = re.sub(r"[:#]L?\d.*", "", mention[1] or mention[2] or "")
        return (
            "\\@" if not paths or word.lower() in paths or os.path.lexists(job.cwd / word) else "@"
        )

    job.prompt_file.write_text(_MENTION.sub(defused, prompt), encoding="utf-8")


class _Stream:
    def __init__(self, edit_tools: tuple[str, ...]) -> None:
        self._edit_tools = edit_tools  # those that it is meant to have
        self._text = ""  # the deltas since its last tool call
        self._complaint = ""
        self._edit_calls: set[str] = set()
        self._edits: set[str] = set()  # how they went

    def read(self, event: dict[str, Any]) -> Iterator[Signal]:
        match event:
            case {"type": "init"}:
                yield Identified(event.get("session_id", ""), event.get("model", ""))
            case {"type": "message", "role": "assistant", "content": str(text)}:
                self._text = self._text + text if event.get("delta") else text
                yield Said(self._text)
            case {"type": "tool_use", "tool_name": str(tool)}:
                self._text = ""
                if tool in self._edit_tools:
                    self._edit_calls.add(event.get("tool_id", ""))
                yield Activity(describe_tool(tool, event.get("parameters")))
            case {"type": "tool_result", "tool_id": str(call)} if call in self._edit_calls:
                refused = (event.get("error") or {}).get("type") in (
                    "tool_not_registered",
                    "policy_violation",
                )
                self._edits.add("refused" if refused else "tried")
            case {"type": "error", "message": str(message)}:
                self._complaint = message
                yield Activity(message)
            case {"type": "result"}:
                yield Used(Usage(None, (event.get("stats") or {}).get("total_tokens", 0)))
                yield Finished(self._fault(event))

    def _fault(self, result: dict[str, Any]) -> Fault | None:
        if result.get("status") == "error":
            return classify((result.get("error") or {}).get("message") or self._complaint)
        if self._edits == {"refused"}:
            return Fault(
                "denied",
                "gemini was denied every edit",
                "Add `--approval-mode auto_edit` to its command.",
            )
        return None
