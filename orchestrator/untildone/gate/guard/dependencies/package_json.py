"""Read the text of a package.json, which may be malformed."""

import json

_NO_TEST_SCRIPT = "no test specified"  # what `npm init` writes


def _field(text: str, key: str) -> object:
    try:
        return json.loads(text.removeprefix("\ufeff"))[key]
    except (ValueError, LookupError, TypeError):
        return None


def name(text: str) -> str:
    """Return the package's name, or ""."""
    found = _field(text, "name")
    return found if isinstance(found, str) else ""


def scripts(text: str) -> dict[str, str]:
    """Return the scripts by name."""
    found = _field(text, "scripts")
    if not isinstance(found, dict):
        return {}
    return {
        name: script
        for name, script in found.items()
        if isinstance(script, str) and _NO_TEST_SCRIPT not in script
    }


def programs(text: str) -> list[str]:
    """Return the files that `bin` names."""
    found = _field(text, "bin")
    files = found.values() if isinstance(found, dict) else [found]
    return [file for file in files if isinstance(file, str)]
