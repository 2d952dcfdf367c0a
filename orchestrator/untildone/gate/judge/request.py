"""One request to a model API, as a program: the prompt on stdin, one JSON line on stdout."""

import importlib
import json
import os
import sys
from typing import NamedTuple

from untildone.gate.judge.providers import PROVIDERS, Provider

_MOST_OUTPUT_TOKENS = 8192


class _Completion(NamedTuple):
    """A model's answer, and the tokens that it took."""

    text: str
    tokens_in: int
    tokens_out: int


def _ask_anthropic(provider: Provider, model: str, prompt: str) -> _Completion:
    import anthropic

    client = anthropic.Anthropic(base_url=provider.url(), max_retries=0, timeout=None)
    message = client.messages.create(
        model=model, max_tokens=_MOST_OUTPUT_TOKENS, messages=[{"role": "user", "content": prompt}]
    )
    text = "".join(block.text for block in message.content if block.type == "text")
    return _Completion(text, message.usage.input_tokens, message.usage.output_tokens)


def _ask_openai(provider: Provider, model: str, prompt: str) -> _Completion:
    import openai

    key = os.environ.get(provider.key_variables[0]) or "none"
    client = openai.OpenAI(base_url=provider.url(), api_key=key, max_retries=0, timeout=None)
    answer = client.chat.completions.create(
        model=model, messages=[{"role": "user", "content": prompt}]
    )
    text = answer.choices[0].message.content or ""
    if not answer.usage:
        return _Completion(text, 0, 0)
    return _Completion(text, answer.usage.prompt_tokens, answer.usage.completion_tokens)


def _list_price(name: str, model: str, completion: _Completion) -> float | None:
    try:
        prices = importlib.import_module("genai_prices")
        usage = prices.Usage(input_tokens=completion.tokens_in, output_tokens=completion.tokens_out)
        return float(prices.calc_price(usage, model, provider_id=name).total_price)
    except (ImportError, LookupError):
        return None


def request(name: str, model: str, prompt: str) -> dict[str, object]:
    """Return the answer or the error. The supervisor retries and times out, so the SDK does not."""
    provider = PROVIDERS[name]
    sdk = importlib.import_module(provider.sdk)
    ask = _ask_anthropic if provider.sdk == "anthropic" else _ask_openai
    try:
        completion = ask(provider, model, prompt)
    except sdk.APIStatusError as error:
        return {
            "error": str(error),
            "status": error.status_code,
            "wait": error.response.headers.get("retry-after"),
        }
    except sdk.APIConnectionError as error:
        return {"error": f"connection error at {error.request.url}: {error.__cause__}"}
    except (sdk.APIError, AttributeError, TypeError, LookupError, ValueError):
        return {
            "error": f"the server's reply is not in the form of the {provider.sdk} API",
            "status": 200,
        }
    tokens = completion.tokens_in + completion.tokens_out
    return {"text": completion.text, "tokens": tokens, "cost": _list_price(name, model, completion)}


if __name__ == "__main__":
    print(json.dumps(request(sys.argv[1], sys.argv[2], sys.stdin.buffer.read().decode())))
