"""Matching commands against `askBefore` rules. The hook loads this, so it imports little."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from untildone.system.shell_syntax import Script

_COMMAND = re.compile(r"[a-z0-9_./~][\w./+-]*(?: +[\w./:=@+~-]+)*", re.ASCII)
_PROSE = re.compile(
    r"(?:^| )(?:an?|the|any|anything|to|of|in|on|or|and|with|from|that|our|before|for)(?: |$)"
)
# These are programs, but in "install dependencies" the first word is a verb.
_VERBS = re.compile(
    r"(?:install|touch|write|test|open|link|patch|split|join|sync|truncate|kill|make changes)"
    r"\b[a-z ]*"
)
_GIT_FLAGS_WITH_VALUE = ("-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env")
# With one of the flags, these programs publish and merge nothing.
_DRY_RUN_PROGRAMS = ("git", "npm", "pnpm", "cargo", "uv", "poetry")
_DRY_RUN_FLAGS = ("--dry-run", "--help", "--abort")
_SHELLS = ("sh", "bash", "dash", "zsh", "ksh", "eval", "watch", "su", "source", ".")
# What follows one of these is itself a command.
_WRAPPER = re.compile(
    r"(?:env|sudo|doas|exec|builtin|nohup|setsid|nice|ionice|time|timeout|stdbuf|flock|xargs"
    r"|parallel|npx|bunx|uvx|corepack|caffeinate"
    r"|command(?! -[vV])"
    r"|python[\d.]* (?:-\w )*-m"
    r"|find .*-(?:exec|ok)\w*"
    r"|(?:uv|uv tool|poetry|pipx|pdm|pipenv|conda) run"
    r"|(?:npm|pnpm|yarn|bundle|mise|direnv) (?:exec|dlx|x)"
    r"|git submodule foreach) "
)
_DEEPEST_NESTING = 8
_LONGEST_COMMAND_WORDS = 200


def words_of(rule: str) -> list[str]:
    """Return the rule's words if it is a command, and nothing if it is prose."""
    text = rule.strip().strip("`").removesuffix(" *").strip()
    if not _COMMAND.fullmatch(text):
        return []
    reads_as_prose = _PROSE.search(text) or (" " in text and _VERBS.fullmatch(text))
    if reads_as_prose and not rule.startswith("`"):
        return []
    return text.split()


def rule_for(argv: Sequence[str], rules: Sequence[str]) -> str | None:
    """Return the first rule that matches the command."""
    return next((rule for rule in rules if _matches(words_of(rule), argv)), None)


def covered(script: str, rules: Sequence[str]) -> list[tuple[list[str], str]]:
    """Return each command in a shell script that needs approval, with its rule."""
    unquoted = re.sub(r"\\\n|[\\'\"]", "", script)
    rules = [rule for rule in rules if _may_match(words_of(rule), unquoted)]
    if not rules:  # the usual case, which needs no parser
        return []
    found = []
    for argv in _commands(script):
        if rule := rule_for(argv, rules):
            found.append((argv, rule))
    return found


def _may_match(rule: list[str], script: str) -> bool:
    """Whether the script has the rule's words, or an expansion that could stand for them."""
    if not rule or os.path.basename(rule[0]) not in script:
        return False
    return "$" in script or all(word in script for word in _operands(rule))


def _commands(script: str, depth: int = 0) -> Iterator[list[str]]:
    """Yield every command that the script may run, also behind wrappers and in nested scripts."""
    from untildone.system.shell_syntax import parse  # slow to load

    parsed = parse(script)
    is_too_deep = depth > _DEEPEST_NESTING
    if is_too_deep or not parsed.is_well_formed:
        yield from _guess_commands(script)
    if is_too_deep:
        return
    for command in parsed.commands:
        program, *arguments = command.words
        candidates = [command.words]
        nested_scripts = []
        if _WRAPPER.match(" ".join([os.path.basename(program), *arguments])):
            candidates = list(_suffixes(command.words))
            nested_scripts = [word for word in arguments if " " in word]
        for argv in candidates:
            yield argv
            if os.path.basename(argv[0]) in _SHELLS:
                nested_scripts += _scripts_for_shell(argv, parsed)
        for nested in dict.fromkeys(nested_scripts):
            yield from _commands(nested, depth + 1)


def _guess_commands(script: str) -> Iterator[list[str]]:
    """Yield everything that reads like a command, for a script that we cannot parse."""
    unquoted = re.sub(r"[\\'\"]", "", script)
    for piece in re.split(r"[;&|\n()`]", unquoted):
        yield from _suffixes(piece.split())


def _scripts_for_shell(argv: list[str], parsed: "Script") -> list[str]:
    """Return the texts that this call of a shell may run: its operands, or else its stdin."""
    if operands := _operands(argv):
        return [*operands, " ".join(operands)]
    piped = [word for command in parsed.commands for word in command.words[1:] if " " in word]
    return [*parsed.inputs, *piped]


def _suffixes(words: list[str]) -> Iterator[list[str]]:
    return (words[start : start + _LONGEST_COMMAND_WORDS] for start in range(len(words)))


def _operands(argv: Sequence[str]) -> list[str]:
    return [word for word in argv[1:] if not word.startswith("-")]


def _matches(rule: list[str], argv: Sequence[str]) -> bool:
    if not rule:
        return False
    program = os.path.basename(rule[0])
    if program != os.path.basename(argv[0]):
        return False
    is_dry_run = any(flag in argv and flag not in rule for flag in _DRY_RUN_FLAGS)
    if program in _DRY_RUN_PROGRAMS and is_dry_run:
        return False
    arguments = argv[1:]
    has_flags = all(_has_flag(word, arguments) for word in rule[1:] if word.startswith("-"))
    return has_flags and _starts_with(_operands(rule), arguments, program)


def _has_flag(flag: str, arguments: Sequence[str]) -> bool:
    """Whether the flag is present. `-rf`, `-fr` and `-r -f` are the same."""
    if any(word == flag or word.startswith(f"{flag}=") for word in arguments):
        return True
    if flag.startswith("--"):
        return False
    letters = "".join(word[1:] for word in arguments if re.fullmatch(r"-[A-Za-z]+", word))
    return set(flag[1:]) <= set(letters)


def _starts_with(operands: list[str], arguments: Sequence[str], program: str) -> bool:
    """Whether the command's first operands are these. An expansion matches any operand.

    `git -C x push` starts with `push`, and `git stash push` does not.
    """
    wanted = list(operands)
    may_be_flag_value = False
    for word in arguments:
        if not wanted:
            break
        # We know which of git's global flags take a value. Any other flag may or may not.
        knows_flags = program == "git" and wanted == operands
        if word.startswith(("-", "+")):
            if knows_flags:
                may_be_flag_value = word in _GIT_FLAGS_WITH_VALUE
            else:
                may_be_flag_value = word.startswith("-") and "=" not in word
            continue
        is_flag_value = may_be_flag_value and (knows_flags or word != wanted[0])
        may_be_flag_value = False
        if is_flag_value:
            continue
        if word != wanted[0] and not word.startswith("$"):
            return False
        wanted.pop(0)
    return not wanted
