"""What one worker learns that every worker should know."""

from collections.abc import Iterable

from msgspec.structs import replace

from untildone.contract.model import Record, Settings
from untildone.core.backoff import Backoff
from untildone.core.refused import Refused
from untildone.core.replies import Verdict

REMEMBERED_NOTES = 20
REMEMBERED_REFUSALS = 20
REMEMBERED_VERDICTS = 50


class Note(Record, frozen=True):
    """A line for later prompts, from the agent or from the user."""

    turn: int
    text: str


class Memory(Record, frozen=True):
    """The agent's notes, the judge's verdicts, the agents in backoff, and what was denied."""

    notes: tuple[Note, ...] = ()
    verdicts: dict[str, Verdict] = {}  # noqa: RUF012 (by `Judged.key`; msgspec copies the default)
    agent_backoffs: dict[int, Backoff] = {}  # noqa: RUF012
    denied_in_task: dict[str, tuple[str, ...]] = {}  # noqa: RUF012 (the last denied commands)
    refused: tuple[Refused, ...] = ()  # by the sandbox

    def opened(self) -> "Memory":
        return replace(self, agent_backoffs={})

    def with_note(self, note: Note) -> "Memory":
        return replace(self, notes=(*self.notes, note)[-REMEMBERED_NOTES:])

    def with_verdict(self, key: str, verdict: Verdict) -> "Memory":
        verdicts = list({**self.verdicts, key: verdict}.items())
        return replace(self, verdicts=dict(verdicts[-REMEMBERED_VERDICTS:]))

    def with_denials(self, task: str | None, commands: tuple[str, ...]) -> "Memory":
        if not (task and commands):
            return self
        return replace(self, denied_in_task={**self.denied_in_task, task: commands})

    def new_among(self, refusals: Iterable[Refused]) -> tuple[Refused, ...]:
        """Return the refusals that are worth a place: one for each option or action."""
        firsts = {each.option or each.action: each for each in reversed([*refusals])}
        known = {each.option or each.action for each in self.refused}
        new = [each for key, each in reversed(firsts.items()) if key not in known]
        return tuple(new[:REMEMBERED_REFUSALS])

    def with_refusals(self, refusals: tuple[Refused, ...]) -> "Memory":
        return replace(self, refused=(*self.refused, *refusals)[-REMEMBERED_REFUSALS:])

    def still_refused(self, settings: Settings) -> list[Refused]:
        return [each for each in self.refused if settings.isolate and not each.is_lifted(settings)]

    def with_backoff(self, agent: int, backoff: Backoff | None) -> "Memory":
        backoffs = {other: each for other, each in self.agent_backoffs.items() if other != agent}
        if backoff:
            backoffs[agent] = backoff
        return replace(self, agent_backoffs=backoffs)
