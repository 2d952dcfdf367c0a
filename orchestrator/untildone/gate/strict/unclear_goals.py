"""Whether a goal that is no plain upkeep asks for behaviour, or else what it is about. Pure."""

import re

from untildone.gate.strict import upkeep
from untildone.gate.strict.upkeep import (
    FAULT_WORD,
    FEATURE_VERB,
    LINTERS,
    NAMES_BEHAVIOUR,
    Need,
    word,
)

# A verb counts where it gives an order, and not in "remove bare returns".
_ORDERS = re.compile(
    rf"(?:^|\b(?:to|that|which|it|now) ){FEATURE_VERB}(?:e|es|s|ed|ing)?\b"
    r"|^(?:feat|(?:bug|hot)fix)\b"
)
_WISHES_OR_COMPLAINS = word(
    rf"{FAULT_WORD}|(?:can|could|would) (?:you|we|be)|needs?|wants?|able to|ha(?:s|ve) to|always"
    r"|never|\w+n't|cannot|(?:does|is|are) not|fails?|failing|dies?|hangs?|loses?"
    r"|(?!drop|remov)\w+ support"
)
_EXTRAS = re.compile(r" (?:with|including|alongside) (?:\w+ ){0,2}(?:tests?|docs?)\b.*")
_TOPICS: dict[Need, re.Pattern[str]] = {
    "tests": word(
        r"(?:doc)?tests?|testing|fuzz\w*|benchmarks?|coverage|fixtures?|pytest|unittest|jest|vitest"
        r"|mocha|ava|tape?"
    ),
    "docs": word(
        r"(?:go|js|rust)?docs?|documentation|docstrings?|comments?|typos?|spelling|readme|changelog"
        r"|licen[cs]e|copyright|examples?"
    ),
    "layout": word(
        rf"(?:go)?lint\w*|(?:{LINTERS})(?:\.\w+)?|noqa|pep ?8|imports|indentation|typing"
        r"|(?:code|coding) (?:style|format\w*)|style (?:checks?|issues)"
        r"|(?:compiler|deprecation) warnings?|type (?:hints?|annotations?|check\w*)"
    ),
    "settings": word(
        r"ci|workflows?|actions|travis|tox|makefile|dependenc(?:y|ies)|deps|packaging|wheels"
        r"|go\.mod|go modules?|\.gitignore|pyproject(?:\.toml)?|setup\.(?:py|cfg)|package\.json"
        r"|cargo\.toml|(?:python|py|node(?:\.?js)?|go|rust) ?(?:version|v?\d[\d.]*)|msrv"
        r"|(?:project|config) files|tooling"
    ),
}


def topics(goal: str, rest: str = "") -> frozenset[Need] | None:
    """Return the kinds of upkeep that the goal's first clause is about, which may be none.

    Return None if any clause, or the `rest` of what the user has written, asks for behaviour.
    """
    clauses = [_EXTRAS.sub("", each) for each in upkeep.read(goal)[1]]
    if not clauses or upkeep.asks_for_more(rest) or any(map(_asks_for_behaviour, clauses)):
        return None
    return _topics_of(clauses[0])


def _topics_of(clause: str) -> frozenset[Need]:
    named = [need for need, topic in _TOPICS.items() if topic.search(clause)]
    return frozenset(filter(None, (*named, upkeep.request(clause))))


def _asks_for_behaviour(clause: str) -> bool:
    if upkeep.request(clause):
        return False
    is_a_request = _ORDERS.search(clause) or _WISHES_OR_COMPLAINS.search(clause)
    return bool(NAMES_BEHAVIOUR.search(clause) or (is_a_request and not _topics_of(clause)))
