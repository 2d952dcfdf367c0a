"""Adding up what a call uses while it runs, so that it counts however it ends.

The events of claude, codex and gemini leave requests out, or name no tokens before the last event.
But each of them appends every request, its subagents' too, to a transcript that can be followed.
"""

import contextlib
import json
import os
import time
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from untildone.agents.adapter import UNKNOWN_SHAPE, Signal, Unpriced, Used
from untildone.agents.prices import Price, Tokens, own_prices, price_of, prices_file
from untildone.core.replies import Usage
from untildone.system.text import one_line


class Meter:
    """Prices the requests of one call. A subclass finds them in its CLI's events and transcript."""

    marker = b""  # in each line of the transcript that is worth parsing

    def __init__(self) -> None:
        own_prices()  # so that a mistake in them is found before the call
        self.began = time.time()
        self.requests: dict[str, tuple[str, Tokens]] = {}  # each one's model and tokens, by its id
        self._usage: dict[str, Usage] = {}
        self._prices: dict[str, Price | None] = {}
        self._offsets: dict[Path, int] = {}

    def read(self, event: dict[str, Any]) -> Iterator[Signal]:
        """Yield the signals for an event on stdout."""
        raise NotImplementedError

    def transcripts(self) -> Iterable[Path]:
        """Return the files of this call's conversation and of its subagents."""
        raise NotImplementedError

    def read_entry(self, entry: dict[str, Any]) -> Iterator[Signal]:
        """Yield the signals for a line that this call added to a transcript."""
        raise NotImplementedError

    def stand_in(self, model: str) -> str:
        """Return the model whose price to assume for one that has none, or ""."""
        return ""

    def total(self) -> Usage:
        return sum(self._usage.values(), Usage())

    def poll(self) -> list[Signal]:
        """Return the signals for what has been added to the transcripts."""
        signals: list[Signal] = []
        with contextlib.suppress(OSError):
            for line in (line for path in self.transcripts() for line in self._new_lines(path)):
                with contextlib.suppress(*UNKNOWN_SHAPE):
                    entry = json.loads(line)
                    # A resumed conversation starts with the requests of earlier calls.
                    if datetime.fromisoformat(entry["timestamp"]).timestamp() >= self.began:
                        signals.extend(self.read_entry(entry))
        return signals

    def count(
        self, request: str, model: str, tokens: Tokens, is_one_request: bool = True
    ) -> Iterator[Signal]:
        """Count a request. If it was seen before, the higher of each of its numbers holds."""
        _, before = self.requests.get(request, (model, Tokens()))
        tokens = Tokens(*map(max, tokens, before))
        if tokens == before:
            return
        if model not in self._prices:
            self._prices[model] = self._price(model)
            yield from _caveat(model, self._prices[model])
        price = self._prices[model]
        cost = price.cost(tokens, is_one_request) if price else None
        self.requests[request] = (model, tokens)
        self._usage[request] = Usage(cost, sum(tokens))
        yield Used(self.total())

    def _price(self, model: str) -> Price | None:
        price, other = price_of(model), self.stand_in(model)
        if price is None and other and (price := price_of(other)):
            return price._replace(borrowed_from=price.borrowed_from or other)
        return price

    def _new_lines(self, path: Path) -> Iterator[bytes]:
        offset = self._offsets.get(path, 0)
        if not path.is_file() or path.stat().st_size <= offset:
            return
        with path.open("rb") as file:
            file.seek(offset)
            for line in file:
                if not line.endswith(b"\n"):  # it is still being written
                    return
                self._offsets[path] = offset = offset + len(line)
                if self.marker in line:
                    yield line


def _caveat(model: str, price: Price | None) -> Iterator[Unpriced]:
    if price and not price.borrowed_from:
        return
    lack = f"no price is known for {one_line(model)}" if model else "the CLI names no model"
    remedy = f"Give its price in {prices_file()}" if model else "Name it with --model"
    if price:
        yield Unpriced(f"{lack}, so it is estimated as {price.borrowed_from}. {remedy}")
    else:
        yield Unpriced(f"--max-cost cannot be enforced: {lack}. {remedy}, or use --max-tokens")


def variable(launcher: list[str], name: str) -> str:
    """Return a variable as the CLI gets it, which `env NAME=VALUE` before its name may set."""
    assigned = [word.partition("=")[2] for word in launcher if word.startswith(f"{name}=")]
    return assigned[-1] if assigned else os.environ.get(name, "")


def home(launcher: list[str]) -> Path:
    """Return the home folder as the CLI sees it."""
    return Path(variable(launcher, "HOME") or Path.home())
