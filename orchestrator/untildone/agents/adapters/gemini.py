"""The adapter for Gemini CLI."""

import json
import os
import re
from pathlib import Path

from untildone.agents.adapter import (
    Job,
    Launch,
    Limits,
    Profile,
)
from untildone.agents.adapters.gemini_events import EventReader
from untildone.agents.adapters.gemini_meter import GeminiMeter
from untildone.agents.command_permissions import allowed_commands, parts_of
from untildone.agents.flags import FlagSyntax, prompt_from
from untildone.system import git
from untildone.system.paths import private_dir

SYNTAX = FlagSyntax(
    one="-m --model -p --prompt -i --prompt-interactive --approval-mode --session-file "
    "--session-id -o --output-format",
    optional="-r --resume -w --worktree",
    many="--policy --admin-policy --allowed-mcp-server-names --allowed-tools -e --extensions "
    "--include-directories",
)
_PROMPT_FLAGS = ("-p", "--prompt", "-i", "--prompt-interactive")
_FORMAT_FLAGS = ("-o", "--output-format")
_CONVERSATION_FLAGS = ("-r", "--resume", "--session-id", "--session-file")
_PERMISSION_FLAGS = ("-y", "--yolo", "--approval-mode", "--allowed-tools", "--policy")
_EDIT_TOOLS = ("write_file", "replace")
_READ_TOOLS = ("read_file", "list_directory", "glob", "grep_search")
# Its events leave out an API error's status, but it exits with that status modulo 256. It exits
# with 41 when it has no login.
_STATUSES = {41: 401, **{status % 256: status for status in (401, 402, 429, 500, 502, 503, 504)}}
_MENTION = re.compile(r"""(?<!\\)@(?="([^"\n]*)"|((?:[^\s,;!?()\[\]{}."'`]|\.(?!\s|$))+))""")


class Gemini:
    """The `Adapter` for `gemini`."""

    profile = Profile(
        "gemini",
        programs=("gemini", "@google/gemini-cli"),
        tested_version="0.72.0",
        reports_cost=True,
        reports_tokens=True,
        resumes=True,
        isolates=True,
        obeys_tree=True,  # no setting keeps it from loading the GEMINI.md of a readable folder
        login_remedy="Run `gemini` and /auth, or set a valid GEMINI_API_KEY; "
        "then run the same command again.",
    )

    def prompt_in(self, arguments: list[str]) -> str:
        given = SYNTAX.parse(arguments)
        return prompt_from([*given.values(*_PROMPT_FLAGS), *given.words])

    def model_in(self, arguments: list[str]) -> str:
        return SYNTAX.parse(arguments).value("-m", "--model")

    def work(self, launcher: list[str], arguments: list[str], job: Job) -> Launch:
        given = SYNTAX.parse(arguments)
        policy = job.scratch / "gemini-policy.toml"
        replaced = [*_PROMPT_FLAGS, *_FORMAT_FLAGS]
        if job.conversation:
            replaced += _CONVERSATION_FLAGS
        argv = [*launcher, *given.without(*replaced), "-o", "stream-json"]
        if job.conversation:
            argv += ["--resume", job.conversation.id]
        granted = given.unless_given("--skip-trust")  # without it, a headless run refuses to start
        argv += granted
        limits = None
        if job.is_isolated and not given.has("-y", "--yolo", "--approval-mode"):
            argv.append("--yolo")
            granted.append("--yolo")
        elif not given.has(*_PERMISSION_FLAGS):
            auto_edit = ["--approval-mode", "auto_edit"]
            # --policy replaces the user's own rules, so they are named too.
            argv += [*auto_edit, "--policy", str(policy), "--policy", str(_user_policies())]
            granted += [*auto_edit, "--policy", "(may run the checks and untildone agent)"]
            limits = Limits(tuple(allowed_commands(job.commands)), job.approved, has_filters=False)

        def prepare() -> None:
            policy.write_text(_work_policy(job), encoding="utf-8")
            _escape_mentions(job)

        return Launch(
            argv,
            granted=tuple(granted),
            limits=limits,
            statuses=_STATUSES,
            prepare=prepare,
            on_event=EventReader(_EDIT_TOOLS).read,
            meter=GeminiMeter(launcher, job),
        )

    def consult(self, launcher: list[str], arguments: list[str], job: Job) -> Launch:
        """Deny all tools but those for reading. Plan mode will not do: the model can leave it."""
        folder = job.scratch / "empty"  # but for the settings that `prepare` writes
        policy = job.scratch / "gemini-policy.toml"
        rules = _rule("*", "deny", 900)
        argv = [*launcher, *SYNTAX.parse(arguments).only("-m", "--model")]
        argv += ["-o", "stream-json", "-e", "none"]
        argv += ["--approval-mode", "default", "--policy", str(policy)]
        if job.may_read:
            argv += ["--include-directories", str(job.cwd)]
            rules += _rule(_READ_TOOLS, "allow", 950)

        def prepare() -> None:
            settings = {"hooksConfig": {"enabled": False}, "skills": {"enabled": False}}
            (private_dir(folder / ".gemini") / "settings.json").write_text(json.dumps(settings))
            policy.write_text(rules)
            _escape_mentions(job)

        return Launch(
            argv,
            {"GEMINI_CLI_TRUST_WORKSPACE": "true"},  # so that it loads our settings in `folder`
            cwd=folder,
            statuses=_STATUSES,
            prepare=prepare,
            on_event=EventReader(edit_tools=()).read,
            meter=GeminiMeter(launcher, job),
        )


def _user_policies() -> Path:
    return Path(os.environ.get("GEMINI_CLI_HOME") or Path.home()) / ".gemini/policies"


def _work_policy(job: Job) -> str:
    """Return a policy that allows the commands. Its priority is the lowest, so the user's wins."""
    rules = [_rule("enter_plan_mode", "deny", 0)]  # leaving plan mode would turn on yolo
    for command in allowed_commands(job.commands):
        for text in command.texts:
            condition = {"commandPrefix": text} if command.is_prefix else _exactly(text)
            rules.append(_rule("run_shell_command", "allow", 0, **condition))
    # Gemini tests the whole script and then each part. Only the whole may redirect.
    as_written = {"allowRedirection": True, "allowCommandSubstitution": True}
    for script in job.approved:
        rules.append(_rule("run_shell_command", "allow", 0, **_exactly(script), **as_written))
    for part in parts_of(job.approved):
        rules.append(_rule("run_shell_command", "allow", 0, **_exactly(part.text)))
    return "".join(rules)


def _exactly(command: str) -> dict[str, str]:
    # Gemini matches the command as JSON, from after the opening quote.
    return {"commandRegex": re.escape(json.dumps(command, ensure_ascii=False)[1:])}


def _rule(tools: str | tuple[str, ...], decision: str, priority: int, **condition: object) -> str:
    """Return one rule of a policy, as TOML."""
    fields = {"toolName": tools, "decision": decision, "priority": priority, **condition}
    lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in fields.items()]
    return "[[rule]]\n" + "".join(lines)


def _escape_mentions(job: Job) -> None:
    """Escape each @word in the prompt file that could name a file.

    Gemini would add the first file that has the word in its path to the request.
    """
    prompt = job.prompt_file.read_text(encoding="utf-8")
    if not _MENTION.search(prompt):
        return
    paths = git.ask(job.cwd, "ls-files", "-z", "--cached", "--others", "--exclude-standard").lower()

    def escape(mention: re.Match[str]) -> str:
        word = re.sub(r"[:#]L?\d.*", "", mention[1] or mention[2] or "")
        may_be_file = not paths or word.lower() in paths or os.path.lexists(job.cwd / word)
        return "\\@" if may_be_file else "@"

    job.prompt_file.write_text(_MENTION.sub(escape, prompt), encoding="utf-8")
