"""Goals that ask for no new behaviour, so that no test can fail without the change. Pure.

A goal counts only if every clause of it is understood. One that is wrongly passed over costs a
finding that can be accepted, and one that is wrongly taken for upkeep would cost the proof.
"""

import re
from typing import Literal

# What has to change for a request to be met.
Need = Literal["code", "less code", "layout", "docs", "tests", "settings", "version"]

_QUOTED = re.compile(r"`[^`\n]*`")
_IDENTIFIER = r"`?(?:[\w.]{1,80}\(\)|[\w.]{0,40}[a-z][_A-Z][\w.]{1,40})`?"
_SWAP = re.compile(
    rf"\b(?:[Rr]eplace {_IDENTIFIER} (?:with|by)|[Uu]se {_IDENTIFIER} instead of) {_IDENTIFIER}"
    r"(?=\.?$)"
)
_LABELS = re.compile(r"\[[^\]\n]{0,80}\]|\(#\d+\)|^[ \t]*(?:[-*]|\d+\.)[ \t]", re.M)
_PREFIX = re.compile(r"(\w+)(?:\([^)\n]*\))?!?: ")
_CLAUSE_END = re.compile(r"[.!?:](?:\s|$)|[,;\n&+]| - |\b(?:and|then|also|but|plus)\b")
_PREFIXES: dict[str, Need] = {
    **dict.fromkeys(("refactor", "perf", "types"), "code"),
    **dict.fromkeys(("doc", "docs"), "docs"),
    **dict.fromkeys(("test", "tests"), "tests"),
    **dict.fromkeys(("ci", "build"), "settings"),
    **dict.fromkeys(("style", "lint"), "layout"),
}

_VERB = (
    r"(?:add|write|updat|improv|fix|correct|apply|enforc|enabl|run|us|extend|expand|increas|rais"
    r"|address|resolv|satisfy|remov|with)(?:e|es|s|ed|ing)?"
)
# One more word could join a feature to the object, as in "add sorting alongside tests".
_DESCRIBED = r"(?:(?:more|some|all|new|missing|latest|unit) )*(?:\w\S* )??"
_OBJECT_END = r"(?:$| (?:with|for|to|in|of|on|from|that|about|across|\())"
_LINTERS = (
    r"ruff|flake8|pylint|pyupgrade|black|isort|eslint|prettier|gofmt|gofumpt|go vet|staticcheck"
    r"|golangci-lint|clippy|rustfmt|cargo fmt|pre-commit"
)
_LINTS = r"rule|warning|error|suggestion|lint|finding|issue|on|over"


def _about(objects: str) -> str:
    """Return a pattern for a request whose object is one of these, as in "add unit tests"."""
    return rf"{_VERB} (?:an? |the )?{_DESCRIBED}(?:{objects}){_OBJECT_END}"


# The first that matches the start of a clause decides.
_REQUESTS: tuple[tuple[Need, str], ...] = (
    ("tests", _about(r"tests?|test cases?|coverage|benchmarks?") + r"|test |cover .* with tests"),
    (
        "docs",
        _about(
            r"docs?|documentation|docstrings?|(?:code|doc) comments|typos?"
            r"|(?:readme|changelog)(?:\.\w+)?"
            r"|spelling|licen[cs]e|(?:copyright|licen[cs]e) (?:headers?|notices?|years?)"
        )
        + r"|document ",
    ),
    (
        "layout",
        _about(r"lint(?:s|ing)?|lint(?:er)? (?:errors|warnings)|code style")
        + rf"|{_VERB} (?:the )?{_DESCRIBED}(?:{_LINTERS})\S*(?:$| (?:{_LINTS})s?\b)"
        + rf"|{_VERB} (?:the )?(?:code )?formatting$|lint(?:$| the )|reformat$"
        + rf"|(?:re)?format (?:everything|(?:all )?(?:the )?(?:code|source)|.*\b(?:{_LINTERS})\b)",
    ),
    ("version", r"(?:bump|raise) (?:the )?version\b|version bump|release v?\d"),
    (
        "settings",
        _about(r"ci|workflows?|github actions|build scripts?")
        + r"|(?:bump|upgrade|update) (?:\S+ ){0,2}(?:dependenc(?:y|ies)|deps)\b"
        + r"|(?:bump|upgrade|update|migrate) .*\bto (?:\S+ )?(?:v\d|\d+\.\d)",
    ),
    (
        "code",
        _about(r"type (?:hints?|annotations?)|typings?")
        + r"|(?:refactor|restructur|reorgani[sz]|moderni[sz]|simplif|tid|deduplicat|renam|mov|inlin"
        r"|optimi[sz]|deprecat|annotat)(?:e|es|s|ed|ing|y|ies|ied)?\b|clean(?:s|ed)? ?up\b"
        r"|(?:(?:minor|small|some|more|various|further|general|code|internal) )*"
        r"(?:clean-? ?up|refactor(?:ing)?|simplification|moderni[sz]ation|optimi[sz]ation)s?$"
        r"|(?:extract|split) .*\b(?:function|method|class|module|helper|file|package)(?:e?s)?\b"
        r"|speed up |make .* (?:faster|simpler|more readable)$"
        r"|(?:improve|reduce) (?:\S+ ){0,2}(?:performance|readability|allocations|duplication)\b",
    ),
    (
        "less code",  # but not data, as in "drop punctuation from slugs"
        r"(?:remov|delet|drop)(?:e|es|s|ed|ing)? (?:\S+ ){0,3}?(?:\w+\(\)|(?:dead|unused|deprecated"
        r"|legacy|obsolete|leftover|code|function|method|class|module|helper|import|handling)s?\b)",
    ),
)
_NEW_BEHAVIOUR = re.compile(
    r"(?<![\w./-])(?:(?:add|implement|introduc|creat|support|allow|accept|reject|refus|handl|fix"
    r"|correct|prevent|return|rais|throw|print|show|report|validat|enabl)(?:e|es|s)?"
    r"|feat|features?|bugs?|crash\w*|wrong\w*|incorrect\w*|broken|flags?|options?|endpoints?"
    r"|should|must|so|when|if|unless|after|exit|no longer|--\w+)(?![\w(/]|\.\w)"
)
# These only say what is to stay as it is.
_LIMIT = re.compile(
    r"\b(?:keep(?:ing)?|preserv(?:e|ing)|without|with no|no (?!longer)|do not|don't|never)\b.*"
    r"|.*\btests? (?:\w+ ){0,2}(?:pass(?:es|ing)?|green)$"
    r"|.*\bbehaviou?r (?:\w+ ){0,3}(?:same|unchanged|not change)$"
)
_KEEPS = re.compile(r"behaviou?r|\b(?:api|tests?|same|unchanged|chang\w+|touch\w*|depend\w+)\b")


def needs(goal: str, rest: str = "") -> frozenset[Need]:
    """Return what a goal of upkeep needs to change, or nothing if it may ask for more.

    `rest` is what else the user has written about the job. It can only count against.
    """
    text = _plain(goal)
    found: set[Need] = set()
    prefix = _PREFIX.match(text)
    labelled = _PREFIXES.get(prefix[1]) if prefix else None
    if prefix and (labelled or prefix[1] == "chore"):
        text = text[prefix.end() :]
    for clause in _clauses(text):
        if need := _request(clause):
            found.add(need)
        elif _NEW_BEHAVIOUR.search(clause) or not (labelled or (found and " " not in clause)):
            return frozenset()  # but one word goes on from the last clause, as in "tidy a and b"
    if any(_NEW_BEHAVIOUR.search(each) and not _request(each) for each in _clauses(_plain(rest))):
        return frozenset()
    return frozenset([labelled] if labelled else found)


def _plain(text: str) -> str:
    """Return the text in lower case, without tickets and bullets, and with code as one word."""
    text = _SWAP.sub("refactor name", text.strip())  # case tells code from words, so this is first
    named = _QUOTED.sub(lambda code: "--flag" if code[0].startswith("`-") else "name", text)
    return _LABELS.sub("", named).lower().strip()


def _clauses(text: str) -> list[str]:
    parts = (
        " ".join(each.split())[:500].removeprefix("please ") for each in _CLAUSE_END.split(text)
    )
    return list(filter(None, map(_without_limit, parts)))


def _without_limit(clause: str) -> str:
    limit = _LIMIT.search(clause)
    return clause[: limit.start()].strip() if limit and _KEEPS.search(limit[0]) else clause


def _request(clause: str) -> Need | None:
    if re.match(r"(?:fix|correct|resolv|address).*\btests?\b", clause):
        return None  # the fault may be in the source
    for need, pattern in _REQUESTS:
        if asked := re.match(pattern, clause):
            # Tests and docs are about behaviour, and may name it without asking for it.
            is_about = need in ("tests", "docs")
            rest = clause[asked.end() :] if re.match(_VERB, clause) else clause
            return need if is_about or not _NEW_BEHAVIOUR.search(rest) else None
    return None
