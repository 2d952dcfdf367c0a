"""The model APIs that can judge."""

import os
import time
from collections.abc import Iterator
from typing import Any

from msgspec import Struct, convert
from msgspec.structs import replace

from untildone.agents.adapter import Finished, Said, Signal, Used
from untildone.agents.faults import classify
from untildone.core.replies import Fault, Usage

_LONGEST_SHORT_WAIT_SECONDS = 60


class Provider(Struct, frozen=True):
    """A model API: its SDK, and the environment variables that configure it."""

    sdk: str
    key_variables: tuple[str, ...]
    url_variable: str
    default_url: str | None = None  # None leaves it to the SDK
    keyless: bool = False
    extras: dict[str, Any] | None = None  # more fields for each request

    def url(self) -> str | None:
        return os.environ.get(self.url_variable) or self.default_url

    def needs_key(self) -> bool:
        """Whether a key is required. A user's own OpenAI-compatible server often has none."""
        return not self.keyless and not (self.url_variable == "OPENAI_BASE_URL" and self.url())


PROVIDERS = {
    "anthropic": Provider(
        "anthropic", ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"), "ANTHROPIC_BASE_URL"
    ),
    "openai": Provider("openai", ("OPENAI_API_KEY",), "OPENAI_BASE_URL"),
    "ollama": Provider(
        "openai", ("OLLAMA_API_KEY",), "OLLAMA_BASE_URL", "http://localhost:11434/v1", keyless=True
    ),
    "openrouter": Provider(
        "openai",
        ("OPENROUTER_API_KEY",),
        "OPENROUTER_BASE_URL",
        "https://openrouter.ai/api/v1",
        # Otherwise it may drop the middle of a prompt that does not fit.
        extras={"plugins": [{"id": "context-compression", "enabled": False}]},
    ),
}


def read_event(event: dict[str, Any]) -> Iterator[Signal]:
    """Yield the signals for the one line that `request.py` prints."""
    if "error" not in event:
        yield Used(Usage(event["cost"], event["tokens"]))
        yield Said(event["text"])
        yield Finished(convert(event["fault"], Fault | None))
        return
    fault = classify(event["error"], event.get("status"))
    wait = str(event.get("wait"))
    if fault.passes_with_time and wait.isdecimal():
        # A short wait uses one of the judge's tries. A long one is a usage limit.
        kind = "limit" if int(wait) > _LONGEST_SHORT_WAIT_SECONDS else fault.kind
        fault = replace(fault, kind=kind, resets_at=time.time() + int(wait))
    yield Finished(fault)
