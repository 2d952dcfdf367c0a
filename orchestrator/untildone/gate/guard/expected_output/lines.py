"""Whether a script or a test compares a file with a result, going by its lines alone."""

import re

from untildone.gate.guard.expected_output.mentions import Mentions
from untildone.gate.read_only_programs import READERS
from untildone.system.shell_syntax import parse

_WORD = re.compile(r"""[^\s"'<>();]+""")
_SHELL_BINDING = re.compile(r"\b(\w+)=(\S.*)|\bfor (\w+) in (.*)")
_SHELL_READ = re.compile(r"""[$<]\((?:cat |< ?|sort |jq [^()]* )["']?([^\s"'()]+)["']?\)""")
_SHELL_EQUALITY = re.compile(r"(?:\[|\btest)\s(.*?)\s(?:[!=]?=|-eq|-ne)\s(.*)")
_STRING = re.compile(r"""["']([^"'\n]+)["']""")
_BINDING = re.compile(r"(\w+) *=(?!=)(.*)")
_READS = re.compile(r"(?i:open|read|load|slurp|contents|stream)")
_COMPARES = re.compile(r"(?i:assert|expect|equal|strcmp|memcmp|\beq\b|\bis\()|[!=]=")
_CONSTANT = r"""(?:"[^"]*"|'[^']*'|[\d.]+|(?i:true|false|null|nil|none))"""
_WITH_A_CONSTANT = re.compile(
    rf"(?:[!=]=|,|(?i:eq|equalTo|be)[ (]) *{_CONSTANT}[\s);]*$|(?i:equals?)[ (]{_CONSTANT},"
)


def in_shell(script: str, mentions: Mentions) -> bool:
    """Whether the script runs something, and compares the file with `diff`, `cmp` or `test`."""
    if not mentions.may_be_in(script):
        return False
    commands = [each.words for each in parse(script).commands]
    is_cmake = "compare_files" in script
    if not is_cmake and all(words[0] in READERS for words in commands):
        return False
    paths: set[str] = set()  # variables that hold its path
    contents: set[str] = set()

    def is_path(word: str) -> bool:
        return mentions.is_named_by(word, script) or _expands(word, paths)

    def is_content(text: str) -> bool:
        return any(map(is_path, _SHELL_READ.findall(text))) or _expands(text, contents)

    for found in _SHELL_BINDING.finditer(script):
        name, value = found[1] or found[3], (found[2] or found[4]).partition(";")[0]
        if is_content(value):
            contents.add(name)
        elif "$(" not in value and any(map(is_path, _WORD.findall(value))):
            paths.add(name)
    for program, *arguments in commands:
        if program in ("diff", "cmp") or (program == "grep" and _has_pattern_file(arguments)):
            operands = [word for word in arguments if word == "-" or not word.startswith("-")]
            if any(is_content(word) or ("(" not in word and is_path(word)) for word in operands):
                return True
    if is_cmake and any(map(is_path, _WORD.findall(" ".join(_after("compare_files", script))))):
        return True
    sides = _SHELL_EQUALITY.findall(script)
    return any(
        is_content(one) and "$" in other.partition("]")[0] and not is_content(other)
        for left, right in sides
        for one, other in ((left, right), (right, left))
    ) or any(in_code(words[-1], mentions) for words in commands if {"-c", "-e"} & set(words))


def in_code(text: str, mentions: Mentions) -> bool:
    """Whether what is read from the file comes into a comparison that has no constant side."""
    holders: set[str] = set()
    is_read = False
    for line in re.split(r"[\n;]", text):
        is_named = any(mentions.is_named_by(each, text) for each in _STRING.findall(line))
        if not is_named and holders.isdisjoint(re.findall(r"\w+", line)):
            continue
        is_read |= bool(_READS.search(line))
        binding = _BINDING.search(line)
        if binding:
            holders.add(binding[1])
        elif is_read and _COMPARES.search(line) and not _WITH_A_CONSTANT.search(line):
            return True
    return False


def _expands(text: str, variables: set[str]) -> bool:
    return not variables.isdisjoint(re.findall(r"\$\{?(\w+)", text))


def _has_pattern_file(arguments: list[str]) -> bool:
    return any(re.fullmatch(r"-[a-zA-Z]*f", word) for word in arguments)


def _after(word: str, text: str) -> list[str]:
    return re.findall(rf"{word}([^)]*)", text)
