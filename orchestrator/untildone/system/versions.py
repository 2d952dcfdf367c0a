"""Version numbers, as programs print them."""

import re

_VERSION = re.compile(r"\d+(?:\.\d+)+")


def version_in(text: str) -> str:
    """Return the first version number in the text, or ""."""
    found = _VERSION.search(text)
    return found[0] if found else ""


def numbers(version: str) -> tuple[int, ...]:
    """Return the version in a form that sorts."""
    return tuple(int(part) for part in re.findall(r"\d+", version))
