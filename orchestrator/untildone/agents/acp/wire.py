"""What passes between the supervisor and the ACP client: a request in a file, and signals back."""

import json
from pathlib import Path
from typing import Any, Literal, get_args

import msgspec

from untildone.agents.adapter import Job, Signal

_SIGNALS = {each.__name__: each for each in get_args(Signal)}


class Dialect(msgspec.Struct, frozen=True):
    """Where one agent departs from the protocol, or settles what the protocol leaves open."""

    # Its own notices and errors come as message chunks that start with `Info: ` or `Error: `.
    has_notices: bool = False
    # A prompt's reply counts the tokens of that prompt, and not those of the earlier ones too.
    counts_each_prompt: bool = False
    # The names in a tree from which it takes permissions or hooks.
    settings: tuple[str, ...] = ()


class Request(msgspec.Struct, frozen=True):
    """One call of an agent."""

    name: str
    job: Job
    role: Literal["work", "consult"]
    folder: Path  # the session's working folder
    dialect: Dialect


def write_request(file: Path, request: Request) -> None:
    # Unlike msgspec's encoder, `json` keeps a path that is not UTF-8.
    file.write_text(json.dumps(msgspec.to_builtins(request, enc_hook=str)), encoding="ascii")


def read_request(file: Path) -> Request:
    fields = json.loads(file.read_bytes())
    return msgspec.convert(fields, Request, dec_hook=lambda kind, text: kind(text))


def send(signal: Signal) -> None:
    """Print a signal as one JSON line."""
    log({"signal": type(signal).__name__, **msgspec.to_builtins(signal)})


def log(event: dict[str, Any]) -> None:
    """Print an event, which goes to the call's log."""
    print(json.dumps(event), flush=True)


def read_event(event: dict[str, Any]) -> list[Signal]:
    """Return the signal in a line that the client printed, if there is one."""
    kind = _SIGNALS.get(event.get("signal", ""))
    return [msgspec.convert(event, kind)] if kind else []
