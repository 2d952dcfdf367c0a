"""Removing secrets from text that leaves the machine or gets shared."""

import base64
import functools
import json
import os
import re
from collections.abc import Iterator, Mapping
from urllib.parse import quote, unquote

_SHORTEST_SECRET = 8
_SHORTEST_LINE = 16  # of a value that has several
_SECRET_NAME = re.compile(
    r"(?:TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|(?:API|ACCESS|SECRET|PRIVATE)KEY|WEBHOOK"
    r"|(?:^|_)(?:KEYS?|PASS|PAT|AUTH|AUTHORIZATION|COOKIE|SECRETS)|(?<=_)PWD)(?:_|\d*$)"
)
# About a secret, and not one.
_HARMLESS_NAME = re.compile(
    r"_(?:PATH|FILE|DIR|SOCK|NAME|USER|USERNAME|TYPE|MODE|METHOD|PROVIDER|STORE|BACKEND|HELPER|HOST|DOMAIN|PREFIX"
    r"|ENDPOINT|LIMIT|LENGTH|TTL|TIMEOUT|ENABLED|BINDINGS)$|(?<!WEBHOOK)_UR[LI]$|PUBLIC_?KEY|^GIT_CONFIG_KEY_"
)
_URL_PASSWORD = re.compile(
    r"://[^\s/:@\"'<>]{0,200}:(?![$%]?[{(<\[]|\$[A-Z_]+@)([^\s/\"'<>]{1,500})@(?=[\w\[])"
)
_NEWLINE = r"(?:\\[rn]|[\s+\"',>-]){1,40}"  # as it looks in a diff, in JSON or in source code
_KEY_LINE = r"[A-Za-z0-9/=][A-Za-z0-9+/=]"
# Each hides its group, or else all of its match.
_SHAPES = (
    re.compile(
        rf"-----BEGIN [A-Z ]{{0,20}}PRIVATE KEY(?: BLOCK)?-----"
        rf"(?:{_NEWLINE}(?:Proc-Type|DEK-Info|Version): [\w,. -]+)*+"
        rf"(?:{_NEWLINE}{_KEY_LINE}{{15,}}+)++(?:(?:{_NEWLINE}{_KEY_LINE}*+){{0,2}}{_NEWLINE}END [A-Z ]{{0,40}}-----)?"
    ),
    re.compile(
        r"""(?<![A-Za-z0-9_])(?=[sr]k|gh|gi|gl|A[KSI]|xox|xapp|npm_|pypi-|hf_|gsk_|SG\.|ya29|eyJ|dckr)(?:
              sk-(?:ant|proj|or|svcacct|admin)-[\w-]{16,} | sk-[A-Za-z0-9]{20,} | [sr]k_(?:live|test)_\w{16,}
            | gh[pousr]_[A-Za-z0-9]{20,} | github_pat_\w{20,} | glpat-[\w-]{20,}
            | (?:AKIA|ASIA)[A-Z0-9]{16}\b | AIza[\w-]{35,} | ya29\.[\w-]{20,}
            | (?:xox[abeprs]|xapp)-[\w-]{10,} | (?:npm|hf|gsk)_[A-Za-z0-9]{30,} | pypi-AgE[\w-]{20,}
            | dckr_pat_[\w-]{20,} | SG\.[\w-]{20,99}\.[\w-]{20,} | eyJ[\w-]{8,999}\.eyJ[\w-]{8,}\.[\w-]{8,})""",
        re.VERBOSE | re.ASCII,
    ),
    re.compile(r"hooks\.slack\.com/services/([\w/]{20,})"),
    re.compile(
        r"[Aa]uthorization\W{1,5}(?:[Bb]earer|[Bb]asic|[Tt]oken) +((?=[^\s]{0,99}[\d=])[\w.~+/=-]{12,})"
    ),
    _URL_PASSWORD,
)
# As in a .env file. The value must look random, so that code such as `API_KEY = read_key()` stays legible.
_ASSIGNMENT = re.compile(
    r"\b([A-Z][A-Z0-9_]{2,60})[\"']? ?[=:] ?[\"']?([\w+/=.~!@#%^&*-]{12,}+)(?![(\[])", re.ASCII
)
_LOOKS_RANDOM = re.compile(r"\d[A-Za-z]|[A-Za-z]\d{2}")


def redact(text: str, environ: Mapping[str, str] | None = None) -> str:
    """`text` without the values of secret-looking variables, and without what has the shape of a credential."""
    # Decoding os.environ at every call would cost many times the rest, so its raw form is the cache's key.
    variables = getattr(os.environ, "_data", os.environ) if environ is None else environ
    for value, name in _known_secrets(tuple(variables.items())):
        text = text.replace(value, f"[redacted {name}]")
    for shape in _SHAPES:
        text = shape.sub(_hide, text)
    return _ASSIGNMENT.sub(_hide_if_secret, text)


def _hide(found: re.Match[str]) -> str:
    start, end = (position - found.start() for position in found.span(found.lastindex or 0))
    return f"{found[0][:start]}[redacted]{found[0][end:]}"


def _hide_if_secret(found: re.Match[str]) -> str:
    return (
        _hide(found)
        if _LOOKS_RANDOM.search(found[2]) and _is_secret(found[1], found[2])
        else found[0]
    )


@functools.lru_cache(maxsize=2)
def _known_secrets(variables: tuple[tuple[str | bytes, str | bytes], ...]) -> list[tuple[str, str]]:
    """The longest first, so that a secret inside another leaves no remainder."""
    secrets = {}
    for name, value in (map(os.fsdecode, variable) for variable in variables):
        values = [
            unquote(password) for password in _URL_PASSWORD.findall(value) if not password.isalpha()
        ]
        values += [value.strip()] if _is_secret(name, value.strip()) else []
        secrets.update(
            {
                form: name
                for each in values
                if len(each) >= _SHORTEST_SECRET
                for form in _forms(each)
            }
        )
    return sorted(secrets.items(), key=lambda secret: -len(secret[0]))


def _is_secret(name: str, value: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|\W", "_", name).upper()
    return (
        bool(_SECRET_NAME.search(words))
        and not _HARMLESS_NAME.search(words)
        and not _is_path(value)
    )


def _is_path(value: str) -> bool:
    """A random key may start with a slash too, so the folder must exist."""
    top = "/".join(value.split("/")[:2])
    return value.startswith(("~/", "./", "../")) or (
        value.startswith("/") and len(top) > 1 and os.path.isdir(top)
    )


def _forms(value: str) -> Iterator[str]:
    """How a value shows up in output: as it is, escaped, encoded, or line by line behind a diff's `+`."""
    raw = os.fsencode(value)
    yield from (value, json.dumps(value)[1:-1], repr(value)[1:-1], quote(raw, safe=""))
    yield base64.b64encode(raw[: len(raw) // 3 * 3]).decode()  # the end depends on what follows it
    lines = (line.strip() for line in value.splitlines())
    yield from (
        line for line in lines if len(line) >= _SHORTEST_LINE and not line.startswith("-----")
    )
