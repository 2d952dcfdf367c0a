"""The settings of runners and linters, in files that hold much else, such as pyproject.toml."""

import configparser
import io
import json
from collections.abc import Callable, Iterable
from posixpath import basename
from typing import Any

from untildone.gate.guard.dependencies.model import CommandDependencies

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
_LINTER_KEYS = {
    "eslint": "eslintConfig eslintIgnore",
    "clippy": "workspace/default-members",
    "basedpyright": "tool/basedpyright tool/pyright",
    **{linter: linter for linter in ("prettier", "stylelint", "standard", "xo")},
}


def put_back_settings(
    path: str, before: str, after: str, dependencies: CommandDependencies, tests: bool = True
) -> str:
    """Put back the settings of the command's tools; with `tests=False`, not the test runners'."""
    name = basename(path)
    tests = tests and dependencies.runs_code
    linters = sorted(dependencies.linters)
    may_use_tox = tests and ("tox" in dependencies.text or not dependencies.test_commands)
    if name == "setup.cfg":
        sections = [*(_TEST_SECTIONS if tests else ()), *(_TOX_SECTIONS if may_use_tox else ())]
        return _put_back_sections(before, after, (*sections, *linters))
    spelled = _TEST_KEYS[name].split() if tests else []
    if may_use_tox:
        spelled.append("tool/tox")
    for linter in linters:
        spelled += _LINTER_KEYS.get(linter, f"tool/{linter}").split()
    if "cargo" in dependencies.programs:  # the compiler obeys them too
        spelled += ["lints", "workspace/lints"]
    if dependencies.runs_code:
        spelled += _TASK_KEYS.split()
    keys = [tuple(key.split("/")) for key in spelled]
    if name != "package.json":
        return _put_back_keys(before, after, keys, _load_toml, _dump_toml)
    if before:
        keys += [("scripts", script) for script in dependencies.package_scripts]
    return _put_back_keys(before, after, keys, json.loads, lambda data: json.dumps(data, indent=2))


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
