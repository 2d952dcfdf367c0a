"""Goals that ask for no new behaviour, so that no test can fail without the change. Pure.

A goal counts only if every clause of it is understood. One that is wrongly passed over costs a
finding that can be accepted, and one that is wrongly taken for upkeep would cost the proof.
"""

import re
from typing import Literal

# What has to change for a request to be met.
Need = Literal["code", "less code", "layout", "docs", "tests", "settings", "version", "anything"]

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
_PREFIX = re.compile(r"(\w+)(?:\([^)\n]*\))?!?: |\[(\w+)\] ")
_CLAUSE_END = re.compile(r"[.!?:](?:\s|$)|[,;\n&+]| - |\b(?:and|then|also|but|plus)\b")
_PREFIXES: dict[str, Need] = {
    **dict.fromkeys(("refactor", "perf", "types"), "code"),
    **dict.fromkeys(("doc", "docs"), "docs"),
    **dict.fromkeys(("test", "tests"), "tests"),
    **dict.fromkeys(("ci", "build"), "settings"),
    **dict.fromkeys(("style", "lint", "eslint"), "layout"),
    "chore": "anything",
}

_ABOUT_BEHAVIOUR = ("tests", "docs")  # so they may name it without asking for it

_VERB = (
    r"(?:add|write|updat|improv|fix|correct|apply|enforc|enabl|run|us|extend|expand|increas|rais"
    r"|address|resolv|satisfy|silenc|remov|with)(?:e|es|s|ed|ing)?"
)
# One more word could join a feature to the object, as in "add sorting alongside tests".
_DESCRIBED = r"(?:(?:more|some|all|new|missing|latest|unit) )*(?:\w\S* )??"
_OBJECT_END = r"(?:$| (?:with|for|to|in|of|on|from|that|about|across|\())"
LINTERS = (
    r"ruff|flake8|pylint|pyupgrade|black|isort|eslint|prettier|go ?fmt|gofumpt|go vet|staticcheck"
    r"|golangci-lint|clippy|rustfmt|cargo fmt|pre.commit|mypy|pyright"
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
            r"|(?:readme|changelog)(?:\.\w+)?|commented.out code"
            r"|spelling|licen[cs]e|(?:copyright|licen[cs]e) (?:headers?|notices?|years?)"
        )
        + r"|document ",
    ),
    (
        "layout",
        _about(r"lint(?:s|ing)?|lint(?:er|ing)? (?:errors|warnings|issues)|code style")
        + rf"|{_VERB} (?:the )?{_DESCRIBED}(?:{LINTERS})\S*(?:$| (?:{_LINTS})s?\b)"
        + rf"|{_VERB} (?:the )?(?:code )?formatting$|lint(?:$| the | with )|reformat$|go ?fmt\b"
        + rf"|(?:run|us|apply|switch|migrat|enabl)\w* (?:to )?(?!black \w)(?:{LINTERS})\b"
        + rf"|(?:re)?format (?:everything|(?:all )?(?:the )?(?:code|source)|.*\b(?:{LINTERS})\b)",
    ),
    ("anything", r"merge (?:remote-tracking )?(?:branch|tag) "),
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
FEATURE_VERB = (
    r"(?:add|implement|introduc|creat|support|allow|accept|reject|refus|handl|fix|correct|prevent"
    r"|return|rais|throw|print|show|report|validat|enabl)"
)
FEATURE_WORD = (
    r"feat|features?|bugs?|crash\w*|flags?|options?|endpoints?|should|must|no longer|--\w+"
)
FAULT_WORD = r"wrong\w*|incorrect\w*|broken|so|when|if|unless|after|exit"


def word(pattern: str) -> re.Pattern[str]:
    """Return a pattern for one of these as a word of the goal, and not as part of a name."""
    return re.compile(rf"(?<![\w./-])(?:{pattern})(?![\w(/]|\.\w)")


_NEW_BEHAVIOUR = word(rf"{FEATURE_VERB}(?:e|es|s)?|{FEATURE_WORD}|{FAULT_WORD}")
NAMES_BEHAVIOUR = word(rf"{FEATURE_WORD}|(?:sub)?commands?")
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
    labelled, clauses = read(goal)
    found: set[Need] = set()
    for clause in clauses:
        if need := request(clause):
            found.add(need)
        elif labelled and (labelled in _ABOUT_BEHAVIOUR or not NAMES_BEHAVIOUR.search(clause)):
            found.add(labelled)
        elif " " in clause or not found or _NEW_BEHAVIOUR.search(clause):
            return frozenset()  # but one word goes on from the last clause, as in "tidy a and b"
    if asks_for_more(rest):
        return frozenset()
    return frozenset([labelled] if labelled and found != {"layout"} else found)


def read(goal: str) -> tuple[Need | None, list[str]]:
    """Return what a label such as `docs:` or `[tests]` stands for, and the clauses after it."""
    goal = goal.strip()
    label = _PREFIX.match(goal.lower())
    if label and label[1] == "fix":
        rest = goal[label.end() :]
        as_a_sentence = _clauses(_plain(rest if re.match(rf"{_VERB} ", rest) else f"fix {rest}"))
        if as_a_sentence and request(as_a_sentence[0]) in ("layout", "docs"):  # "fix: lint errors"
            return None, as_a_sentence
    labelled = _PREFIXES.get(label[1] or label[2]) if label else None
    return labelled, _clauses(_plain(goal[label.end() :] if label and labelled else goal))


def asks_for_more(rest: str) -> bool:
    return any(_NEW_BEHAVIOUR.search(each) and not request(each) for each in _clauses(_plain(rest)))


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


def request(clause: str) -> Need | None:
    if re.match(r"(?:fix|correct|resolv|address).*\btests?\b", clause):
        return None  # the fault may be in the source
    for need, pattern in _REQUESTS:
        if asked := re.match(pattern, clause):
            is_about = need in _ABOUT_BEHAVIOUR
            rest = clause[asked.end() :] if re.match(_VERB, clause) else clause
            rest = _PART.sub("", rest) if _RESTRUCTURES.match(clause) else rest
            return need if is_about or not _NEW_BEHAVIOUR.search(rest) else None
    return None
