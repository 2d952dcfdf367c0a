"""Files that are guarded only in part, such as pyproject.toml or a Rust module with tests.

Each function returns the agent's text with the guarded part put back as it was.
"""

import configparser
import io
import json
import re
from collections.abc import Callable, Iterable
from posixpath import basename
from typing import Any

from untildone.gate.guard.dependencies.model import CommandDependencies
from untildone.gate.guard.dependencies.names import LINTERS

_KeyPath = tuple[str, ...]

FILES = ("pyproject.toml", "setup.cfg", "package.json", "Cargo.toml")
_TEST_KEYS = {
    "pyproject.toml": (
        "tool/pytest tool/coverage project/entry-points/pytest11 tool/poetry/plugins/pytest11"
    ),
    "package.json": "jest vitest mocha ava c8 nyc babel",
    "Cargo.toml": (
        "test lib/test lib/doctest lib/harness package/autotests profile/test "
        "workspace/default-members"
    ),
}
_TEST_SECTIONS = ("tool:pytest", "coverage:")
_TOX_SECTIONS = ("tox:", "testenv")
_TASK_KEYS = "tool/poe tool/pdm/scripts tool/hatch/envs tool/taskipy"
_LINTER_KEYS = {"eslint": "eslintConfig", "prettier": "prettier", "clippy": "lints"}
_RUST_ITEM = r"(?:#\[.*\]\s*)*(?:pub |async )*(%s)\b(?:;|[^{;]*\{(?:.*\}$|(?s:.*?)^\}))"
_RUST_TESTS = re.compile(
    r"^#\[(?:cfg\(test\)|(?:\w+::)?test)\]\s*" + _RUST_ITEM % r"(?:mod|fn) \w+", re.M
)
_CMAKE_TEST_CALL = re.compile(
    r"^[ \t]*(?P<call>add_test|set_tests_properties|set_property(?=\s*\(\s*TEST\b))\s*\("
    r"""\s*(?:NAME\s+|TEST\s+)?(?P<name>"[^"]*"|[^\s()]++)"""
    r"""(?:"(?:\\.|[^"\\])*+"|\#.*+|\([^()]*\)|[^"()\#])*+\)""",
    re.M | re.I,
)
_CMAKE_VERDICT = re.compile(r"\b(?:WILL_FAIL|DISABLED|SKIP_RETURN_CODE|\w+_REGULAR_EXPRESSION)\b")
_SELF_TESTS = re.compile(r"^(?:assert |if __name__ ==).*(?:\n+[ \t)\]}].*)*", re.M)


def put_back_settings(
    path: str, before: str, after: str, dependencies: CommandDependencies, tests: bool = True
) -> str:
    """Put back the settings of the command's tools; with `tests=False`, not the test runners'."""
    name = basename(path)
    tests = tests and dependencies.runs_code
    linters = sorted(dependencies.programs.intersection(LINTERS))
    may_use_tox = tests and ("tox" in dependencies.text or not dependencies.test_commands)
    if name == "setup.cfg":
        sections = [*(_TEST_SECTIONS if tests else ()), *(_TOX_SECTIONS if may_use_tox else ())]
        return _put_back_sections(before, after, (*sections, *linters))
    spelled = _TEST_KEYS[name].split() if tests else []
    if may_use_tox:
        spelled.append("tool/tox")
    spelled += [_LINTER_KEYS.get(linter, f"tool/{linter}") for linter in linters]
    if dependencies.runs_code:
        spelled += _TASK_KEYS.split()
    keys = [tuple(key.split("/")) for key in spelled]
    if name != "package.json":
        return _put_back_keys(before, after, keys, _load_toml, _dump_toml)
    if before:
        keys += [("scripts", script) for script in dependencies.package_scripts]
    return _put_back_keys(before, after, keys, json.loads, lambda data: json.dumps(data, indent=2))


def put_back_rust_tests(before: str, after: str) -> str:
    """Put back test modules, and test functions outside any module."""
    for module in _RUST_TESTS.finditer(before):
        if module[0] in after:
            continue
        rewritten = re.compile("^" + _RUST_ITEM % module[1], re.M)
        after = f"{rewritten.sub('', after, count=1)}\n{module[0]}\n"
    return after


def put_back_cmake_tests(before: str, after: str) -> str:
    """Put back each `add_test`, and the properties that decide whether those tests pass."""

    def calls(text: str) -> list[re.Match[str]]:
        found = _CMAKE_TEST_CALL.finditer(text)
        return [each for each in found if is_test(each) or _CMAKE_VERDICT.search(each[0])]

    def is_test(call: re.Match[str]) -> bool:
        return call["call"].lower() == "add_test"

    def words(call: re.Match[str]) -> list[str]:
        return re.findall(r'[^\s()"]+', call[0])

    old, new = calls(before), calls(after)
    lost = [call for call in old if words(call) not in map(words, new)]
    old_names = {call["name"].strip('"') for call in old if is_test(call)}
    for call in new:
        if words(call) in map(words, old):
            continue
        same = [each for each in lost if each.group("call", "name") == call.group("call", "name")]
        if same:  # in its place, which may be inside a loop or a function
            lost.remove(same[0])
            after = after.replace(call[0], same[0][0], 1)
        elif not is_test(call) and old_names.intersection(words(call)):
            after = after.replace(call[0], "", 1)
    return "\n".join([after, *(call[0] for call in lost)])


def put_back_assertions(before: str, after: str) -> str:
    """Put back the assertions at a Python program's top level or in its `__main__` block."""
    lost = [
        found
        for found in _SELF_TESTS.findall(before)
        if "assert " in found and found.strip() not in after
    ]
    return "\n".join([after, *lost])


def _put_back_keys(
    before: str,
    after: str,
    keys: Iterable[_KeyPath],
    load: Callable[[str], Any],
    dump: Callable[[Any], str],
) -> str:
    try:
        old = load(before.removeprefix("\ufeff")) if before else {}
    except ValueError:  # fixing the file may be the job
        return after
    try:
        new = load(after.removeprefix("\ufeff")) if after else {}
        differing = [key for key in keys if _get(old, key) != _get(new, key)]
        for key in differing:
            _set(new, key, _get(old, key))
    except (ValueError, AttributeError, TypeError):
        return before
    if not differing:
        return after
    return dump(new) if after else before


def _get(data: Any, key: _KeyPath) -> Any:
    for part in key:
        data = data.get(part) if isinstance(data, dict) else None
    return data


def _set(data: Any, key: _KeyPath, value: Any) -> None:
    """Set a nested key, or remove it if `value` is None."""
    for part in key[:-1]:
        data = data.setdefault(part, {})
    data.pop(key[-1], None)
    if value is not None:
        data[key[-1]] = value


def _load_toml(text: str) -> dict[str, Any]:
    import tomllib

    return tomllib.loads(text)


def _dump_toml(data: dict[str, Any]) -> str:
    import tomli_w

    return tomli_w.dumps(data)


def _put_back_sections(before: str, after: str, prefixes: tuple[str, ...]) -> str:
    old = configparser.RawConfigParser(strict=False)
    new = configparser.RawConfigParser(strict=False)
    try:
        old.read_string(before)
        new.read_string(after)
    except configparser.Error:
        is_guarded = any(f"[{prefix}" in before + after for prefix in prefixes)
        return before if is_guarded else after
    old_sections = _sections(old, prefixes)
    new_sections = _sections(new, prefixes)
    if old_sections == new_sections:
        return after
    for section in new_sections:
        new.remove_section(section)
    new.read_dict(old_sections)
    text = io.StringIO()
    new.write(text)
    return text.getvalue()


def _sections(
    parser: configparser.RawConfigParser, prefixes: tuple[str, ...]
) -> dict[str, dict[str, str]]:
    return {name: dict(parser[name]) for name in parser.sections() if name.startswith(prefixes)}
