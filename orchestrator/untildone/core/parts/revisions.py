"""The amendments that the user has made to a run's contract."""

from typing import Any

import msgspec
from msgspec.structs import replace

from untildone.contract.model import Contract, Record, Settings
from untildone.core.events import Amended


class Revision(Record, frozen=True):
    """One amendment, as reports show it. The contract at the start is revision 1."""

    number: int
    turn: int  # it came into force after this one
    changes: tuple[str, ...]


class Revisions(Record, frozen=True):
    """The amendments in force, those that wait for a turn to end, and what they replaced."""

    applied: tuple[Revision, ...] = ()
    waiting: tuple[Amended, ...] = ()
    contract_hash: str = ""  # of the last revision
    # What the run's `wrap` command has meant: at the start, and after each rereading of its files.
    commanded: tuple[Contract, ...] = ()
    # For each amended setting, the values that it has had. The last one is in force.
    settings: dict[str, tuple[Any, ...]] = {}  # noqa: RUF012 (msgspec copies an empty default)

    def queued(self, event: Amended) -> "Revisions":
        return replace(self, waiting=(*self.waiting, event))

    def with_next_applied(self, contract: Contract, settings: Settings, turn: int) -> "Revisions":
        """Move the first waiting amendment into force, in place of `contract` and `settings`."""
        event = self.waiting[0]
        revision = Revision(len(self.applied) + 2, turn, event.changes + event.setting_changes)
        commanded = self.commanded or (contract,)
        replaced = msgspec.json.decode(msgspec.json.encode(settings))  # lists, as when it is stored
        history = {
            name: (*self.settings.get(name, ()), replaced[name], value)
            for name, value in event.settings.items()
        }
        return Revisions(
            applied=(*self.applied, revision),
            waiting=self.waiting[1:],
            contract_hash=event.contract_hash,
            commanded=(*commanded, event.reread) if event.reread else commanded,
            settings=self.settings | history,
        )

    def applied_to(self, typed: Settings) -> Settings:
        """Return a repeated command's settings, without the values that amendments replaced."""
        outdated = {
            name: history[-1]
            for name, history in self.settings.items()
            if with_settings(typed, {name: history[-1]}) != typed
            and any(with_settings(typed, {name: value}) == typed for value in history)
        }
        return with_settings(typed, outdated)


def with_settings(settings: Settings, values: dict[str, Any]) -> Settings:
    """Return `settings` with these values, which are named and typed as in the journal."""
    return msgspec.convert(msgspec.to_builtins(settings) | values, Settings)
