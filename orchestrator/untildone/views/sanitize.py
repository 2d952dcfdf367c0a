"""Making other programs' text safe to show: no secrets, control sequences or CI commands."""

import re

from untildone.system.secrets import redact
from untildone.system.text import one_line, plain

# GitHub obeys `::name` at the start of a line, however indented, and `##[name]` anywhere.
# Azure obeys `##vso[`.
_CI_COMMAND = re.compile(r"^[^\S\n]*:(?=:)|##(?=(?:vso)?\[)", re.MULTILINE | re.IGNORECASE)
_UNSAFE_IN_JSON = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]|#(?=(?i:vso)?\\[)")


def clean(text: str) -> str:
    """Remove control sequences, then secrets: a control sequence could split a secret."""
    return redact(plain(text))


def line(text: str, width: int = 200) -> str:
    """Return one safe line. It is cut after redaction, which would miss half a secret."""
    return escape_ci(one_line(clean(text), width))


def escape_ci(text: str) -> str:
    """Break each CI workflow command with a space."""
    return _CI_COMMAND.sub(r"\g<0> ", text)


def escape_ci_in_markup(document: str) -> str:
    """Return equivalent HTML or XML, with a character reference in each workflow command."""
    return _CI_COMMAND.sub(lambda found: f"{found[0][:-1]}&#{ord(found[0][-1])};", document)


def escape_json(document: str) -> str:
    """Return equivalent JSON, with workflow commands and remaining control characters escaped."""
    return _UNSAFE_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", document)
