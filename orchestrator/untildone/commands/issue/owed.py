"""What one piece of work on an issue must answer, and what it may spend."""

from msgspec import Struct

from untildone.forge.records import Comment, Review


class Failure(Struct, frozen=True):
    """A check of the pull request's CI that has failed."""

    name: str
    summary: str = ""
    url: str = ""
    log: str = ""


class Owed(Struct, frozen=True, kw_only=True):
    """What people with write access, and the CI, have asked. With none of it, the issue is."""

    said: tuple[Comment, ...] = ()
    reviews: tuple[Review, ...] = ()
    failures: tuple[Failure, ...] = ()
    conflict: bool = False  # with the base
    keys: tuple[str, ...] = ()  # that tell these from earlier ones
    is_round: bool = False  # it is about an open pull request


class Allowance(Struct, frozen=True, kw_only=True):
    """What may be spent from now on. None sets no limit."""

    turns: int
    seconds: float
    wait: float
    cost: float | None = None
    tokens: int | None = None
