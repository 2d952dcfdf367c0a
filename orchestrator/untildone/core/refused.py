"""What the sandbox of `--isolate` did not let a command do."""

import shlex
from collections.abc import Iterable
from typing import Literal

from untildone.contract.model import Record, Settings


class Refused(Record, frozen=True):
    """One refusal, and the setting that would lift it, if any does."""

    action: str  # as in "connect to example.com:443"
    setting: Literal["allow_host", "allow_write", "allow_env"] | None = None
    value: str = ""
    by_hidden_check: bool = False  # then the agent is not told

    @property
    def option(self) -> str:
        """The option that allows it, as typed, or ""."""
        if self.setting is None:
            return ""
        return f"--{self.setting.replace('_', '-')} {shlex.quote(self.value)}"

    def __str__(self) -> str:
        return f"{self.action} ({self.option})" if self.option else self.action

    def is_lifted(self, settings: Settings) -> bool:
        return self.setting is not None and self.value in getattr(settings, self.setting)


def options_that_allow(refusals: Iterable[Refused]) -> str:
    """Return the options that would allow them, each once."""
    return " ".join(dict.fromkeys(each.option for each in refusals if each.option))


def describe_refusals(refusals: Iterable[Refused]) -> str:
    """Return one sentence that names each, with its option."""
    return f"the sandbox refused to: {'; '.join(map(str, refusals))}"
