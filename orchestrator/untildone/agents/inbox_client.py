"""Sending a request from inside a turn to the supervisor. Hooks load this, so it imports little."""

import json
import os
from pathlib import Path

from untildone.errors import Invalid
from untildone.store import mailbox


def ask_supervisor(request: dict[str, object], timeout: float = 60) -> tuple[bool, str]:
    """Send the request. Return whether the supervisor accepted it, and its message."""
    inbox = os.environ.get("UNTILDONE_INBOX", "")
    if not os.path.isdir(inbox):
        raise Invalid(
            "This command is for an agent inside a turn.",
            "To speak to a run yourself: `untildone tell`.",
        )
    sent = mailbox.post(Path(inbox), json.dumps(request).encode())
    reply = mailbox.await_answer(sent, timeout)
    if reply is None:
        return False, "The supervisor has not answered."
    answer = json.loads(reply)
    return answer["ok"], answer["message"]
