"""Read the JSON that each model API answers with.

The SDKs' own types are not used: they accept any body, and hide an error that came with HTTP 200.
"""

import json
from typing import Any

from msgspec import Struct

from untildone.core.replies import Fault
from untildone.system.text import one_line

Body = dict[str, Any]

_OUT_OF_ROOM = ("length", "max_tokens", "max_output_tokens", "model_context_window_exceeded")
_DECLINED = ("refusal", "content_filter")
_UNFINISHED = ("error", "abort", "pause_turn", "insufficient_system_resource")
_MORE_ROOM = "Give the model a larger context or output limit, or choose a judge that thinks less."


class Completion(Struct, frozen=True):
    """A model's answer, and the tokens that it took."""

    text: str
    tokens_in: int  # cached ones included; 0 if the server does not count
    tokens_out: int  # thinking included
    fault: Fault | None  # why the text is not a whole answer


class ServerError(Exception):
    """The server answered HTTP 200, but with no completion."""

    def __init__(self, message: str, status: int = 200) -> None:
        super().__init__(message)
        self.status = status  # the one that the error stands for


def from_messages(body: Body) -> Completion:
    """Read a reply of Anthropic's Messages API."""
    _raise_any_error(body)
    usage = body.get("usage") or {}
    inputs = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
    return Completion(
        _text_of(body["content"]),
        _total(usage, *inputs),
        _total(usage, "output_tokens"),
        _fault_for(body.get("stop_reason")),
    )


def from_chat(body: Body) -> Completion:
    """Read a reply of the chat completions API."""
    _raise_any_error(body)
    choice = body["choices"][0]
    _raise_any_error(choice)  # OpenRouter's, if the model failed in mid-answer
    message = choice.get("message") or {}
    usage = body.get("usage") or {}
    return Completion(
        _text_of(message.get("content")),
        _total(usage, "prompt_tokens"),
        _total(usage, "completion_tokens"),
        _declined(message.get("refusal")) or _fault_for(choice.get("finish_reason")),
    )


def from_responses(body: Body) -> Completion:
    """Read a reply of OpenAI's Responses API."""
    _raise_any_error(body)
    messages = [item for item in body["output"] if item["type"] == "message"]
    parts = [part for message in messages for part in message["content"]]
    fault = _declined(" ".join(part["refusal"] for part in parts if part.get("refusal")))
    if body.get("status") not in (None, "completed"):
        reason = (body.get("incomplete_details") or {}).get("reason") or body["status"]
        fault = _fault_for(reason) or _stopped_early(reason)
    usage = body.get("usage") or {}
    return Completion(
        _text_of(parts), _total(usage, "input_tokens"), _total(usage, "output_tokens"), fault
    )


def _raise_any_error(holder: Body) -> None:
    error = holder.get("error")
    if not error:
        return
    fields = error if isinstance(error, dict) else {"message": error}
    code = str(fields.get("code") or fields.get("type") or "")
    said = str(fields.get("message") or json.dumps(error))
    # OpenRouter's own message is often only "Provider returned error".
    if raw := (fields.get("metadata") or {}).get("raw"):
        said += f": {raw}"
    status = 500 if code in ("server_error", "api_error") else 200
    if code.isdecimal() and len(code) == 3:
        status = int(code)
    named = f"the error {code}" if code else "an error"
    raise ServerError(f"the server answered with {named}: {said}", status)


def _text_of(content: str | list[Body] | None) -> str:
    """Return the text, without the parts that hold the model's thinking."""
    if isinstance(content, str):
        return content
    return "".join(
        part["text"] for part in content or () if part["type"] in ("text", "output_text")
    )


def _total(usage: Body, *names: str) -> int:
    return sum(int(usage.get(name) or 0) for name in names)


def _fault_for(stop_reason: str | None) -> Fault | None:
    """Servers have many words for a normal end, so only the known bad ones count."""
    if stop_reason in _OUT_OF_ROOM:
        message = f"it ran out of tokens before the end of its answer (stop reason {stop_reason})"
        return Fault("other", message, _MORE_ROOM)
    if stop_reason in _DECLINED:
        return _declined(f"stop reason {stop_reason}")
    return _stopped_early(stop_reason) if stop_reason in _UNFINISHED else None


def _stopped_early(stop_reason: str) -> Fault:
    return Fault("other", f"it stopped before the end of its answer (stop reason {stop_reason})")


def _declined(why: str | None) -> Fault | None:
    return Fault("other", f"it declined to answer ({one_line(why)})") if why else None
