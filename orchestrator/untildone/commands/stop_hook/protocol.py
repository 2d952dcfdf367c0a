"""`untildone hook start` and `hook stop`: a JSON event on stdin, and a JSON answer on stdout.

The agent waits for these on every prompt, so each branch imports only what it needs.
"""

import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from untildone.commands.console import say
from untildone.errors import Invalid, Refusal
from untildone.system.reaping import MARKER
from untildone.system.text import one_line

if TYPE_CHECKING:
    from untildone.commands.stop_hook.installation import Hook

_LARGEST_EVENT_BYTES = 16 << 20


def answer_hook(verb: Literal["start", "stop"], agents: Sequence[str], folder: str) -> None:
    """Answer the call of whichever of `agents` has its hook installed in `folder`."""
    event = _read_event()
    if os.environ.get(MARKER) or os.environ.get("UNTILDONE_RUN"):
        return  # the caller is an agent or a judge that untildone started
    from untildone.views import sanitize

    try:
        hook = _find_hook(agents, folder)
        answer = _on_start(hook, event) if verb == "start" else _on_stop(hook, event)
    except Refusal as refusal:
        answer = {"systemMessage": sanitize.line(f"untildone: nothing is proved. {refusal}", 1000)}
    if answer:
        say(json.dumps(answer))


def _read_event() -> dict[str, Any]:
    """Return the event. An unreadable one counts as empty, so that the gate still runs."""
    raw = b"" if sys.stdin.isatty() else sys.stdin.buffer.read(_LARGEST_EVENT_BYTES)
    try:
        event = json.loads(raw)
    except (ValueError, RecursionError):
        return {}
    return event if isinstance(event, dict) else {}


def _find_hook(agents: Sequence[str], folder: str) -> "Hook":
    from untildone.commands.stop_hook.installation import Hook

    cwd = Path(folder).resolve()
    if not cwd.is_dir():
        remedy = "Run `untildone hook install` again where the project is now."
        raise Invalid(f"There is no folder {cwd}.", remedy)
    candidates = [Hook(agent, cwd) for agent in agents]
    return next((hook for hook in candidates if hook.is_installed), candidates[0])


def _on_start(hook: "Hook", event: dict[str, Any]) -> dict[str, Any]:
    from untildone.commands.stop_hook.turns import on_prompt

    rules = on_prompt(hook, one_line(str(event.get("session_id") or "")))
    context = {"hookEventName": "UserPromptSubmit", "additionalContext": rules}
    return {"hookSpecificOutput": context} if rules else {}


def _on_stop(hook: "Hook", event: dict[str, Any]) -> dict[str, str]:
    from untildone.commands.announce import announce
    from untildone.commands.exports import write_exports
    from untildone.commands.stop_hook.turns import on_stop
    from untildone.views.result import result_of_run
    from untildone.views.terminal.messages import hook_ending_message

    run, prompt = on_stop(hook, str(event.get("last_assistant_message") or ""))
    if prompt is not None:
        return {"decision": "block", "reason": prompt}
    write_exports(run)
    announce(result_of_run(run), run, run.state.settings)
    return {"systemMessage": hook_ending_message(run)}
