"""How much of a run's work has been committed, or has reached the user's tree."""

from msgspec.structs import replace

from untildone.contract.model import Record, Settings
from untildone.core.events import Delivered, Inherited, Pulled, RolledBack


class Delivery(Record, frozen=True):
    """The deliveries so far, for `--commit`, `--branch` and `--worktree`."""

    last: Delivered | None = None
    count: int = 0  # since the last start, or the last batch that was committed
    commit: str = ""  # the last that held all of the proved work
    series: str = ""  # the last commit of a closed batch, or the tip of an inherited branch
    batches: int = 0  # that were committed
    brought: str = ""  # with --worktree: the work that the user's tree holds
    home: str = ""  # with --worktree: the user's tree as last seen
    pulls: int = 0  # since the last turn or start

    def opened(self, same_branch: bool) -> "Delivery":
        """Forget an obstacle, so that the new start tries again."""
        last = None if self.last and self.last.obstacle else self.last
        return replace(self, last=last, count=0, commit=self.commit if same_branch else "", pulls=0)

    def inheriting(self, event: Inherited) -> "Delivery":
        return replace(self, brought=event.brought, series=event.branch_tip)

    def revised(self, old: Settings, new: Settings) -> "Delivery":
        return self if old.branch == new.branch else replace(self, commit="")

    def turn_started(self) -> "Delivery":
        return replace(self, pulls=0) if self.pulls else self

    def delivered(self, event: Delivered, work: str) -> "Delivery":
        delivery = self._in_sync_with(event.home, event.brought or work)
        if event.scope == "closed" and event.work and not event.obstacle:
            return delivery._batch_committed(event) if event.commit else delivery
        commit = event.commit if event.scope == "all" else ""
        return replace(delivery, last=event, count=self.count + 1, commit=commit or self.commit)

    def _batch_committed(self, event: Delivered) -> "Delivery":
        return replace(self, last=event, count=0, series=event.commit, batches=self.batches + 1)

    def pulled(self, event: Pulled) -> "Delivery":
        brought = event.brought or self.brought
        return replace(self, home=event.home, brought=brought, pulls=self.pulls + 1)

    def rolled_back(self, event: RolledBack) -> "Delivery":
        last = self.last if event.trees.work == event.before.work else None
        return replace(self, last=last)._in_sync_with(event.home, event.trees.work)

    def _in_sync_with(self, home: str, work: str) -> "Delivery":
        return replace(self, home=home, brought=work) if home else self
