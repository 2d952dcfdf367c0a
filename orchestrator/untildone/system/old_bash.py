"""Making `bash -e` stop at the same failures in macOS's bash 3.2 as in a current one.

There a failed `[[ ]]`, `(( ))` or redirection of a block does not trigger `-e`, so
`[[ -f built ]]; true` passes. Without Apple's patches, neither does a subshell or a pipeline. Each
of those is therefore followed by a simple command with the same status, which bash ignores or not
by its usual rules.
"""

import functools
import os
import re
import subprocess
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node

# `case` leaves PIPESTATUS alone after a success. In `$( )`, 3.2 needs the opening parentheses.
_SAME_STATUS = 'eval "(exit $?)"'
_STOP_IF_FAILED = f"case $? in (0) ;; (*) {_SAME_STATUS} ;; esac"
_UNREADABLE = (
    "echo 'This bash is older than 4.1 and ignores some failures, and untildone cannot tell where"
    " in this command. Check its syntax, or install a newer bash: brew install bash' >&2; exit 2"
)
# The parser takes the words after `[` for an expression, and a lone `/` for a division.
_MISREAD = re.compile(rb"(?<![^\s;&|(])\[(?= )|(?<= )/(?= )")
_BLOCKS = ("compound_statement", "if_statement", "case_statement", "while_statement")
_LOOPS = ("for_statement", "c_style_for_statement")
_HOLD_STATEMENTS = (
    *("program", "subshell", "compound_statement", "do_group", "case_item"),
    *("if_statement", "elif_clause", "else_clause", "command_substitution", "process_substitution"),
)
# The parser nests these by other rules than bash does, so they are read as one flat sequence.
_CHAINS = ("list", "pipeline", "negated_command", "redirected_statement", "heredoc_redirect")

_Wrapping = tuple[int, int, str, str]  # a range of bytes, and what to put before and after it


def stopping_at_failures(script: str) -> str:
    """Return the script, rewritten if the bash on PATH would run on after one of its failures."""
    has_one_statement = ";" not in script and "\n" not in script.strip()
    if has_one_statement or not _is_old(os.environ.get("PATH")):
        return script
    return rewritten(script)


@functools.cache
def _is_old(_search_path: str | None) -> bool:
    try:
        trial = ["bash", "-ec", "[[ -z x ]]; true"]
        return not subprocess.run(trial, stdin=subprocess.DEVNULL, capture_output=True).returncode
    except OSError:  # running the script will report that
        return False


def rewritten(script: str) -> str:
    """Return a script that does the same in bash 3.2 as `script` does in a current one."""
    from untildone.system.shell_syntax import tree_of, walk

    source = os.fsencode(script)
    root = tree_of(_MISREAD.sub(b"x", source))
    if root.has_error:
        return _UNREADABLE
    # Such a script looks at each part of a failed pipeline, which our command would erase.
    keeps_pipelines = "PIPESTATUS" in script and "set +e" in script
    insertions = []
    for node in walk(root):
        for statement in _statements(node):
            for start, end, before, after in _wrappings(statement, keeps_pipelines):
                # At one place, the inner wrapping opens last and closes first.
                insertions += [(start, 1, -end, before), (end, 0, -start, after)]
    for at, _, _, text in sorted(insertions, reverse=True):
        source = source[:at] + text.encode() + source[at:]
    return os.fsdecode(source)


def _statements(node: "Node") -> Iterator["Node"]:
    """Yield the children whose failure should stop the script."""
    if node.type not in _HOLD_STATEMENTS or any(each.type == "((" for each in node.children):
        return
    is_a_condition = node.type in ("if_statement", "elif_clause", "case_item")
    for child in node.children:
        is_in_background = child.next_sibling and child.next_sibling.type == "&"
        if child.is_named and not (is_a_condition or is_in_background):
            yield child
        is_a_condition &= child.type not in ("then", ")")


def _wrappings(statement: "Node", keeps_pipelines: bool) -> Iterator[_Wrapping]:
    parts = _last_pipeline(statement)
    first, kinds = parts[0], {part.type for part in parts}
    if first.type == "!":
        return
    start, end = first.start_byte, parts[-1].end_byte
    then = "\n" if "heredoc_end" in kinds else "; "
    if kinds & {"|", "|&"}:
        is_ignored = not keeps_pipelines
    else:
        is_ignored = (first.text or b"").startswith((b"[[", b"(", b"time "))
    if is_ignored:
        yield start, end, "{ ", f"{then}{_STOP_IF_FAILED}; }}"
    elif first.type in (*_BLOCKS, *_LOOPS) and len(parts) > 1 and not kinds & {"|", "|&"}:
        # A block's own status must not stop the script, so a variable shows whether it began.
        began = f"untildone_began_{start}"
        check = f"case ${began} in (no) false ;; (*) {_SAME_STATUS} && : ;; esac"
        yield start, end, f"{{ {began}=no; ", f"{then}{check}; }}"
        yield start, first.end_byte, f"{{ {began}=yes; ", "; }"


def _last_pipeline(statement: "Node") -> list["Node"]:
    """Return the commands, operators and redirections after a statement's last `&&` or `||`."""
    parts: list[Node] = []
    pending = [statement]
    while pending:
        node = pending.pop()
        if node.type in ("&&", "||"):
            parts = []
        elif node.type in _CHAINS:
            pending += reversed(node.children)
        elif node.type != "comment" or node is statement:
            parts.append(node)
    return parts
