"""Defaults for keys that a command leaves out: from the user's file, the project's file and the environment."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from untildone.contract import keys, values
from untildone.contract.files import read_text
from untildone.contract.model import Settings
from untildone.contract.values import BadValue, line_of
from untildone.errors import Invalid
from untildone.system import git
from untildone.system.paths import config_dir, private_dir, write_atomically

CI_MAX_WAIT_SECONDS = 15 * 60.0
PROJECT_FOLDER = ".untildone"
PREFIX = "UNTILDONE_"

_GLOB_FIELDS = ("protect", "allow_edit", "scope")
_HOUSE_RULES = (
    "verify_command",
    "confirm",
    "ask_before",
    "constraints",
    "decision_style",
    "styleguide_rules",
)
DEFAULTABLE = frozenset(
    {*Settings.__struct_fields__, "same_model_judge", *_HOUSE_RULES, *_GLOB_FIELDS}
)


def read_defaults(cwd: Path) -> list[dict[str, Any]]:
    """Layers of typed values, the weakest first."""
    return [layer for _, layer in sourced_defaults(cwd)]


def sourced_defaults(cwd: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each layer, with the name of the place that it comes from."""
    if os.environ.get("CI"):
        yield "CI", {"max_wait": CI_MAX_WAIT_SECONDS}
    if user_file := _file_in(config_dir()):
        yield str(user_file), _read_file(user_file, str(user_file))
    if spec := saved_judge():
        yield str(_judge_file()), keys.convert({"judge": spec}, str(_judge_file()))
    root = git.tree_root(cwd)
    if project_file := _file_in(root / PROJECT_FOLDER):
        name = os.path.relpath(project_file, cwd)
        yield name, _seen_from(os.path.relpath(root, cwd), _read_file(project_file, name))
    if variables := _read_variables():
        yield f"{PREFIX}*", variables


def _file_in(folder: Path) -> Path | None:
    found = [
        file for name in ("config.yaml", "config.yml") if os.path.exists(file := folder / name)
    ]
    if len(found) > 1:
        raise Invalid(f"{folder} has both config.yaml and config.yml.", "Keep one.")
    return found[0] if found else None


def _read_file(path: Path, name: str) -> dict[str, Any]:
    from untildone.contract.readers.yaml_text import read_yaml

    raw = read_yaml(read_text(path, name), name)
    if not isinstance(raw, dict):
        raise Invalid(
            f"{name}:1: defaults are a mapping of keys.",
            "Write one to a line, as in `maxTurns: 10`.",
        )
    for written in raw:
        if (key := keys.key_named(written)) and key.field not in DEFAULTABLE:
            cause = f"{name}:{line_of(written)}: {written} describes one job, so it cannot have a default."
            raise Invalid(cause, "Move it into a contract.")
    return keys.convert(raw, name)


def _seen_from(way_up: str, layer: dict[str, Any]) -> dict[str, Any]:
    """The project's globs are written from its root, and a run's are read from its working folder."""

    def moved(pattern: str) -> str:
        sign, glob = ("!", pattern[1:]) if pattern.startswith("!") else ("", pattern)
        return f"{sign}{way_up}/{glob.lstrip('/') if '/' in glob.rstrip('/') else f'**/{glob}'}"

    globs = {field: tuple(map(moved, layer[field])) for field in _GLOB_FIELDS if field in layer}
    return layer if way_up == "." else layer | globs


def _read_variables() -> dict[str, Any]:
    """Many UNTILDONE_* variables are not keys, so an unknown one is refused only if it is nearly a key."""
    layer: dict[str, Any] = {}
    for variable, value in sorted(os.environ.items()):
        if not variable.startswith(PREFIX) or not value.strip():
            continue
        key = keys.closest_key(name := variable.removeprefix(PREFIX), cutoff=0.9)
        if key is None or key.field not in DEFAULTABLE:
            continue
        try:
            if key is not keys.key_named(name):
                raise BadValue(
                    "is not a known variable", f"Did you mean {PREFIX}{key.field.upper()}?"
                )
            if key.field in layer:
                raise BadValue(f"repeats another variable for {key.name}", "Unset one.")
            is_list = key.convert is values.texts
            layer[key.field] = key.convert(
                list(filter(str.strip, value.splitlines())) if is_list else value
            )
        except BadValue as bad:
            raise Invalid(
                f"{variable} {bad.problem}.", bad.remedy or "Correct it, or unset it."
            ) from None
    return layer


def saved_judge() -> str | None:
    return read_text(_judge_file(), str(_judge_file())).strip() if _judge_file().exists() else None


def save_judge(spec: str | None) -> None:
    if spec is None:
        _judge_file().unlink(missing_ok=True)
    else:
        private_dir(config_dir())
        write_atomically(_judge_file(), f"{spec}\n".encode())


def _judge_file() -> Path:
    return config_dir() / "judge"
