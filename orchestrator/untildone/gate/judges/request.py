"""One request to a model API, as a program: the prompt on stdin, one JSON line on stdout."""

import json
import os
import sys

from untildone.gate.judges.providers import PROVIDERS, Provider

_MOST_OUTPUT_TOKENS = 8192


def _ask_anthropic(provider: Provider, model: str, prompt: str) -> dict[str, object]:
    import anthropic

    try:
        message = anthropic.Anthropic(base_url=provider.url(), max_retries=0).messages.create(
            model=model, max_tokens=_MOST_OUTPUT_TOKENS, messages=[{"role": "user", "content": prompt}]
        )
    except anthropic.APIError as error:
        return {"error": str(error), "status": getattr(error, "status_code", None)}
    text = "".join(block.text for block in message.content if block.type == "text")
    return {"text": text, "tokens": message.usage.input_tokens + message.usage.output_tokens}


def _ask_openai(provider: Provider, model: str, prompt: str) -> dict[str, object]:
    import openai

    key = os.environ.get(provider.key_variables[0]) or "none"
    try:
        answer = openai.OpenAI(base_url=provider.url(), api_key=key, max_retries=0).chat.completions.create(
            model=model, messages=[{"role": "user", "content": prompt}]
        )
    except openai.APIError as error:
        return {"error": str(error), "status": getattr(error, "status_code", None)}
    return {"text": answer.choices[0].message.content or "", "tokens": answer.usage.total_tokens if answer.usage else 0}


if __name__ == "__main__":
    chosen = PROVIDERS[sys.argv[1]]
    ask = _ask_anthropic if chosen.sdk == "anthropic" else _ask_openai
    print(json.dumps(ask(chosen, sys.argv[2], sys.stdin.buffer.read().decode())))
