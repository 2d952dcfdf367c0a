"""Parsing that several commands share."""

from untildone.errors import Invalid

_MOST_TURNS = 20_000


def turn_count(what: str, text: str, lowest: int) -> int:
    """Read a number of turns. `what` names it in the error."""
    from untildone.contract import values

    try:
        return values.whole(lowest, _MOST_TURNS)(text)
    except values.BadValue as bad:
        raise Invalid(f"{what} {bad.problem}.") from None
