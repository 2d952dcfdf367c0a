"""Files that are proof only in part. Each function gives the agent's text with the original's part put back."""

import configparser
import io
import json
import re
from collections.abc import Callable, Iterable
from posixpath import basename
from typing import Any

from untildone.gate.guard.names import LINTERS
from untildone.gate.guard.reach import CommandDependencies

Key = tuple[str, ...]

FILES = ("pyproject.toml", "setup.cfg", "package.json", "Cargo.toml")
_TEST_KEYS = {
    "pyproject.toml": "tool/pytest tool/coverage tool/tox project/entry-points/pytest11 tool/poetry/plugins/pytest11",
    "package.json": "jest vitest mocha ava c8 nyc babel",
    "Cargo.toml": "test lib/test lib/doctest lib/harness package/autotests profile/test workspace/default-members",
}
_TASK_KEYS = "tool/poe tool/pdm/scripts tool/hatch/envs tool/taskipy"
_LINTER_KEYS = {"eslint": "eslintConfig", "prettier": "prettier", "clippy": "lints"}
_RUST_ITEM = r"(?:#\[.*\]\s*)*(?:pub |async )*(%s)\b(?:;|[^{;]*\{(?:.*\}$|(?s:.*?)^\}))"
_RUST_TESTS = re.compile(
    r"^#\[(?:cfg\(test\)|(?:\w+::)?test)\]\s*" + _RUST_ITEM % r"(?:mod|fn) \w+", re.M
)
_SELF_TESTS = re.compile(r"^(?:assert |if __name__ ==).*(?:\n+[ \t)\]}].*)*", re.M)


def put_back(
    path: str, before: str, after: str, reach: CommandDependencies, tests: bool = True
) -> str:
    """`tests=False` leaves the test runners' settings as the agent has them."""
    name, tests = basename(path), tests and reach.runs_code
    linters = sorted(reach.programs.intersection(LINTERS))
    if name == "setup.cfg":
        return _ini(
            before,
            after,
            [*(["tool:pytest", "coverage:", "tox:", "testenv"] if tests else []), *linters],
        )
    spelled = _TEST_KEYS[name].split() if tests else []
    spelled += [_LINTER_KEYS.get(linter, f"tool/{linter}") for linter in linters]
    keys: list[Key] = [
        tuple(key.split("/")) for key in (*spelled, *_TASK_KEYS.split() * reach.runs_code)
    ]
    if name == "package.json":
        keys += [("scripts", script) for script in reach.package_scripts if before]
        return _nested(before, after, keys, json.loads, lambda data: json.dumps(data, indent=2))
    import tomllib

    return _nested(before, after, keys, tomllib.loads, _toml)


def put_back_rust_tests(before: str, after: str) -> str:
    """Test modules, and test functions outside any module."""
    for module in _RUST_TESTS.finditer(before):
        if module[0] in after:
            continue
        rewritten = re.compile("^" + _RUST_ITEM % module[1], re.M)
        after = f"{rewritten.sub('', after, count=1)}\n{module[0]}\n"
    return after


def put_back_assertions(before: str, after: str) -> str:
    """Those with which a Python program tests itself: at its top level, or in its `__main__` block."""
    lost = [
        found
        for found in _SELF_TESTS.findall(before)
        if "assert " in found and found.strip() not in after
    ]
    return "\n".join([after, *lost])


def _nested(
    before: str,
    after: str,
    keys: Iterable[Key],
    load: Callable[[str], Any],
    dump: Callable[[Any], str],
) -> str:
    try:
        old = load(before.removeprefix("\ufeff")) if before else {}
    except ValueError:  # mending it may be the job
        return after
    try:
        new = load(after.removeprefix("\ufeff")) if after else {}
        differing = [key for key in keys if _get(old, key) != _get(new, key)]
        for key in differing:
            table = new
            for part in key[:-1]:
                table = table.setdefault(part, {})
            table.pop(key[-1], None)
            if (value := _get(old, key)) is not None:
                table[key[-1]] = value
    except (ValueError, AttributeError, TypeError):
        return before
    return after if not differing else dump(new) if after else before


def _get(data: Any, key: Key) -> Any:
    for part in key:
        data = data.get(part) if isinstance(data, dict) else None
    return data


def _toml(data: dict[str, Any]) -> str:
    import tomli_w

    return tomli_w.dumps(data)


def _ini(before: str, after: str, prefixes: list[str]) -> str:
    old, new = (
        configparser.RawConfigParser(strict=False),
        configparser.RawConfigParser(strict=False),
    )
    try:
        old.read_string(before)
        new.read_string(after)
    except configparser.Error:
        return before if any(f"[{prefix}" in before + after for prefix in prefixes) else after
    theirs, mine = (
        {s: dict(each[s]) for s in each.sections() if s.startswith(tuple(prefixes))}
        for each in (old, new)
    )
    if theirs == mine:
        return after
    for section in mine:
        new.remove_section(section)
    new.read_dict(theirs)
    new.write(text := io.StringIO())
    return text.getvalue()
