"""Read TypeScript's settings, and find the other settings files that they bring in."""

import json
import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import Any

from untildone.gate.guard.dependencies import package_json
from untildone.gate.guard.dependencies.view import TreeView

COMPILERS = ("tsc", "vue-tsc", "tsgo")
SETTINGS = ("tsconfig*.json", "jsconfig*.json")
_STRING = r'("(?:\\.|[^"\\])*+")'
_COMMENT = re.compile(rf"{_STRING}|//.*|/\*(?s:.*?)\*/")
_TRAILING_COMMA = re.compile(rf"{_STRING}|,(?=\s*[}}\]])")


def parse(text: str) -> dict[str, Any] | None:
    """Return the settings in a JSON text that may have comments, or None if it is malformed."""
    plain = _TRAILING_COMMA.sub(r"\1", _COMMENT.sub(r"\1", text.removeprefix("\ufeff")))
    try:
        found = json.loads(plain)
    except ValueError:
        return None
    return found if isinstance(found, dict) else None


def reached_from(tree: TreeView, roots: Iterable[str]) -> set[str]:
    """Return the original files that these settings extend or refer to, at any depth."""
    reached: set[str] = set()
    waiting = list(roots)
    while waiting:
        path = waiting.pop()
        if path not in reached and tree.had(path):
            reached.add(path)
            waiting += _named_in(tree, path)
    return reached


def _named_in(tree: TreeView, path: str) -> Iterator[str]:
    settings = parse(tree.text(path)) or {}
    folder = posixpath.dirname(path)
    extends, references = settings.get("extends"), settings.get("references")
    for name in extends if isinstance(extends, list) else [extends]:
        if isinstance(name, str):
            is_relative = name.startswith((".", "/"))
            for target in [tree.resolve(folder, name)] if is_relative else _in_package(tree, name):
                yield from _spellings(target)
    for reference in references if isinstance(references, list) else ():
        if isinstance(reference, dict):
            yield from _spellings(tree.resolve(folder, str(reference.get("path"))))


def _spellings(target: str) -> tuple[str, ...]:
    return target, f"{target}.json", posixpath.join(target, "tsconfig.json")


def _in_package(tree: TreeView, name: str) -> Iterator[str]:
    """Yield what the name means in a package of the same workspace."""
    for manifest in tree.original:
        if posixpath.basename(manifest) == "package.json":
            package = package_json.name(tree.text(manifest))
            if package and f"{name}/".startswith(f"{package}/"):
                yield tree.resolve(posixpath.dirname(manifest), "." + name.removeprefix(package))
