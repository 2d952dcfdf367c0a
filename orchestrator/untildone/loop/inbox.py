"""Serves the requests that `untildone agent …` sends from inside a turn. None is trusted."""

import contextlib
import json
import os
import shlex
import stat
import tempfile
import zlib
from pathlib import Path
from typing import Any

from untildone.core.events import Answered, GaveUp, Noted, Requested
from untildone.errors import Invalid, StorageError
from untildone.loop.session import Session
from untildone.store import mailbox
from untildone.system.paths import private_dir, write_atomically
from untildone.system.process import own_module
from untildone.system.secrets import redact
from untildone.system.text import one_line

_NOTE_CHARACTERS = 1000


class Inbox:
    """A folder of requests and their answers.

    It is under the temp folder: Codex's sandbox allows neither sockets nor the state folder.
    """

    def __init__(self, session: Session) -> None:
        self._session = session
        digest = zlib.crc32(os.fsencode(session.folder.path))
        name = f"untildone-{os.getuid()}-{session.folder.id}-{digest:08x}"
        self.path = Path(tempfile.gettempdir()) / name

    def open(self, search_path: str | None) -> dict[str, str]:
        """Create the inbox, and return the environment with which the agent reaches it."""
        status = private_dir(self.path).lstat()
        if status.st_uid != os.getuid() or not stat.S_ISDIR(status.st_mode):
            raise StorageError(
                f"{self.path} belongs to someone else.", "Set TMPDIR to a folder of your own."
            )
        rest = search_path or os.environ.get("PATH", os.defpath)
        path = f"{self._write_shim().parent}{os.pathsep}{rest}"
        return {"UNTILDONE_INBOX": str(self.path), "PATH": path}

    def _write_shim(self) -> Path:
        """Write an `untildone` that sets its own variables, since some CLIs drop them."""
        folder = self._session.folder
        shim = private_dir(folder.path / "bin") / "untildone"
        script = os.fsencode(
            "#!/bin/sh\n"
            f"export UNTILDONE_INBOX={shlex.quote(str(self.path))} UNTILDONE_RUN={folder.id}\n"
            f'exec {shlex.join(own_module("untildone"))} "$@"\n'
        )
        if not os.access(shim, os.X_OK) or shim.read_bytes() != script:
            write_atomically(shim, script)
            shim.chmod(0o700)
        return shim

    def close(self) -> None:
        """Answer the last requests, and remove the folder."""
        self.serve()
        with contextlib.suppress(OSError):
            for leftover in self.path.iterdir():
                leftover.unlink()
            self.path.rmdir()

    def serve(self) -> None:
        """Answer every request that is waiting."""
        for file, message in mailbox.collect(self.path):
            try:
                request = json.loads(message)
                answer = self._handle(request if isinstance(request, dict) else {})
                reply = {"ok": True, "message": answer}
            except Invalid as refusal:
                reply = {"ok": False, "message": str(refusal)}
            except (ValueError, RecursionError):
                reply = {"ok": False, "message": "The request is not JSON, or is over 256 KiB."}
            mailbox.answer(file, json.dumps(reply).encode())

    def _handle(self, request: dict[str, Any]) -> str:
        session = self._session
        match request:
            case {"kind": "note", "text": str(text)} if text.strip():
                session.record(Noted(one_line(redact(text), _NOTE_CHARACTERS)))
                return "Noted. Later turns will see it."
            case {"kind": "block", "text": str(text)} if text.strip():
                session.record(GaveUp(one_line(redact(text), _NOTE_CHARACTERS)))
                return "Recorded. End your turn now."
            case {"kind": "ask", "command": str(command), "rule": str(rule)}:
                return self._ask(one_line(redact(command), 2000), one_line(rule))
            case {"kind": "task" | "replan" | "phase"}:
                return session.mode.on_request(session, request)
        raise Invalid(
            "The request is empty or of an unknown kind.", "See `untildone agent --help`."
        )

    def _ask(self, command: str, rule: str) -> str:
        """Answer whether a command that needs approval may run, asking the user if need be."""
        session = self._session
        if command not in session.state.steering.approved + session.state.steering.denied:
            confirm, answer = session.observer.confirm, None
            if confirm and not session.state.progress.request:  # else nobody answered last time
                answer = confirm(f"The agent wants to run `{command}`. Allow it?")
            session.record(
                Requested(command, rule) if answer is None else Answered(answer, (command,))
            )
        if command in session.state.steering.approved:
            return "Approved."
        denied = command in session.state.steering.denied
        raise Invalid(
            session.templates.render("refusal.md.j2", command=command, rule=rule, denied=denied)
        )
