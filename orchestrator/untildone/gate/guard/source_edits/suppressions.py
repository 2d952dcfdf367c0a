"""The comments, attributes and casts that silence a linter, a type checker or a coverage floor."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Literal, NamedTuple

from untildone.gate.guard import lexing

# line: the code beside it, or else the next. rest: all that follows. file: the whole file.
Reach = Literal["line", "rest", "file"]


class _Form(NamedTuple):
    files: str  # a pattern for the suffix
    tools: str  # a pattern for the names of the tools that obey it
    reach: Reach
    pattern: str  # what the group `kept` matches stays when the rest is stripped
    is_code: bool = False  # so it does not count inside a comment


class Suppression(NamedTuple):
    """One suppression in a text."""

    start: int
    end: int
    text: str
    tools: str
    reach: Reach
    kept: str = ""  # what takes its place when it is stripped


def _hash(directive: str) -> str:
    return rf"[ \t]*#[ \t]*(?:{directive})(?:[^#\r\n]*[^#\s])?"


def _slashes(directive: str) -> str:
    block = rf"/\*[\s*!]*(?:{directive})(?s:.{{0,2000}}?)\*/"
    return rf"[ \t]*(?://+[ \t]*(?:{directive})[^\r\n]*|\{{{block}\}}|{block})"


def _any_comment(directive: str) -> str:
    return rf"{_hash(directive)}|{_slashes(directive)}|[ \t]*<!--\s*(?:{directive}).*?-->"


def _attribute(opening: str) -> str:
    silences = r"(?:allow|expect|warn)\s*\(|rustfmt::skip|coverage\(off|cfg\(not\(tarpaulin"
    return rf"{opening}\[\s*(?:cfg_attr\([^\]]*?)?(?:{silences})[^\]]*\][ \t]*"


_PYTHON = r"pyi?|"  # a script may have no suffix
_SCRIPT = r"[cm]?[jt]sx?|vue|svelte|astro"
_TYPESCRIPT = r"[cm]?tsx?|vue|svelte|astro"
_C = r"[ch](?:pp|xx)?|cc|hh|mm?|cs"
_ANY = r".*"

_PYTHON_LINT = r"ruff|flake8|pycodestyle|pydocstyle|pylint|bandit"
_PYTHON_TYPES = r"mypy|pyright|\bty\b|pyre|pytype"
_PYTHON_FORMAT = r"ruff|black|isort|yapf|autopep8"
_SCRIPT_LINT = r"lint|biome|\bxo\b|\bstandard\b|jshint"
_SCRIPT_TYPES = r"\btsc\b|\btsgo\b|\btsd\b|ts-jest|ts-node|type-?check|\bTS\d{4}|\bflow\b|\bdeno\b"
_COVERAGE = r"cov\b|coverage|\bnyc\b|\bc8\b|tarpaulin"
_RUST_LINT = r"clippy|fmt|warnings|\bdeny\b|\b(?:tarpaulin|llvm-cov)"
_GO_LINT = r"lint|staticcheck|gosec|revive"
_C_LINT = r"clang|cppcheck|cpplint|gcc|-Werror|warnaserror"
_OTHER_LINT = r"lint|check|rubocop|phpcs|phpstan|psalm|pmd|detekt|sonar|semgrep|spell|credo"

# Every form starts with one of these. Trying the forms only there is many times faster.
_MARK = re.compile(r"#|//|\{?/\*|<!--|@|<any>|(?<=[\w)\]])!|\b(?:as |(?:typing\.|t\.)?cast\()")
_FORMS = (
    _Form(_PYTHON, _PYTHON_LINT, "file", _hash(r"(?:ruff|flake8) ?[:=] ?(?i:noqa|file-ignore)")),
    _Form(_PYTHON, _PYTHON_LINT, "file", _hash(r"pylint: ?(?:skip-file|disable-all)")),
    _Form(_PYTHON, _PYTHON_LINT, "rest", "^" + _hash(r"(?:pylint|ruff): ?disable(?!-next)")),
    _Form(_PYTHON, _PYTHON_LINT, "line", _hash(r"(?i:noqa)\b|nosec\b|pylint: ?disable|ruff: ?ign")),
    _Form(_PYTHON, _PYTHON_TYPES, "file", "^" + _hash(r"type: ?ignore|pyre-(?:ignore-all|unsafe)")),
    _Form(_PYTHON, _PYTHON_TYPES, "file", _hash(r"mypy: ?(?:ignore|disable|allow|no-|.*= ?False)")),
    _Form(
        _PYTHON, _PYTHON_TYPES, "file", _hash(r"pyright: ?(?:basic|standard|\w+ ?= ?(?:f|no|w))")
    ),
    _Form(_PYTHON, _PYTHON_TYPES, "line", _hash(r"(?:type|pyright|ty|pyrefly): ?ignore")),
    _Form(
        _PYTHON, _PYTHON_TYPES, "line", _hash(r"pyre-(?:ignore|fixme)|pytype: ?(?:disable|skip)")
    ),
    _Form(_PYTHON, _PYTHON_TYPES, "line", r"@(?:\w+\.)?no_type_check\b", is_code=True),
    _Form(
        _PYTHON,
        _PYTHON_TYPES,
        "line",
        r"""(?:typing\.|t\.)?cast(?P<kept>\()\s*["']?(?:\w+\.)?Any["']?,\s*""",
        is_code=True,
    ),
    _Form(_PYTHON, _PYTHON_FORMAT, "file", _hash(r"(?:ruff: ?)?isort: ?skip_file")),
    _Form(_PYTHON, _PYTHON_FORMAT, "rest", _hash(r"(?:ruff: ?)?(?:fmt|isort|autopep8): ?off")),
    _Form(_PYTHON, _PYTHON_FORMAT, "line", _hash(r"(?:fmt|isort): ?(?:skip|split)|yapf: ?disable")),
    _Form(_PYTHON, _COVERAGE, "line", _hash(r"(?i:pragma:? *no *(?:cover|branch))")),
    _Form(_SCRIPT, _SCRIPT_TYPES, "file", _slashes(r"@ts-nocheck|@noflow")),
    _Form(_SCRIPT, _SCRIPT_TYPES, "line", _slashes(r"@ts-(?:ignore|expect-error)|\$Flow[A-Z]")),
    _Form(
        _TYPESCRIPT,
        _SCRIPT_TYPES,
        "line",
        r"[ \t]+as (?:(?:any|unknown) as (?:[\w.]+(?:<(?:[^<>\n]|<[^<>\n]*>)*>)?|\[[^\]\n]*\]"
        r"|\{(?:[^{}]|\{[^{}]*\})*\})|any\b|never\b)(?:\[\])*|(?<![\w>])<any>",
        is_code=True,
    ),
    _Form(_TYPESCRIPT, _SCRIPT_TYPES, "line", r"(?<=[\w)\]])!(?!=)", is_code=True),  # not null
    _Form(_SCRIPT, _SCRIPT_LINT, "line", _slashes(r"(?:es|ox|ts)lint[-:]disable-(?:next-)?line")),
    _Form(_SCRIPT, _SCRIPT_LINT, "file", _slashes(r"biome-ignore-all|deno-lint-ignore-file")),
    _Form(_SCRIPT, _SCRIPT_LINT, "file", _slashes(r"""eslint [^*]*?: *\[?["']?(?:off|0|warn|1)""")),
    _Form(_SCRIPT, _SCRIPT_LINT, "file", r"/\* *(?:globals?|exported|eslint-env) [^*]*\*/"),
    _Form(_SCRIPT, _SCRIPT_LINT, "rest", _slashes(r"\w\wlint[-:]disable|biome-ignore-start")),
    _Form(_SCRIPT, _SCRIPT_LINT, "line", _slashes(r"(?:biome|deno-lint)-ignore|jshint ignore")),
    _Form(_SCRIPT, _COVERAGE, "file", _slashes(r"(?:istanbul|[cv]8) ignore file")),
    _Form(_SCRIPT, _COVERAGE, "rest", _slashes(r"[cv]8 ignore start|node:coverage disable")),
    _Form(
        _SCRIPT, _COVERAGE, "line", _slashes(r"(?:istanbul|[cv]8|node:coverage) ignore(?! stop)")
    ),
    _Form("go", _GO_LINT, "file", _slashes(r"lint:file-ignore|Code generated .* DO NOT EDIT")),
    _Form("go", _GO_LINT, "file", rf"^{_slashes('nolint')}(?=\s*package )"),
    _Form("go", r"\bgo\b", "file", r"^//go:build (?:ignore|never|exclude)\b.*"),
    _Form("go", _GO_LINT, "line", _slashes(r"nolint|lint:ignore|#nosec|(?:revive|gosec):disable")),
    _Form("rs", _RUST_LINT, "rest", _attribute("#!"), is_code=True),
    _Form("rs", _RUST_LINT, "line", _attribute("#"), is_code=True),
    _Form(_C, _C_LINT, "rest", _slashes(r"NOLINTBEGIN|clang-format off")),
    _Form(_C, _C_LINT, "line", _slashes(r"NOLINT(?!END)|cppcheck-suppress")),
    _Form(
        _C, _C_LINT, "rest", r"#\s*pragma (?:\w+ diagnostic ignored|warning[ (]+disable).*", True
    ),
    _Form(r"java|kts?|scala", _OTHER_LINT, "line", r"@(?:file:)?Suppress\w*\([^)]*\)[ \t]*", True),
    _Form(_ANY, r"prettier|dprint", "line", _any_comment(r"(?:prettier|dprint)-ignore(?!-end)")),
    _Form(_ANY, _COVERAGE, "rest", _any_comment(r":nocov:|(?:LCOV|GCOVR)_EXCL_START")),
    _Form(_ANY, _COVERAGE, "line", _any_comment(r"(?:LCOV|GCOVR)_EXCL_LINE|@codeCoverageIgnore")),
    _Form(
        _ANY,
        _OTHER_LINT,
        "rest",
        "^"
        + _any_comment(
            r"(?:shellcheck |rubocop:|(?:swift|style|markdown|yaml|kt|es)lint[-: ]|phpcs:)"
            r"(?:disable|todo|ignoreFile)(?![-:](?:next|line|this))|CHECKSTYLE[:.]OFF"
        ),
    ),
    _Form(
        _ANY,
        _OTHER_LINT,
        "line",
        _any_comment(
            r"(?:rubocop|standard):(?:disable|todo)|(?:swift|style|markdown|yaml|kt|es)lint[-: ]dis"
            r"|(?:phpcs:|codespell:|hadolint |@phpstan-)ignore|@psalm-suppress|credo:disable"
            r"|NOSONAR|NOPMD|nosemgrep"
        ),
    ),
)


def find(path: str, text: str) -> list[Suppression]:
    """Return the suppressions in the order of the text. One inside a string is none."""
    name = path.rpartition("/")[2]
    suffix = name.rpartition(".")[2] if "." in name else ""
    places = list(_places(text))
    forms = (form for form in _FORMS if places and re.fullmatch(form.files, suffix))
    matches = [
        (form, match)
        for form in forms
        for match in map(partial(re.compile(form.pattern, re.M).match, text), places)
        if match
    ]
    if not matches:
        return []
    spans = lexing.spans_of(path, text)
    no_strings = lexing.blanked(text, spans.strings)
    only_code = lexing.blanked(no_strings, spans.comments)
    found: list[Suppression] = []
    for form, match in sorted(matches, key=lambda each: each[1].start()):  # the first form wins
        first = match.end() - len(match[0].lstrip())
        is_real = (only_code if form.is_code else no_strings)[first] != " "
        if is_real and not (found and first < found[-1].end):
            kept = match.groupdict().get("kept") or ""
            start = max(match.start(), found[-1].end if found else 0)
            words = " ".join(match[0].split())
            found.append(Suppression(start, match.end(), words, form.tools, form.reach, kept))
    return found


def stripped_lines(text: str, suppressions: Iterable[Suppression]) -> list[str]:
    """Return the lines of the text without these, which are in order. Each keeps its number."""
    pieces, done = [], 0
    for each in suppressions:
        pieces += [
            text[done : each.start],
            each.kept,
            "\n" * text.count("\n", each.start, each.end),
        ]
        done = each.end
    return "".join([*pieces, text[done:]]).split("\n")


def _places(text: str) -> Iterator[int]:
    """Yield where a suppression may start: at each mark, and at the space before it."""
    for mark in _MARK.finditer(text):
        start = mark.start()
        while start and text[start - 1] in " \t":
            start -= 1
        yield from {start, mark.start()}
