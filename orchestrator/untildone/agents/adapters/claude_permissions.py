"""The fewest permissions that let Claude Code edit the tree, run the checks and read their logs."""

import json
import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from untildone.agents.adapter import Denied, Job, Limits
from untildone.agents.adapters.claude_settings import UNASKING_MODES, UsersSettings
from untildone.agents.ask_hook_config import command_hook, enforceable
from untildone.agents.command_permissions import allowed_commands, parts_of, readable_folders
from untildone.agents.flags import CommandLine
from untildone.agents.tree_settings import change_warnings

_RULE_FLAGS = ("--allowedTools", "--allowed-tools")
_EVERY_COMMAND = re.compile(r"(?:^|[\s,])Bash(?:\(:?\*\))?(?:$|[\s,])")
_BASH_RULE = re.compile(r"\bBash\((?:[^()]|\([^()]*\))*\)")
_EDIT_RULE = re.compile(r"\b(?:Edit|Write)\b")
# Neither an allow rule nor a hook lifts a denial for these reasons, or one by a deny rule.
_FINAL_REASONS = ("rule", "hook", "safetyCheck", "classifier")
_BY_DENY_RULE = re.compile(r"Permission to use Bash with command .* has been denied\.", re.DOTALL)


class Permissions(Struct, frozen=True):
    """What a turn's command line needs for its permissions."""

    mode: str  # the one in force
    flags: list[str]
    granted: tuple[str, ...]  # `flags`, in short
    settings: dict[str, Any] | None  # to replace the user's `--settings`
    has_hook: bool
    limits: Limits | None
    warnings: tuple[str, ...]


def permissions_for(given: CommandLine, job: Job) -> Permissions:
    """Return what to add to the user's own permissions. Their mode wins, and their rules add up."""
    users = UsersSettings(given, job)
    typed_mode = given.value("--permission-mode")
    if given.has("--dangerously-skip-permissions"):
        typed_mode = "bypassPermissions"
    chosen_mode = typed_mode or ("" if job.is_isolated else users.default_mode)
    mode = chosen_mode or ("bypassPermissions" if job.is_isolated else "acceptEdits")
    grants = mode not in ("bypassPermissions", "plan")
    if typed_mode not in ("", "acceptEdits") and not given.has(*_RULE_FLAGS):
        job = replace(job, commands=(), readable=None)  # a strict mode, chosen for this very run

    hooked = None
    if grants or enforceable(job.ask_before):
        hooked = users.with_hook(command_hook(job.ask_before, *_hook_mode(job, grants)))

    granted = [] if chosen_mode else ["--permission-mode", mode]
    if users.sources is not None:
        granted += ["--setting-sources", ",".join(users.sources)]
    flags = list(granted)
    if grants:
        commands = allowed_commands(job.commands)
        rules = [_bash_rule(text, each.is_prefix) for each in commands for text in each.texts]
        rules += [] if hooked else _approved_rules(job)
        if rules := [*dict.fromkeys(rules), *read_rules(job)]:
            flags += ["--allowedTools", *rules]
        if commands:
            shown = (_bash_rule(each.text, each.is_prefix) for each in commands)
            granted += ["--allowedTools", *shown, "(and other spellings, and the logs of checks)"]

    users_rules = " ".join([*given.values(*_RULE_FLAGS), *users.allow_rules])
    limits = None
    if grants and mode not in UNASKING_MODES and not _EVERY_COMMAND.search(users_rules):
        listed = tuple(allowed_commands(job.commands))
        rules = _BASH_RULE.findall(users_rules)
        limits = Limits(listed, job.approved, tuple(rules), has_filters=bool(hooked))

    warnings = change_warnings(job, users.changed)
    may_edit = mode in ("acceptEdits", *UNASKING_MODES) or _EDIT_RULE.search(users_rules)
    if not (typed_mode or may_edit):
        warnings += (
            f"your claude settings have defaultMode {mode}, in which it may be denied every edit; "
            "`--permission-mode acceptEdits` on the claude command outranks them",
        )
    settings = hooked or (users.flag if users.must_be_passed else None)
    if job.is_isolated and (settings or users.flag is not None):  # sandboxes do not nest
        settings = {**(settings or users.flag or {}), "sandbox": {"enabled": False}}
    return Permissions(mode, flags, tuple(granted), settings, bool(hooked), limits, warnings)


def read_rules(job: Job) -> list[str]:
    """Return the rule that lets it read `job.readable`, if there is such a folder."""
    return [f"Read(/{_escape(str(job.readable))}/**)"] if job.readable else []


class DenialReader:
    """Finds the denied shell commands that `approve` can grant, in the events of one call."""

    def __init__(self) -> None:
        self._commands: dict[str, str] = {}  # by the id of the tool call

    def read(self, event: dict[str, Any]) -> Iterator[Denied]:
        match event:
            case {"type": "assistant", "message": {"content": list(blocks)}}:
                for block in blocks:
                    match block:
                        case {"name": "Bash", "id": str(call), "input": {"command": str(command)}}:
                            self._commands[call] = command
            case {"subtype": "permission_denied", "tool_use_id": call} if call in self._commands:
                is_final = event.get("decision_reason_type") in _FINAL_REASONS
                if not (is_final or _BY_DENY_RULE.fullmatch(event.get("message", ""))):
                    yield Denied(self._commands[call])
            # `--output-format json` prints only this event, which gives no reasons.
            case {"type": "result", "permission_denials": list(denials)} if not self._commands:
                for denial in denials:
                    match denial:
                        case {"tool_name": "Bash", "tool_input": {"command": str(command)}}:
                            yield Denied(command)


def _hook_mode(job: Job, grants: bool) -> list[str]:
    if not grants:
        return ["hook"]
    return ["grant", json.dumps([job.commands, job.approved, readable_folders(job)])]


def _approved_rules(job: Job) -> list[str]:
    """Return rules for the approved commands, for when no hook can allow just the whole of each."""
    return [f"Bash({_escape(part.text)})".replace("*", r"\*") for part in parts_of(job.approved)]


def _bash_rule(text: str, is_prefix: bool) -> str:
    # A `*` in a rule is a wildcard, and cannot be combined with the `:*` for more arguments.
    suffix = ":*" if is_prefix and "*" not in text else ""
    return f"Bash({_escape(text)}{suffix})"


def _escape(text: str) -> str:
    return re.sub(r"[\\()]", r"\\\g<0>", text)
