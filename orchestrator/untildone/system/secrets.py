"""Removing secrets from text that leaves the machine or gets shared."""

import base64
import contextlib
import functools
import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from urllib.parse import quote, unquote

_SHORTEST_SECRET = 8
_SHORTEST_LINE = 16  # of a value that has several lines
_SECRET_NAME = re.compile(
    r"(?:TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|(?:API|ACCESS|SECRET|PRIVATE)KEY"
    r"|WEBHOOK|(?:^|_)(?:KEYS?|PASS|PAT|AUTH|AUTHORIZATION|COOKIE|SECRETS)|(?<=_)PWD)(?:_|\d*$)"
)
# Names such as TOKEN_FILE, whose value describes a secret but is not one.
_HARMLESS_NAME = re.compile(
    r"_(?:PATH|FILE|DIR|SOCK|NAME|USER|USERNAME|TYPE|MODE|METHOD|PROVIDER|STORE|BACKEND|HELPER"
    r"|HOST|DOMAIN|PREFIX|ENDPOINT|LIMIT|LENGTH|TTL|TIMEOUT|ENABLED|BINDINGS)$"
    r"|(?<!WEBHOOK)_UR[LI]$|PUBLIC_?KEY|^GIT_CONFIG_KEY_"
)
_URL_PASSWORD = re.compile(
    r"://[^\s/:@\"'<>]{0,200}:(?![$%]?[{(<\[]|\$[A-Z_]+@)([^\s/\"'<>]{1,500})@(?=[\w\[])"
)
_NEWLINE = r"(?:\\[rn]|[\s+\"',>-]){1,40}"  # as it looks in a diff, in JSON or in source code
_KEY_LINE = r"[A-Za-z0-9/=][A-Za-z0-9+/=]"
_PRIVATE_KEY = re.compile(
    rf"-----BEGIN [A-Z ]{{0,20}}PRIVATE KEY(?: BLOCK)?-----"
    rf"(?:{_NEWLINE}(?:Proc-Type|DEK-Info|Version): [\w,. -]+)*+"
    rf"(?:{_NEWLINE}{_KEY_LINE}{{15,}}+)++"
    rf"(?:(?:{_NEWLINE}{_KEY_LINE}*+){{0,2}}{_NEWLINE}END [A-Z ]{{0,40}}-----)?"
)
_WELL_KNOWN_TOKEN = re.compile(
    r"""(?<![A-Za-z0-9_])
        (?=[sr]k|gh|gi|gl|A[KSI]|xox|xapp|npm_|pypi-|hf_|gsk_|SG\.|ya29|eyJ|dckr)  # for speed
        (?: sk-(?:ant|proj|or|svcacct|admin)-[\w-]{16,} | sk-[A-Za-z0-9]{20,}
          | [sr]k_(?:live|test)_\w{16,}
          | gh[pousr]_[A-Za-z0-9]{20,} | github_pat_\w{20,} | glpat-[\w-]{20,}
          | (?:AKIA|ASIA)[A-Z0-9]{16}\b | AIza[\w-]{35,} | ya29\.[\w-]{20,}
          | (?:xox[abeprs]|xapp)-[\w-]{10,}
          | (?:npm|hf|gsk)_[A-Za-z0-9]{30,} | pypi-AgE[\w-]{20,} | dckr_pat_[\w-]{20,}
          | SG\.[\w-]{20,99}\.[\w-]{20,}
          | eyJ[\w-]{8,999}\.eyJ[\w-]{8,}\.[\w-]{8,})""",
    re.VERBOSE | re.ASCII,
)
_SLACK_WEBHOOK = re.compile(r"hooks\.slack\.com/services/([\w/]{20,})")
_AUTHORIZATION_HEADER = re.compile(
    r"[Aa]uthorization\W{1,5}(?:[Bb]earer|[Bb]asic|[Tt]oken) +"
    r"((?=[^\s]{0,99}[\d=])[\w.~+/=-]{12,})"
)
# The secret is a pattern's group if it has one, and otherwise its whole match.
_PATTERNS = (_PRIVATE_KEY, _WELL_KNOWN_TOKEN, _SLACK_WEBHOOK, _AUTHORIZATION_HEADER, _URL_PASSWORD)
# As in a .env file. The value must look random, so that `API_KEY = read_key()` stays readable.
_ASSIGNMENT = re.compile(
    r"\b([A-Z][A-Z0-9_]{2,60})[\"']? ?[=:] ?[\"']?([\w+/=.~!@#%^&*-]{12,}+)(?![(\[])", re.ASCII
)
_LOOKS_RANDOM = re.compile(r"\d[A-Za-z]|[A-Za-z]\d{2}")
_withheld: list[str] = []  # secrets that the environment no longer holds


def redact(text: str, environ: Mapping[str, str] | None = None) -> str:
    """Return the text without secret variables' values and anything shaped like a credential."""
    # Decoding os.environ would cost far more than all the rest, so its raw form is the cache's key.
    variables = getattr(os.environ, "_data", os.environ) if environ is None else environ
    for value, name in _known_secrets(tuple(variables.items())):
        text = text.replace(value, f"[redacted {name}]")
    for value in _withheld:
        text = text.replace(value, "[redacted]")
    for pattern in _PATTERNS:
        text = pattern.sub(_hide, text)
    return _ASSIGNMENT.sub(_hide_assigned_secret, text)


@contextlib.contextmanager
def also_redacting(values: Sequence[str]) -> Iterator[None]:
    """Within the block, have `redact` remove these texts too."""
    _withheld.extend(values)
    try:
        yield
    finally:
        for value in values:
            _withheld.remove(value)


def holds_a_secret(name: str, value: str) -> bool:
    """Whether a variable looks secret, by its name or by its value."""
    return _is_secret(name, value.strip()) or any(each.search(value) for each in _PATTERNS)


def _hide(found: re.Match[str]) -> str:
    """Return the match with its last group replaced, or all of it if it has no group."""
    start, end = found.span(found.lastindex or 0)
    return f"{found.string[found.start() : start]}[redacted]{found.string[end : found.end()]}"


def _hide_assigned_secret(assignment: re.Match[str]) -> str:
    name, value = assignment.groups()
    if _LOOKS_RANDOM.search(value) and _is_secret(name, value):
        return _hide(assignment)
    return assignment[0]


@functools.lru_cache(maxsize=2)
def _known_secrets(variables: tuple[tuple[str | bytes, str | bytes], ...]) -> list[tuple[str, str]]:
    """Return each text to hide, with the name of its variable."""
    names = {}
    for raw_name, raw_value in variables:
        name = os.fsdecode(raw_name)
        for secret in _secrets_in(name, os.fsdecode(raw_value)):
            names.update(dict.fromkeys(_printed_forms(secret), name))
    # The longest first, so that no part remains of a secret that contains another.
    return sorted(names.items(), key=lambda item: -len(item[0]))


def _secrets_in(name: str, value: str) -> list[str]:
    """Return the secrets in a variable: the passwords of its URLs, and perhaps its whole value."""
    passwords = _URL_PASSWORD.findall(value)
    secrets = [unquote(password) for password in passwords if not password.isalpha()]
    if _is_secret(name, value.strip()):
        secrets.append(value.strip())
    return [secret for secret in secrets if len(secret) >= _SHORTEST_SECRET]


def _is_secret(name: str, value: str) -> bool:
    upper_snake_case = re.sub(r"(?<=[a-z])(?=[A-Z])|\W", "_", name).upper()
    if not _SECRET_NAME.search(upper_snake_case) or _HARMLESS_NAME.search(upper_snake_case):
        return False
    return not _is_path(value)


def _is_path(value: str) -> bool:
    if value.startswith(("~/", "./", "../")):
        return True
    # A random key may start with a slash too, so the top folder must exist.
    top = "/".join(value.split("/")[:2])
    return value.startswith("/") and len(top) > 1 and os.path.isdir(top)


def _printed_forms(value: str) -> Iterator[str]:
    """Yield the ways in which output may show a value: as is, escaped, encoded, or line by line."""
    raw = os.fsencode(value)
    yield from (value, json.dumps(value)[1:-1], repr(value)[1:-1], quote(raw, safe=""))
    yield base64.b64encode(raw[: len(raw) // 3 * 3]).decode()  # the end depends on what follows it
    for line in map(str.strip, value.splitlines()):  # a diff puts a `+` before each
        if len(line) >= _SHORTEST_LINE and not line.startswith("-----"):
            yield line
