"""Answers an agent's permission requests as claude would in the mode that we give it."""

import asyncio
import json
import os
import re
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from untildone.agents.acp.transcript import ToolCall
from untildone.agents.acp.wire import Request
from untildone.agents.adapter import Job
from untildone.agents.ask_hook_config import hook_argv
from untildone.agents.command_permissions import is_allowed, readable_folders
from untildone.system import ask_before
from untildone.system.shell_syntax import SimpleCommand, is_plain, parse

# Besides what we allow it, claude runs these by itself once it accepts edits.
_FILE_COMMANDS = ("mkdir", "touch", "rm", "rmdir", "mv", "cp")
_FILE_FLAG = re.compile(r"-[prRfv]+|--")
_FLAG_OR_GLOB = re.compile(r"^-|[*?[]")
# These only read, unless an argument matches the pattern. git accepts an abbreviated flag.
_READERS = {
    r"git (?:--no-pager )?(?:status|diff|log|show|ls-files|blame) ": r"--(?:ou|no-i|con)",
    r"find ": r"-(?:exec|ok|delete|fprint|fls|files0|follow|L)",
    r"rg ": r"--(?:pre|hostname-bin|follow|file=|ignore-file)|-\w*[Lf]",
}
_MAY_LEAVE_FOLDER = re.compile(r"^~|\{|(?:^|/)\.[*?[]")


class Refusal(Struct, frozen=True):
    """A request that was not granted."""

    action: str
    why: Literal["ask-before", "command", "edit", "read", "tool", "read-only"]
    message: str = ""  # the supervisor's own words, for askBefore


async def refusal_of(call: ToolCall, request: Request) -> Refusal | None:
    """Return why the call may not run, or None if it may."""
    job, action = request.job, str(call)
    is_read = call.kind in ("read", "search")
    if request.role == "consult":
        may_read = is_read and job.may_read and _may_read(call, request)
        return None if may_read else Refusal(action, "read-only")
    if call.command and ask_before.covered(call.command, job.ask_before):
        is_granted, message = await _ask_user(call.command, job)
        if message:
            return Refusal(action, "ask-before", message)
        if is_granted:
            return None
    if job.is_isolated:
        return None
    if call.command:
        return None if _may_run(call, request) else Refusal(action, "command")
    if call.is_edit:
        may_edit = call.paths and all(_may_edit(path, request) for path in call.paths)
        return None if may_edit else Refusal(action, "edit")
    if is_read:
        return None if _may_read(call, request) else Refusal(action, "read")
    return Refusal(action, "tool")


async def _ask_user(script: str, job: Job) -> tuple[bool, str]:
    """Run the askBefore hook. Return whether it grants the whole script, and why it refuses.

    It is a process so that the agent's updates, and a cancellation, get through while it waits.
    """
    pipe = asyncio.subprocess.PIPE
    policy = json.dumps([job.commands, job.approved, readable_folders(job)])
    hook = await asyncio.create_subprocess_exec(
        *hook_argv(job.ask_before, "grant", policy), stdin=pipe, stdout=pipe, stderr=pipe
    )
    grant, reason = await hook.communicate(json.dumps({"tool_input": {"command": script}}).encode())
    if hook.returncode:
        return False, reason.decode(errors="replace").strip() or "It needs the user's approval."
    return bool(grant.strip()), ""


def _may_read(call: ToolCall, request: Request) -> bool:
    folders = list(map(os.path.realpath, readable_folders(request.job)))
    places = [_resolve(path, request) for path in call.paths]
    return bool(places) and all(any(map(place.is_relative_to, folders)) for place in places)


def _may_edit(path: str, request: Request) -> bool:
    """Whether the path is in the working folder, and neither git's nor the agent's settings."""
    place, top = _resolve(path, request), request.job.cwd.resolve()
    if top not in place.parents:
        return False
    name = f"/{place.relative_to(top)}/".lower()
    return not any(f"/{each}/" in name for each in (".git", *request.dialect.settings))


def _may_run(call: ToolCall, request: Request) -> bool:
    job = request.job
    commands = parse(call.command).commands
    entered = [word for each in commands if each.words[0] == "cd" for word in each.words[1:]]
    places = {_resolve(path, request) for path in (*call.paths, *entered)}
    if not all(_resolve(path, request).is_relative_to(job.cwd.resolve()) for path in call.paths):
        return False
    if places <= {job.cwd.resolve()}:  # otherwise we cannot tell what a relative path means
        accepted = (" ".join(each.typed) for each in commands if _is_accepted(each, request))
        job = replace(job, approved=(*job.approved, *accepted))
    return is_allowed(job, call.command)


def _is_accepted(command: SimpleCommand, request: Request) -> bool:
    """Whether the command only edits the working folder, or only reads it and its history."""
    program, *arguments = command.words
    if any(map(_MAY_LEAVE_FOLDER.search, arguments)) or not is_plain(" ".join(command.typed)):
        return False
    if program in _FILE_COMMANDS:
        paths = [word for word in arguments if not _FILE_FLAG.fullmatch(word)]
        return all(not _FLAG_OR_GLOB.search(path) and _may_edit(path, request) for path in paths)
    text = " ".join([*command.words, ""])
    unsafe = next((flags for start, flags in _READERS.items() if re.match(start, text)), None)
    top = request.job.cwd.resolve()
    return unsafe is not None and all(
        not re.match(unsafe, word) and _resolve(word, request).is_relative_to(top)
        for word in arguments
    )


def _resolve(path: str, request: Request) -> Path:
    return Path(os.path.realpath(request.folder / os.path.expanduser(path.replace("\0", ""))))
