"""What a call of Gemini CLI uses. It reports no cost, so all of that is an estimate."""

import glob
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from untildone.agents.adapter import Job, Signal
from untildone.agents.meter import Meter, home, variable
from untildone.agents.prices import Tokens


class GeminiMeter(Meter):
    """Its transcript has each request of the chat. Its result adds the others, such as routing."""

    marker = b'"tokens"'

    def __init__(self, launcher: list[str], job: Job) -> None:
        super().__init__()
        self._home = job.cwd / (variable(launcher, "GEMINI_CLI_HOME") or home(launcher)) / ".gemini"
        self._session = self._model = ""
        self._chats: Path | None = None

    def read(self, event: dict[str, Any]) -> Iterator[Signal]:
        match event:
            case {"type": "init"}:
                self._session, self._model = event.get("session_id", ""), event.get("model", "")
            case {"type": "result", "stats": dict(stats)}:
                yield from self.poll()
                self._session = ""  # so that no request is counted again from a transcript
                for model, used in (stats.get("models") or {self._model: stats}).items():
                    yield from self._count_the_rest(model, used)

    def transcripts(self) -> Iterable[Path]:
        if not self._session:
            return ()
        own = f"session-*-{glob.escape(self._session[:8])}.jsonl"
        found = self._home.glob(f"tmp/*/chats/{own}")
        self._chats = self._chats or next((path.parent for path in found), None)
        if self._chats is None:
            return ()
        return (*self._chats.glob(own), *(self._chats / self._session).glob("*.jsonl"))

    def read_entry(self, entry: dict[str, Any]) -> Iterator[Signal]:
        match entry:
            case {"type": "gemini", "model": str(model), "tokens": dict(used)}:
                tokens = _tokens(used["total"], used["input"], used.get("cached", 0))
                yield from self.count(entry["id"], model, tokens)

    def _count_the_rest(self, model: str, used: dict[str, Any]) -> Iterator[Signal]:
        whole = _tokens(used["total_tokens"], used.get("input_tokens", 0), used.get("cached", 0))
        counted = [tokens for name, tokens in self.requests.values() if name == model]
        rest = Tokens(
            *(amount - sum(parts) for amount, *parts in zip(whole, *counted, strict=True))
        )
        yield from self.count(f"the rest of {model}", model, rest, is_one_request=False)


def _tokens(total: int, prompt: int, cached: int) -> Tokens:
    # Its count of output tokens leaves out thoughts, which are billed as output.
    return Tokens(prompt - cached, total - prompt, cached)
