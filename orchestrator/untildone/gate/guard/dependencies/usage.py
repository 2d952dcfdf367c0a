"""What a shell script does with one of its commands."""

import re
from itertools import pairwise

from untildone.gate.guard.dependencies.view import TreeView
from untildone.gate.read_only_programs import READERS
from untildone.system.shell_syntax import SimpleCommand

# Quoted text, a redirection, `&&`, or anything else that does not end a list of commands.
_REST_OF_LIST = r"""(?:'[^']*'|"[^"]*"|[<>|]&|&[&>]|[^\n;&'"#])*+"""
_WAITS_FOR_ONE = re.compile(r"""\bwait +["$%-]""")
_FILE_NAME = re.compile(r"[\w./][\w./-]*")
_KILLS = re.compile(r"\bp?kill\b")


class Usage:
    """What a script does with the output and the exit code of one of its commands."""

    def __init__(self, typed_words: list[str], script: str) -> None:
        self._command = r"\s+".join(map(re.escape, typed_words))
        self._with_redirects = rf"{self._command}(?:\s+(?:2>&1|<\s*\S+))*\s*"
        self._script = script

    def is_output_examined(self) -> bool:
        substituted = rf"(?:[$<]\(|`)(?:[^()`\n]*\|)?\s*{self._command}"
        piped = rf"{self._with_redirects}\|(?!\||\s*(?:tee|tail|cat)\b)"
        saved = rf"{self._with_redirects}>(?!&|\s*/dev/)"
        return self._has(f"{substituted}|{piped}|{saved}")

    def is_left_running(self) -> bool:
        """Whether it runs in the background, and its exit code decides nothing."""
        takes_exit_code = _WAITS_FOR_ONE.search(self._script) and not _KILLS.search(self._script)
        return self._has(rf"{self._command}{_REST_OF_LIST}&") and not takes_exit_code

    def is_inverted(self) -> bool:
        negated = rf"(?<!if )(?<!while )! +(?:\w+=\S* +)*{self._command}"
        must_fail = rf"{self._with_redirects}(?:&& exit 1|\|\| (?:test|\[+) \S*\$\?)"
        return self._has(f"{negated}|{must_fail}")

    def is_output_filtered(self) -> bool:
        return self._has(rf"{self._with_redirects}(?:\|(?!\||\s*tee\b)|&?>(?!&))")

    def _has(self, pattern: str) -> bool:
        return bool(re.search(pattern, self._script))


def last_inspection_of_output(commands: list[SimpleCommand], tree: TreeView, folder: str) -> int:
    """Return the index of the last command that looks at a file which the tree lacked, or 0."""
    if all(command.words[0] in READERS for command in commands):
        return 0
    for index in range(len(commands) - 1, 0, -1):
        paths = (tree.resolve(folder, word) for word in _inspected_files(*commands[index].words))
        if any(_was_missing(path, tree) for path in paths):
            return index
    return 0


def _inspected_files(program: str, *arguments: str) -> list[str]:
    operands = [word for word in arguments if not word.startswith("-")]
    if program in ("test", "[", "[["):
        operands = [word for flag, word in pairwise(arguments) if flag in ("-d", "-e", "-f", "-s")]
    elif program in ("grep", "jq"):
        operands = operands[1:][-1:]
    elif program not in ("diff", "cmp"):
        return []
    return [word for word in operands if _FILE_NAME.fullmatch(word)]


def _was_missing(path: str, tree: TreeView) -> bool:
    if not path or tree.tracks(path):
        return False
    return not any(each.startswith(f"{path}/") for each in tree.original)
