"""Which commands an `askBefore` rule covers. The hook imports this before each of the agent's commands."""

import os
import re
from collections.abc import Iterator, Sequence

_COMMAND = re.compile(r"[a-z0-9_./~][\w./+-]*(?: +[\w./:=@+~-]+)*", re.ASCII)
_PROSE = re.compile(
    r"(?:^| )(?:an?|the|any|anything|to|of|in|on|or|and|with|from|that|our|before|for)(?: |$)"
)
# Programs, but in "install dependencies" a verb.
_VERBS = re.compile(
    r"(?:install|touch|write|test|open|link|patch|split|join|sync|truncate|kill|make changes)\b[a-z ]*"
)
_GIT_VALUED = ("-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env")
_REHEARSES = ("git", "npm", "pnpm", "cargo", "uv", "poetry")
_REHEARSAL_FLAGS = ("--dry-run", "--help", "--abort")
_SHELLS = ("sh", "bash", "dash", "zsh", "ksh", "eval", "watch", "su", "source", ".")
# What follows one of these is itself a command.
_WRAPPER = re.compile(
    r"(?:env|sudo|doas|exec|builtin|nohup|setsid|nice|ionice|time|timeout|stdbuf|flock|xargs|parallel|npx|bunx|uvx"
    r"|corepack|caffeinate|command(?! -[vV])|python[\d.]* (?:-\w )*-m|find .*-(?:exec|ok)\w*"
    r"|(?:uv|uv tool|poetry|pipx|pdm|pipenv|conda) run|(?:npm|pnpm|yarn|bundle|mise|direnv) (?:exec|dlx|x)"
    r"|git submodule foreach) "
)
_DEEPEST_NESTING = 8


def words_of(rule: str) -> list[str]:
    """The rule as a command, or nothing if it is prose."""
    text = rule.strip().strip("`").removesuffix(" *").strip()
    is_prose = _PROSE.search(text) or (" " in text and _VERBS.fullmatch(text))
    return (
        text.split() if _COMMAND.fullmatch(text) and (rule.startswith("`") or not is_prose) else []
    )


def rule_for(argv: Sequence[str], rules: Sequence[str]) -> str | None:
    return next((rule for rule in rules if _covers(words_of(rule), argv)), None)


def covered(script: str, rules: Sequence[str]) -> list[tuple[list[str], str]]:
    """Each command in a shell script that needs approval, with its rule."""
    bare = re.sub(r"\\\n|[\\'\"]", "", script)
    rules = [rule for rule in rules if _is_mentioned(words_of(rule), bare)]
    return (
        [(argv, rule) for argv in _commands(script) if (rule := rule_for(argv, rules))]
        if rules
        else []
    )


def _is_mentioned(rule: list[str], script: str) -> bool:
    if not rule or os.path.basename(rule[0]) not in script:
        return False
    return "$" in script or all(word in script for word in rule[1:] if not word.startswith("-"))


def _commands(script: str, depth: int = 0) -> Iterator[list[str]]:
    from untildone.system.shell_syntax import parse  # slow to load

    parsed = parse(script)
    if (
        not parsed.is_sound or depth > _DEEPEST_NESTING
    ):  # then anything that reads like a command is one
        for piece in re.split(r"[;&|\n()`]", re.sub(r"[\\'\"]", "", script)):
            yield from _tails(piece.split())
        if depth > _DEEPEST_NESTING:
            return
    for command in parsed.commands:
        line = " ".join([os.path.basename(command.words[0]), *command.words[1:]])
        is_wrapper = _WRAPPER.match(line)
        inner = [word for word in command.words[1:] if " " in word] if is_wrapper else []
        for argv in _tails(command.words) if is_wrapper else [command.words]:
            yield argv
            if os.path.basename(argv[0]) in _SHELLS:
                operands = [word for word in argv[1:] if not word.startswith("-")]
                piped = [
                    word for other in parsed.commands for word in other.words[1:] if " " in word
                ]
                inner += [*operands, " ".join(operands)] if operands else [*parsed.inputs, *piped]
        for each in dict.fromkeys(inner):
            yield from _commands(each, depth + 1)


def _tails(words: list[str]) -> Iterator[list[str]]:
    return (words[start : start + 200] for start in range(len(words)))


def _covers(rule: list[str], argv: Sequence[str]) -> bool:
    if not rule or (program := os.path.basename(rule[0])) != os.path.basename(argv[0]):
        return False
    if program in _REHEARSES and any(
        flag in argv and flag not in rule for flag in _REHEARSAL_FLAGS
    ):
        return False
    flags = [word for word in rule[1:] if word.startswith("-")]
    operands = [word for word in rule[1:] if not word.startswith("-")]
    return all(_has_flag(flag, argv[1:]) for flag in flags) and _leads_with(
        operands, argv[1:], program
    )


def _has_flag(flag: str, arguments: Sequence[str]) -> bool:
    if any(word == flag or word.startswith(f"{flag}=") for word in arguments):
        return True
    letters = "".join(
        word[1:] for word in arguments if re.fullmatch(r"-[A-Za-z]+", word)
    )  # -rf is -fr is -r -f
    return not flag.startswith("--") and set(flag[1:]) <= set(letters)


def _leads_with(operands: list[str], arguments: Sequence[str], program: str) -> bool:
    """`git -C x push` leads with `push`; `git stash push` does not. An expansion could be anything."""
    wanted, may_be_value = list(operands), False
    for word in arguments:
        if not wanted:
            break
        if word.startswith(("-", "+")):
            is_known = program == "git" and wanted == operands
            may_be_value = word in _GIT_VALUED if is_known else word[0] == "-" and "=" not in word
            continue
        if may_be_value and (word != wanted[0] or (program == "git" and wanted == operands)):
            pass
        elif word == wanted[0] or word.startswith("$"):
            wanted.pop(0)
        else:
            return False
        may_be_value = False
    return not wanted
