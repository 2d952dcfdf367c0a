"""Defaults for contract keys, from the user's file, the project's file and the environment."""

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
_PROJECT_RULES = (
    "verify_command",
    "known_failures",
    "services",
    "confirm",
    "strict",
    "ask_before",
    "constraints",
    "decision_style",
    "styleguide_rules",
)
DEFAULTABLE = frozenset(
    {*Settings.__struct_fields__, "same_model_judge", *_PROJECT_RULES, *_GLOB_FIELDS}
)


def read_defaults(cwd: Path) -> list[dict[str, Any]]:
    """Return layers of typed values, the weakest first."""
    return [layer for _, layer in sourced_defaults(cwd)]


def sourced_defaults(cwd: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the name of each source of defaults and its layer, the weakest first."""
    if os.environ.get("CI"):
        yield "CI", {"max_wait": CI_MAX_WAIT_SECONDS}
    if user_file := _file_in(config_dir()):
        yield str(user_file), _read_file(user_file, str(user_file))
    if spec := saved_judge():
        yield str(_judge_file()), keys.convert({"judge": spec}, str(_judge_file()))
    root = git.tree_root(cwd)
    if project_file := _file_in(root / PROJECT_FOLDER):
        name = os.path.relpath(project_file, cwd)
        layer = _read_file(project_file, name)
        if "forge_url" in layer:
            raise Invalid(
                f"{name} sets forgeUrl, and a repository may not say where your token is sent.",
                f"Give --forge-url, or set {PREFIX}FORGE_URL.",
            )
        yield name, _with_relative_globs(os.path.relpath(root, cwd), layer)
    if variables := _read_variables():
        yield f"{PREFIX}*", variables


def _file_in(folder: Path) -> Path | None:
    candidates = (folder / "config.yaml", folder / "config.yml")
    found = [file for file in candidates if os.path.exists(file)]
    if len(found) > 1:
        raise Invalid(f"{folder} has both config.yaml and config.yml.", "Keep one.")
    return found[0] if found else None


def _read_file(path: Path, name: str) -> dict[str, Any]:
    from untildone.contract.readers.yaml_text import read_yaml

    raw = read_yaml(read_text(path, name), name)
    if not isinstance(raw, dict):
        remedy = "Write one to a line, as in `maxTurns: 10`."
        raise Invalid(f"{name}:1: defaults are a mapping of keys.", remedy)
    for written in raw:
        key = keys.key_named(written)
        if key and key.field not in DEFAULTABLE:
            problem = f"{written} describes one job, so it cannot have a default"
            raise Invalid(f"{name}:{line_of(written)}: {problem}.", "Move it into a contract.")
    return keys.convert(raw, name)


def _with_relative_globs(root: str, layer: dict[str, Any]) -> dict[str, Any]:
    """Rewrite globs from the project's root so that they apply from the working folder."""
    if root == ".":
        return layer
    rewritten = dict(layer)
    for field in _GLOB_FIELDS:
        if field in layer:
            rewritten[field] = tuple(_glob_under(root, pattern) for pattern in layer[field])
    return rewritten


def _glob_under(root: str, pattern: str) -> str:
    sign = "!" if pattern.startswith("!") else ""
    glob = pattern.removeprefix("!")
    is_anchored = "/" in glob.rstrip("/")  # as in .gitignore
    return f"{sign}{root}/{glob.lstrip('/')}" if is_anchored else f"{sign}{root}/**/{glob}"


def _read_variables() -> dict[str, Any]:
    """Read UNTILDONE_* variables. Many are not keys, so only a near miss is an error."""
    layer: dict[str, Any] = {}
    for variable, value in sorted(os.environ.items()):
        if not variable.startswith(PREFIX) or not value.strip():
            continue
        name = variable.removeprefix(PREFIX)
        key = keys.closest_key(name, cutoff=0.9)
        if key is None or key.field not in DEFAULTABLE:
            continue
        try:
            if key is not keys.key_named(name):
                remedy = f"Did you mean {PREFIX}{key.field.upper()}?"
                raise BadValue("is not a known variable", remedy)
            if key.field in layer:
                raise BadValue(f"repeats another variable for {key.name}", "Unset one.")
            lines = [line for line in value.splitlines() if line.strip()]
            layer[key.field] = key.convert(lines if key.convert is values.texts else value)
        except BadValue as bad:
            remedy = bad.remedy or "Correct it, or unset it."
            raise Invalid(f"{variable} {bad.problem}.", remedy) from None
    return layer


def saved_judge() -> str | None:
    """Return the judge that `untildone judge` saved."""
    file = _judge_file()
    return read_text(file, str(file)).strip() if file.exists() else None


def save_judge(spec: str | None) -> None:
    """Save the user's default judge, or with None remove it."""
    if spec is None:
        _judge_file().unlink(missing_ok=True)
    else:
        private_dir(config_dir())
        write_atomically(_judge_file(), f"{spec}\n".encode())


def _judge_file() -> Path:
    return config_dir() / "judge"
