"""Finding the simple commands in a shell script, also in lists, pipes, loops and substitutions."""

import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

_COMMAND_NODES = ("command", "test_command")
_INPUT_NODES = ("heredoc_body", "herestring_redirect")
_PLAIN_NODES = frozenset(
    {"program", "list", "pipeline", "redirected_statement", "command", "command_name", "comment"}
    | {"word", "number", "string", "string_content", "raw_string", "concatenation"}
    | {"&&", "||", ";", "|", "|&", '"', "=", "variable_name"}
)
_EXIT_STATUS = re.compile(r"\$\?|\$\{(?:\?|PIPESTATUS\[[\d@*]\])\}")
_HARMLESS_REDIRECT = re.compile(r"[12]?>&[12]|[12&]?> ?/dev/null|< ?/dev/null")


class SimpleCommand(NamedTuple):
    """A simple command: a program and its arguments."""

    words: list[str]  # without quotes; an expansion stays as it was typed
    assignments: list[str]  # each `NAME=value` before it, as typed
    typed: list[str]  # `words`, as typed


class Script(NamedTuple):
    """A parsed shell script."""

    commands: list[SimpleCommand]
    inputs: list[str]  # here-documents and here-strings
    is_well_formed: bool  # False if it has a syntax error, so that the parser had to guess


def parse(script: str) -> Script:
    """Parse a bash script. A syntax error gives a best guess, not an exception."""
    root = _syntax_tree(script)
    commands = []
    inputs = []
    for node in walk(root):
        if node.type in _COMMAND_NODES:
            commands.append(_simple_command(node))
        elif node.type in _INPUT_NODES:
            inputs.append(_unquote(_text(node).removeprefix("<<<")))
    return Script([command for command in commands if command.words], inputs, not root.has_error)


def is_plain(script: str) -> bool:
    """Whether the script only runs its simple commands, with the words that are written there.

    They may be joined in lists and pipes, discard or merge their output, and expand `$?`.
    """
    if re.search(r"#.*\\\n|\\\\\n|[^\S \t\n]", script):  # bash would split it otherwise
        return False
    pending = [_syntax_tree(script)]
    while pending:
        node = pending.pop()
        if node.type == "file_redirect" and _HARMLESS_REDIRECT.fullmatch(_text(node)):
            continue
        if node.type.endswith("expansion") and _EXIT_STATUS.fullmatch(_text(node).strip()):
            continue
        is_for_one_command = node.parent and node.parent.type == "command"
        is_assignment = node.type == "variable_assignment" and is_for_one_command
        if node.has_error or not (node.type in _PLAIN_NODES or is_assignment):
            return False
        pending += node.children
    return True


def _syntax_tree(script: str) -> Node:
    return tree_of(script.replace("\\\n", "").encode(errors="replace"))


def tree_of(source: bytes) -> Node:
    """Return the root of a script's syntax tree, whose positions are those of `source`."""
    return Parser(Language(tree_sitter_bash.language())).parse(source).root_node


def walk(root: Node) -> Iterator[Node]:
    """Yield every node in source order. It does not recurse, since scripts can nest deeply."""
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        pending += reversed(node.children)


def _simple_command(node: Node) -> SimpleCommand:
    if node.type == "test_command":
        return SimpleCommand(_text(node).split(), [], _text(node).split())
    parts = node.children_by_field_name("name") + node.children_by_field_name("argument")
    # In `git 2>&1 push`, the parser takes `push` for part of the redirection.
    if node.parent and node.parent.type == "redirected_statement":
        for redirect in node.parent.children_by_field_name("redirect"):
            parts += redirect.children_by_field_name("destination")[1:]
    typed = [_text(part) for part in parts if _text(part)]
    assignments = [_text(child) for child in node.children if child.type == "variable_assignment"]
    return SimpleCommand([_unquote(word) for word in typed], assignments, typed)


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _unquote(word: str) -> str:
    """Return the word without its quotes and escapes. A here-document's body stays as it is."""
    has_quotes = any(mark in word for mark in "\\'\"")
    is_here_document = "\n" in word.strip() and word.strip()[0] not in "$'\""
    if not has_quotes or is_here_document:
        return word
    try:
        return " ".join(shlex.split(word[1:] if word.startswith("$'") else word))
    except ValueError:
        return word
