"""What a call of Claude Code uses: an estimate, until its result gives its own figure."""

import glob
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from untildone.agents.adapter import Job, Signal, Used
from untildone.agents.meter import Meter, home, variable
from untildone.agents.prices import Tokens
from untildone.core.replies import Usage

_DEFAULT_MODEL = "claude-opus-5-6"  # of the tested version
_MODEL_TOKENS = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")


class ClaudeMeter(Meter):
    """Its events have a request's input tokens. Only its transcript has the output tokens."""

    marker = b'"usage"'

    def __init__(self, launcher: list[str], job: Job) -> None:
        super().__init__()
        self._home = job.cwd / (
            variable(launcher, "CLAUDE_CONFIG_DIR") or home(launcher) / ".claude"
        )
        self._earlier_cost = job.conversation.usage.cost if job.conversation else None
        self._session = ""
        self._transcript: Path | None = None
        self._reported: Usage | None = None  # up to the last result
        self._replaced = Usage()  # the estimate at that time

    def stand_in(self, model: str) -> str:
        return _DEFAULT_MODEL  # as claude does in its own figure

    def total(self) -> Usage:
        return (self._reported or Usage()) + super().total().beyond(self._replaced)

    def read(self, event: dict[str, Any]) -> Iterator[Signal]:
        match event:
            case {"type": "system", "subtype": "init", "session_id": str(session)}:
                self._session = session
            case {"type": "assistant"}:
                yield from self.read_entry(event)
            case {"type": "result"}:
                self._replace_estimate(event)
                yield Used(self.total(), is_correction=True)

    def transcripts(self) -> Iterable[Path]:
        # After a result, a line that is read late may be of a request that the result covers.
        if self._reported or not self._session:
            return ()
        pattern = f"projects/*/{glob.escape(self._session)}.jsonl"
        self._transcript = self._transcript or next(self._home.glob(pattern), None)
        if self._transcript is None:
            return ()
        return (self._transcript, *self._transcript.with_suffix("").glob("subagents/**/*.jsonl"))

    def read_entry(self, entry: dict[str, Any]) -> Iterator[Signal]:
        match entry:
            case {"type": "assistant", "message": {"usage": dict(usage)} as message}:
                yield from self.count(message["id"], message.get("model", ""), _tokens(usage))

    def _replace_estimate(self, result: dict[str, Any]) -> None:
        so_far, before = self.total(), self._reported or Usage()
        models = result.get("model_usage_since_last_result")
        if models is None:
            tokens = sum(_tokens(result.get("usage") or {}))
            cost = result.get("total_cost_usd")
            if cost and self._earlier_cost:
                # The total is of the whole conversation, but lacks a call that was killed.
                cost = max(cost - self._earlier_cost, so_far.cost or 0)
        else:
            tokens = sum(each.get(name) or 0 for each in models.values() for name in _MODEL_TOKENS)
            cost = (before.cost or 0) + sum(each.get("costUSD", 0) for each in models.values())
        # After a crash, its result has zeros.
        cost = cost or so_far.cost or cost
        self._reported = Usage(cost, max(before.tokens + tokens, so_far.tokens))
        self._replaced = super().total()


def _tokens(usage: dict[str, Any]) -> Tokens:
    written = usage.get("cache_creation_input_tokens") or 0
    for_an_hour = (usage.get("cache_creation") or {}).get("ephemeral_1h_input_tokens") or 0
    return Tokens(
        input=usage.get("input_tokens") or 0,
        output=usage.get("output_tokens") or 0,
        cache_read=usage.get("cache_read_input_tokens") or 0,
        cache_write=written - for_an_hour,
        hour_cache_write=for_an_hour,
    )
