"""Keeping a secret of the supervisor's own out of the environment that every child inherits."""

import base64
import contextlib
import os
from collections.abc import Iterable, Iterator
from urllib.parse import quote

from untildone.system import secrets

_SHORTEST_SECRET = 8  # a shorter text could be a part of any value


@contextlib.contextmanager
def withheld(values: Iterable[str], names: Iterable[str] = ()) -> Iterator[None]:
    """Within the block, no variable has one of `names` or holds one of `values`.

    The values, and those of the variables, are still redacted from text.
    """
    changed: dict[str, str | None] = {name: None for name in names if name in os.environ}
    hidden = {each.strip() for each in (*values, *(os.environ[name] for name in changed))}
    forms = [form for each in hidden if len(each) >= _SHORTEST_SECRET for form in forms_of(each)]
    for name, value in os.environ.items():
        if value.strip() in hidden - {""}:
            changed[name] = None
        elif name not in changed and any(form in value for form in forms):
            # The rest may be needed: git fails if one of its GIT_CONFIG_VALUE_n is missing.
            changed[name] = _without(forms, value)
    before = {name: os.environ[name] for name in changed}
    with secrets.also_redacting(forms):
        _set(changed)
        try:
            yield
        finally:
            _set({**before})


def forms_of(secret: str) -> list[str]:
    """Return the secret as it is, as in a URL, and as in base64 after a user name of any length."""
    raw = os.fsencode(secret)
    parts = (raw[skipped:] for skipped in range(3))
    encoded = (base64.b64encode(part[: len(part) // 3 * 3]).decode() for part in parts)
    return list(dict.fromkeys([secret, quote(raw, safe=""), *encoded]))


def _without(forms: Iterable[str], value: str) -> str:
    for form in forms:
        value = value.replace(form, "withheld")
    return value


def _set(variables: dict[str, str | None]) -> None:
    for name, value in variables.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
