"""The simple commands in a shell script, wherever they stand: in lists, pipes, loops or substitutions."""

import shlex
from collections.abc import Iterator
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

_TEXTS = ("heredoc_body", "herestring_redirect")


class Simple(NamedTuple):
    words: list[str]  # without quotes; an expansion stays as it was typed
    assignments: list[str]  # the `NAME=value` before it, as typed
    typed: list[str]  # `words`, as typed


class Script(NamedTuple):
    commands: list[Simple]
    inputs: list[str]  # here-documents and here-strings
    is_sound: bool  # else the parser had to guess


def parse(script: str) -> Script:
    source = script.replace("\\\n", "").encode(errors="replace")
    root = Parser(Language(tree_sitter_bash.language())).parse(source).root_node
    nodes = list(_walk(root))
    commands = [_simple(node) for node in nodes if node.type in ("command", "test_command")]
    inputs = [_unquoted(_text(node).removeprefix("<<<")) for node in nodes if node.type in _TEXTS]
    return Script([command for command in commands if command.words], inputs, not root.has_error)


def _walk(root: Node) -> Iterator[Node]:
    pending = [root]
    while pending:
        yield (node := pending.pop())
        pending += reversed(node.children)


def _simple(command: Node) -> Simple:
    if command.type == "test_command":
        return Simple(_text(command).split(), [], _text(command).split())
    parts = command.children_by_field_name("name") + command.children_by_field_name("argument")
    if (
        command.parent and command.parent.type == "redirected_statement"
    ):  # the `push` in `git 2>&1 push`
        for redirect in command.parent.children_by_field_name("redirect"):
            parts += redirect.children_by_field_name("destination")[1:]
    typed = [_text(part) for part in parts if _text(part)]
    assignments = [
        _text(child) for child in command.children if child.type == "variable_assignment"
    ]
    return Simple([_unquoted(word) for word in typed], assignments, typed)


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _unquoted(word: str) -> str:
    if not any(mark in word for mark in "\\'\"") or (
        "\n" in word.strip() and word.strip()[0] not in "$'\""
    ):
        return word
    try:
        return " ".join(shlex.split(word[1:] if word.startswith("$'") else word))
    except ValueError:
        return word
