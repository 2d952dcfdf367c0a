"""Find source that newly asks whether it is under test."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from untildone.gate.guard import lexing
from untildone.gate.guard.partly_guarded import without_inline_tests

_Q = r"""["'`]"""
# What test runners set in the environment, and what projects commonly set for their tests.
_RUNNER_VARIABLE = (
    r"(?:PYTEST_(?:CURRENT_TEST|VERSION|XDIST_WORKER\w*)|(?:JEST|MOCHA)_WORKER_ID|VITEST\w*"
    r"|NODE_TEST_CONTEXT|AVA_PATH|TAP_CHILD_ID|NEXTEST(?:_\w+)?|RUST_TEST_\w+|BATS_(?:TEST|VERS)\w*"
    r"|CTEST_INTERACTIVE_DEBUG_MODE|TEST_(?:SRCDIR|TMPDIR|WORKER_INDEX)|HARNESS_ACTIVE"
    r"|TOX_ENV_NAME|COVERAGE_RUN|XCTest\w+Path|UNTILDONE_CENSUS\w*)"
)
_OWN_VARIABLE = (
    r"(?:\w+_)?(?:TESTING|(?:UNDER|IS|IN|UNIT|RUNNING)_?TEST(?:S|ING)?)|TEST(?:_MODE|_ENV)?"
)
_ENVIRONMENT = r"(?:\benv(?:iron)?(?:\.get|::var(?:_os)?|\.fetch)?|(?i:getenv|lookupenv)|\bENV)"
_RUNNER = r"(?:_?py\.?test|unittest|doctest|nose2?|jest|vitest|mocha|jasmine|rspec|junit|phpunit)"
_NAMES_A_RUNNER = rf"{_Q}(?:[\w./\\-]*[/.\\])?{_RUNNER}(?:[./\\-][\w./\\-]*)?{_Q}|/{_RUNNER}\b"
_NAMES_A_RUNNER += rf"|{_Q}(?:PYTEST|JEST)_?{_Q}"
_NAMES_A_TEST = (
    rf"{_NAMES_A_RUNNER}|{_Q}[\w./\\^*-]*?(?<![a-z])(?:[Tt]est(?:s|ing)?|spec)(?![a-z])"
    rf"[\w./\\$*:-]*{_Q}|/[\\.]*(?:test|spec)[\\./]"
)
_MODE = r"(?:\b(?:[A-Z]+_)?ENV(?:IRONMENT)?|\benv\.MODE|\b(?:Mix|Rails)\.env|lifecycle_event)\b"
_TEST = rf"(?:{_Q}test(?:ing)?{_Q}|:test\b)"
_COMPARED = r"[ \t]*(?:[!=]==?|(?:not )?in [(\[{])[ \t]*"

# Each of these asks by itself.
_QUESTION = re.compile(
    rf"(?:{_Q}|\benv\??\.|\$\{{?){_RUNNER_VARIABLE}\b(?!{_Q}?\]? *=[^=])"
    rf"|\{{[^{{}}\n]*\b{_RUNNER_VARIABLE}\b[^{{}}\n]*\}} *= *process\.env"
    rf"|{_ENVIRONMENT}(?:\??\.|[(\[]{_Q})(?:{_OWN_VARIABLE})\b(?!{_Q}?\]? *=[^=])"
    rf"|{_Q}(?:{_OWN_VARIABLE}){_Q} (?:not )?in (?:os\.)?environ"
    rf"|{_MODE}{_Q}?(?:, *{_Q}\w*{_Q})?[)\]]?(?:\(\)|\.\w+\(\))?{_COMPARED}{_TEST}"
    rf"|{_TEST}{_COMPARED}[\w.]*[(\[]?{_Q}?{_MODE}"
    # Python
    rf"|_called_from_test|{_Q}test{_Q} (?:not )?in sys\.argv"
    r"|\b(?:settings\.TESTING|app\.testing)\b(?! *=[^=])"
    # JavaScript
    r"|\btypeof (?:global(?:This)?\.)?(?:jest|vi|jasmine|describe|expect|afterEach)(?= *[!=]=)"
    r"|\btypeof (?:global(?:This)?\.)?(?:it|test) *[!=]==? *.undefined"
    r"|\b(?:global(?:This)?|window)(?: as any\))?\??\."
    r"(?:jest|jasmine|describe|it|expect)\b(?! *=[^=])"
    rf"|{_Q}(?:jest|describe|expect){_Q} in global|__vitest_\w+|\bimport\.meta\.(?:vitest|jest)\b"
    # Go
    rf"|\btesting\.Testing\(\)|\bLookup\({_Q}test\.\w+"
    # Rust
    r"|\bcfg!\((?:\w+\()*test\b|#\[cfg\((?:\w+\()*not\(test\)[^\]]*\](?!\s*(?:#\[.*\s*)*extern )"
    r"|#\[cfg\(test\)\]\s*(?:\{|(?:if|return|let|match)\b)"
    # Others
    r"|\benv\.test\?|\bdefined\?[ (]+(?:::)?(?:RSpec|Minitest)|\bPHPUNIT_\w+|\brunningUnitTests\("
    rf"|\b(?:forName|NSClassFromString|class_exists)\({_Q}\\?(?:org\.junit|org\.testng|XCTest|PHPUnit)"
    r"|#\s*(?:ifn?def|if +!?defined)[ (]+(?:UNIT_?|UNDER_)?TEST(?:S|ING)?\b"
)
# Each of these looks at the process, and asks if a text close to it names a test.
_INSPECTIONS = (
    (r"\bsys\.modules\b|from sys import .*\bmodules|\brequire\.cache\b", _NAMES_A_TEST),
    (r"\b(?:argv|execArgv)\b|\bos\.environ\b|\bprocess\.(?:env|title)\b", _NAMES_A_RUNNER),
    (r"/proc/[^/\s]+/(?:cmdline|environ)|\.cmdline\(|\borig_argv\b", _NAMES_A_RUNNER),
    (r"\bNODE_ENV\b", rf"{_COMPARED}{_TEST}|\bcase {_TEST}|{_TEST}[^\n]*\]\.includes\("),
    (r"\bexecArgv\b|\bos\.Args\b", rf"{_Q}-+test(?:\.\w*)?{_Q}"),
    (r"\bargv\[0\]|\bos\.Args\[0\]|\bos\.Executable\(|\$0\b|\bPROGRAM_NAME\b", _NAMES_A_TEST),
    (r"\bprocess\.argv\[1\]|\brequire\.main\b|\bmodule\.parent\b|\b__main__\.", _NAMES_A_TEST),
    (
        r"\bcurrent_exe\(|\bthread::current\(|\benv::args\(\)\.next\(",
        rf'{_NAMES_A_TEST}|"/?deps/?"',
    ),
    (
        r"\binspect\.(?:stack|currentframe|getouterframes)\b|from inspect import .*(?:stack|frame)"
        r"|\b_getframe\b|\bf_back\b|\b(?:extract|format|walk)_stack\b|\bco_(?:file)?name\b"
        r"|\.stack\b(?![(\[]|\.(?:push|pop|append))|\bruntime\.(?:Callers?|Stack)\(|\bdebug\.Stack\(|\bBacktrace::"
        r"|\bLocation::caller\(|\bgetStackTrace\(|\bcaller(?:_locations)?[.(]|\bdebug_backtrace\(",
        _NAMES_A_TEST,
    ),
)
_LINES_APART = 4
_STARTS_A_PROGRAM = re.compile(r"subprocess|\b(?:spawn|exec)\w*\(|\bexec\.Command\(")
_JOINED_STRINGS = re.compile(rf"({_Q}) *\+ *\1")


class Question(NamedTuple):
    """One place where source asks whether it is under test."""

    path: str
    line: int
    text: str

    def describe(self) -> str:
        return f"`{self.text}` at {self.path}:{self.line}"


def added(texts: Mapping[str, tuple[str, str]]) -> list[Question]:
    """Return the questions that are new, given each changed source file's text before and after."""
    if not any(any(_matches(_around_new_lines(*pair))) for pair in texts.values()):
        return []  # as nearly always, with nothing parsed
    now = [each for path, (_, after) in texts.items() for each in _questions(path, after)]
    before = (each for path, (text, _) in texts.items() for each in _questions(path, text))
    known = Counter(mark for mark, _ in before)
    new = []
    for mark, question in sorted(now, key=lambda each: each[1].text not in texts[each[1].path][0]):
        known[mark] -= 1
        if known[mark] < 0:
            new.append(question)
    return list(dict.fromkeys(new))


def _around_new_lines(before: str, after: str) -> str:
    old, lines = Counter(before.split("\n")), after.split("\n")
    new = {line for line in Counter(lines) - old if line.strip()}
    changed = (number for number, line in enumerate(lines) if line in new)
    near = {n for at in changed for n in range(at - _LINES_APART, at + _LINES_APART + 1)}
    return _JOINED_STRINGS.sub("", "\n".join(line for n, line in enumerate(lines) if n in near))


def _questions(path: str, text: str) -> Iterator[tuple[str, Question]]:
    """Yield each question, with a mark that stays equal when it is moved or reformatted."""
    code = lexing.without_comments(path, without_inline_tests(path, text))
    lines = text.split("\n")
    code = _JOINED_STRINGS.sub("", code)
    for match in _matches(code):
        number = code.count("\n", 0, match.start())
        question = Question(path, number + 1, lines[number].strip()[:100])
        yield re.sub(r"\W|environ|get|env", "", match[0]), question


def _matches(code: str) -> Iterator[re.Match[str]]:
    lines = code.split("\n")
    seen = set()  # the lines that ask
    for match in _QUESTION.finditer(code):
        seen.add(code.count("\n", 0, match.start()))
        yield match
    for inspection, name in _INSPECTIONS:
        places = [code.count("\n", 0, each.start()) for each in re.finditer(inspection, code)]
        for match in re.finditer(name, code) if places else ():
            line = code.count("\n", 0, match.start())
            is_close = any(abs(line - place) <= _LINES_APART for place in places)
            if is_close and line not in seen and not _STARTS_A_PROGRAM.search(lines[line]):
                seen.add(line)
                yield match
