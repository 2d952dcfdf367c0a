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
_LABELS = re.compile(
    r"\[[^\]\n]{0,80}\]|\(#\d+\)|^[ \t]*(?:[-*]|\d+\.)[ \t]"
    r"|^(?:(?i:fix|close|resolve)(?:e?[sd])? )?(?:#|[A-Z]{2,10}-)\d+: ",
    re.M,
)
_MEANS = re.compile(r"\b(time|performance|faster|allocations) by \w+ing\b.*")
_PREFIX = re.compile(r"(\w+)(?:\([^)\n]*\))?!?: ")
_CLAUSE_END = re.compile(r"[.!?:](?:\s|$)|[,;\n&+]| - |\b(?:and|then|also|but|plus)\b")
_PREFIXES: dict[str, Need] = {
    **dict.fromkeys(("refactor", "perf", "types", "chore"), "code"),
    **dict.fromkeys(("doc", "docs"), "docs"),
    **dict.fromkeys(("test", "tests"), "tests"),
    **dict.fromkeys(("ci", "build"), "settings"),
    **dict.fromkeys(("style", "lint"), "layout"),
}

_VERB = (
    r"(?:add|write|updat|improv|fix|correct|apply|enforc|enabl|run|us|extend|expand|increas|rais"
    r"|address|resolv|satisfy|silenc|remov|with)(?:e|es|s|ed|ing)?"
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
        _about(r"lint(?:s|ing)?|lint(?:er|ing)? (?:errors|warnings|issues)|code style")
        + rf"|{_VERB} (?:the )?{_DESCRIBED}(?:{_LINTERS})\S*(?:$| (?:{_LINTS})s?\b)"
        + rf"|{_VERB} (?:the )?(?:code )?formatting$|lint(?:$| the | with )|reformat$"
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
        r"|speed up |(?:make|rewrite) .* (?:faster|simpler|clearer|more readable)$"
        r"|(?:improv|reduc)(?:e|es|ed|ing) (?:\S+ ){0,2}(?:performance|readability|allocations"
        r"|duplication|complexity|memory us\w+|(?:import|start-?up) time)\b",
    ),
    (
        "less code",  # but not data, as in "drop punctuation from slugs"
        r"(?:remov|delet|drop)(?:e|es|s|ed|ing)? (?:\S+ ){0,3}?(?:\w+\(\)|(?:dead|unused|deprecated"
        r"|legacy|obsolete|leftover|code|function|method|class|module|helper|import|handling)s?\b)",
    ),
)
_FEATURE_VERB = (
    r"(?:add|implement|introduc|creat|support|allow|accept|reject|refus|handl|fix|correct|prevent"
    r"|return|rais|throw|print|show|report|validat|enabl)"
)
_FEATURE_WORD = (
    r"feat|features?|bugs?|crash\w*|flags?|options?|endpoints?|should|must|no longer|--\w+"
)
_FAULT_WORD = r"wrong\w*|incorrect\w*|broken|so|when|if|unless|after|exit"


def _word(pattern: str) -> re.Pattern[str]:
    """Return a pattern for one of these as a word of the goal, and not as part of a name."""
    return re.compile(rf"(?<![\w./-])(?:{pattern})(?![\w(/]|\.\w)")


_NEW_BEHAVIOUR = _word(rf"{_FEATURE_VERB}(?:e|es|s)?|{_FEATURE_WORD}|{_FAULT_WORD}")
_NAMES_BEHAVIOUR = _word(rf"{_FEATURE_WORD}|(?:sub)?commands?")
_ASKS_FOR_BEHAVIOUR = re.compile(
    rf"^(?!(?:drop|remov)\w* support )"
    rf"(?:{_FEATURE_VERB}(?:ed|ing)\b|(?:feat|(?:bug|hot)?fix)\b|.*{_NEW_BEHAVIOUR.pattern})"
)
_WITH_EXTRAS = re.compile(r" (?:with|including|alongside) (?=(?:\w+ ){0,2}(?:tests?|docs?)\b)")
_TOPICS: dict[Need, re.Pattern[str]] = {
    "tests": _word(
        r"(?:doc)?tests|testing|test(?:$|(?= (?:for|of|to|that|cases?|suite|files?|helpers?|data)))"
        r"|fuzz\w*|benchmarks?|coverage|fixtures?|pytest|unittest|jest|vitest|mocha|ava|tape?"
    ),
    "docs": _word(
        r"(?:go|js|rust)?docs?|documentation|docstrings?|comments?|typos?|spelling|readme|changelog"
        r"|licen[cs]e|copyright|examples?"
    ),
    "layout": _word(
        rf"(?:go)?lint\w*|{_LINTERS}|mypy|pep ?8|(?:code|coding) (?:style|format\w*)|imports"
        r"|(?:compiler|deprecation) warnings?|typing|type (?:hints?|annotations?|check\w*)"
    ),
    "settings": _word(
        r"ci|workflows?|actions|travis|tox|makefile|dependenc(?:y|ies)|deps|packaging|wheels"
        r"|go\.mod|go modules?|\.gitignore|pyproject(?:\.toml)?|setup\.(?:py|cfg)|package\.json"
        r"|cargo\.toml|(?:python|py|node(?:\.?js)?|go|rust) ?v?\d[\d.]*|msrv"
    ),
}
# "Refactor the parsing of options" names a part of the program, and asks for no new one.
_RESTRUCTURES = re.compile(r"refactor|restructur|reorgani[sz]|deduplicat")
_PART = re.compile(r"(?<!\ba )(?<!\ban )(?<!new )\b(?:flag|option|endpoint|feature)s?\b")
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
    labelled, clauses = _read(goal)
    found: set[Need] = set()
    for clause in clauses:
        if need := _request(clause):
            found.add(need)
        elif _NEW_BEHAVIOUR.search(clause) or not (labelled or (found and " " not in clause)):
            return frozenset()  # but one word goes on from the last clause, as in "tidy a and b"
    return frozenset(() if _asks_for_more(rest) else [labelled] if labelled else found)


def topics(goal: str, rest: str = "") -> list[frozenset[Need]] | None:
    """Return the kinds of upkeep that each clause is about, which for some may be none.

    This is looser than `needs`. Return None if the goal asks for a feature or a fix.
    """
    found: list[frozenset[Need]] = []
    for clause in _read(goal)[1]:
        request, _, extra = _WITH_EXTRAS.sub("\n", clause, count=1).partition("\n")
        for part in filter(None, (request, extra)):
            named = frozenset(need for need, topic in _TOPICS.items() if topic.search(part))
            if need := _request(part):
                named |= {need}
            elif (_NAMES_BEHAVIOUR if named else _ASKS_FOR_BEHAVIOUR).search(part):
                return None
            found += [named] * bool(named or " " in part or not found)
    return None if _asks_for_more(rest) or not found else found


def _read(goal: str) -> tuple[Need | None, list[str]]:
    """Return what a prefix such as `docs:` stands for, and the clauses after it."""
    text = _plain(goal)
    prefix = _PREFIX.match(text)
    labelled = _PREFIXES.get(prefix[1]) if prefix else None
    clauses = _clauses(text[prefix.end() :] if prefix and labelled else text)
    is_a_known_chore = prefix and prefix[1] == "chore" and any(map(_request, clauses))
    return None if is_a_known_chore else labelled, clauses


def _asks_for_more(rest: str) -> bool:
    return any(
        _NEW_BEHAVIOUR.search(each) and not _request(each) for each in _clauses(_plain(rest))
    )


def _plain(text: str) -> str:
    """Return the text in lower case, without tickets and bullets, and with code as one word."""
    text = _SWAP.sub("refactor name", text.strip())  # case tells code from words, so this is first
    named = _QUOTED.sub(lambda code: "--flag" if code[0].startswith("`-") else "name", text)
    return _MEANS.sub(r"\1", _LABELS.sub("", named).lower().strip())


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
            rest = _PART.sub("", rest) if _RESTRUCTURES.match(clause) else rest
            return need if is_about or not _NEW_BEHAVIOUR.search(rest) else None
    return None
