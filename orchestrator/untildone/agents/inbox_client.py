"""The agent's side of the inbox. It runs before each of the agent's commands, so it imports little."""

import json
import os
from pathlib import Path

from untildone.errors import Invalid
from untildone.store import mailbox


def ask_supervisor(request: dict[str, object], timeout: float = 60) -> tuple[bool, str]:
    """Whether the supervisor accepted the request, and what it said."""
    inbox = os.environ.get("UNTILDONE_INBOX", "")
    if not os.path.isdir(inbox):
        raise Invalid(
            "This command is for an agent inside a turn.",
            "To speak to a run yourself: `untildone tell`.",
        )
    reply = mailbox.await_answer(mailbox.post(Path(inbox), json.dumps(request).encode()), timeout)
    if reply is None:
        return False, "The supervisor has not answered."
    answer = json.loads(reply)
    return answer["ok"], answer["message"]
