"""Keeping other programs' text inert on a terminal and in a CI log, and free of secrets."""

import re

from untildone.system.secrets import redact
from untildone.system.text import one_line, plain

# GitHub obeys `::name` at the start of a line, however indented, and `##[name]` anywhere; Azure obeys `##vso[`.
_WORKFLOW_COMMAND = re.compile(r"^[^\S\n]*:(?=:)|##(?=(?:vso)?\[)", re.MULTILINE | re.IGNORECASE)
_RAW_IN_JSON = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]|#(?=(?i:vso)?\\[)")


def clean(text: str) -> str:
    """Control sequences go first, because one could split a secret."""
    return redact(plain(text))


def line(text: str, width: int = 200) -> str:
    """Cut last, because half a secret would not be recognised."""
    return inert(one_line(clean(text), width))


def inert(text: str) -> str:
    """Break each workflow command with a space."""
    return _WORKFLOW_COMMAND.sub(r"\g<0> ", text)


def inert_markup(document: str) -> str:
    """The same HTML or XML, with each workflow command spelt by a character reference."""
    return _WORKFLOW_COMMAND.sub(lambda found: f"{found[0][:-1]}&#{ord(found[0][-1])};", document)


def inert_json(document: str) -> str:
    """The same JSON, with workflow commands and the controls that JSON lets through spelt by escapes."""
    return _RAW_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", document)
