"""One request to a model API, as a program: the prompt on stdin, one JSON line on stdout.

Its arguments are the provider, the model, and the files of any images.
"""

import importlib
import json
import os
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from genai_prices import Usage, calc_price
from msgspec import to_builtins

from untildone.agents import images
from untildone.agents.prices import Tokens, own_price
from untildone.gate.judge import completions
from untildone.gate.judge.completions import Body, Completion, ServerError
from untildone.gate.judge.cut_prompt import fault_if_cut
from untildone.gate.judge.providers import PROVIDERS, Provider
from untildone.system.secrets import redact
from untildone.system.text import one_line

# Thinking counts toward this. Only Anthropic requires a limit, so the other APIs are given none.
_MOST_OUTPUT_TOKENS = 32_000
_MODELS_LIMIT = re.compile(r"max_tokens: \d+ > (\d+)")
_CONTEXT_LIMIT = re.compile(r"exceed context limit: (\d+) \+ \d+ > (\d+)")
_MODEST_OUTPUT_TOKENS = 8192
_WRONG_ENDPOINT = re.compile(
    r"/responses|responses api|chat/?completion|operation is unsupported", re.IGNORECASE
)
_NO_SUCH_ENDPOINT = (404, 405, 501)


def _ask_anthropic(
    provider: Provider, model: str, prompt: str, files: Sequence[Path]
) -> Completion:
    """Ask with room for thinking, and again with less if the model cannot give that much."""
    import anthropic

    client = anthropic.Anthropic(base_url=provider.url(), max_retries=0, timeout=None)
    content = images.for_messages(prompt, files)

    def ask(max_tokens: int) -> Completion:
        reply = client.messages.with_raw_response.create(
            model=model, max_tokens=max_tokens, messages=[{"role": "user", "content": content}]
        )
        return _read(reply, completions.from_messages, "anthropic")

    try:
        return ask(_MOST_OUTPUT_TOKENS)
    except anthropic.BadRequestError as error:
        room = _room_left(str(error))
        if room <= 0:
            raise
        return ask(room)


def _room_left(error: str) -> int:
    """Return the `max_tokens` to try after this error, or 0 if it is about something else."""
    if limit := _MODELS_LIMIT.search(error):
        return int(limit[1])
    if context := _CONTEXT_LIMIT.search(error):
        return int(context[2]) - int(context[1])
    return _MODEST_OUTPUT_TOKENS if "max_tokens" in error else 0  # a gateway's own wording


def _ask_openai(provider: Provider, model: str, prompt: str, files: Sequence[Path]) -> Completion:
    """Use chat completions, or the Responses API for a model that is served only there."""
    import openai

    key = os.environ.get(provider.key_variables[0]) or "none"
    client = openai.OpenAI(base_url=provider.url(), api_key=key, max_retries=0, timeout=None)
    content = images.for_chat(prompt, files)
    try:
        chat = client.chat.completions.with_raw_response.create(
            model=model, messages=[{"role": "user", "content": content}], extra_body=provider.extras
        )
        return _read(chat, completions.from_chat, "openai")
    except (openai.BadRequestError, openai.NotFoundError) as error:
        if error.status_code == 400 and not _WRONG_ENDPOINT.search(str(error)):
            raise
        try:
            # By default this API keeps the prompt, and so the user's code.
            response = client.responses.with_raw_response.create(
                model=model,
                input=images.for_responses(prompt, files),
                store=False,
                extra_body=provider.extras,
            )
        except openai.APIStatusError as second:
            raise (error if second.status_code in _NO_SUCH_ENDPOINT else second) from None
        return _read(response, completions.from_responses, "openai")


def _read(reply: Any, reader: Callable[[Body], Completion], api: str) -> Completion:
    text = reply.http_response.text
    try:
        return reader(json.loads(text))
    except (AttributeError, TypeError, LookupError, ValueError):
        shown = one_line(redact(text), 200) or "(empty)"
        message = f"the server's reply is not in the form of the {api} API: {shown}"
        raise ServerError(message) from None


def _cost(name: str, model: str, completion: Completion) -> float | None:
    if price := own_price(model):
        return price.cost(Tokens(completion.tokens_in, completion.tokens_out))
    usage = Usage(input_tokens=completion.tokens_in, output_tokens=completion.tokens_out)
    try:
        return float(calc_price(usage, model, provider_id=name).total_price)
    except LookupError:
        return None


def request(name: str, model: str, prompt: str, files: Sequence[Path] = ()) -> dict[str, object]:
    """Return the answer or the error. The supervisor retries and times out, so the SDK does not."""
    provider = PROVIDERS[name]
    sdk = importlib.import_module(provider.sdk)
    ask = _ask_anthropic if provider.sdk == "anthropic" else _ask_openai
    try:
        completion = ask(provider, model, prompt, files)
    except sdk.APIStatusError as error:
        return {
            "error": str(error),
            "status": error.status_code,
            "wait": error.response.headers.get("retry-after"),
        }
    except sdk.APIConnectionError as error:
        return {"error": f"connection error at {error.request.url}: {error.__cause__}"}
    except ServerError as error:
        return {"error": str(error), "status": error.status}
    return {
        "text": completion.text,
        "tokens": completion.tokens_in + completion.tokens_out,
        "cost": _cost(name, model, completion),
        "fault": to_builtins(fault_if_cut(prompt, completion.tokens_in) or completion.fault),
    }


if __name__ == "__main__":
    text, image_files = sys.stdin.buffer.read().decode(), list(map(Path, sys.argv[3:]))
    print(json.dumps(request(sys.argv[1], sys.argv[2], text, image_files)))
