"""Events as journal lines."""

import functools
import json
import operator
from typing import Any

import msgspec
from msgspec.structs import replace

import untildone.core.state  # noqa: F401 (with it, every module that defines events)
from untildone.core.events import Event, Relayed


class _Envelope(msgspec.Struct):
    at: float
    worker: str
    event: msgspec.Raw


_KINDS = functools.reduce(
    operator.or_, (kind for kind in Event.__subclasses__() if kind is not Relayed)
)
_decoder: msgspec.json.Decoder[Event] = msgspec.json.Decoder(_KINDS)


def decode(line: bytes) -> Event:
    if not line.startswith(b'{"type":"Relayed"'):
        return _decoder.decode(line)
    envelope = msgspec.json.decode(line, type=_Envelope)
    return Relayed(
        envelope.worker, replace(_decoder.decode(envelope.event), at=envelope.at), at=envelope.at
    )


def encode(value: Any) -> bytes:
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:  # a file name or an argument that is not UTF-8
        return json.dumps(
            msgspec.to_builtins(value), ensure_ascii=False, separators=(",", ":")
        ).encode(errors="replace")
