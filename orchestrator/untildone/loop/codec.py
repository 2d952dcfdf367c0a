"""Events as journal lines."""

import functools
import json
import operator
from typing import Any

import msgspec

import untildone.core.state  # noqa: F401 (with it, every module that defines events)
from untildone.core.events import Event

_decoder: msgspec.json.Decoder[Event] = msgspec.json.Decoder(functools.reduce(operator.or_, Event.__subclasses__()))
decode = _decoder.decode


def encode(value: Any) -> bytes:
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:  # a file name or an argument that is not UTF-8
        return json.dumps(msgspec.to_builtins(value), ensure_ascii=False).encode(errors="replace")
