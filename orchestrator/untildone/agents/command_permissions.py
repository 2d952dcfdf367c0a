"""Which shell commands an agent may run: the checks, their tools, and what the user has approved.

`ask_hook` imports this before each of the agent's commands, so it imports little.
"""

import os
import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from untildone.agents.adapter import Job
    from untildone.system.shell_syntax import SimpleCommand

_PYTHON_TOOL = r"py\.?test|unittest|tox|nox|mypy|pyright|ruff|flake8|pylint|black|isort"
_NODE_TOOL = r"jest|vitest|mocha|eslint|tsc|prettier|biome"
_RUBY_TOOL = r"rspec|rubocop"
_TOOL = re.compile(rf"{_PYTHON_TOOL}|{_NODE_TOOL}|{_RUBY_TOOL}|phpunit|ctest|golangci-lint")
# What a launcher is asked to do, as in `cargo test`, `node --test` or `npm run test:unit`.
_ACTION = re.compile(r"(?:test|lint)(?::[\w:-]+)?|--test|nextest|clippy|vet|fmt")
_LAUNCHER = re.compile(
    r"python[\d.]*|node|deno|bun|bunx|npx|npm|pnpm|yarn|uv|uvx|poetry|pdm|pipenv|hatch|bundle|cargo"
    r"|go|make|just|mix|mvn|gradle|dotnet|swift|untildone"
)
_LONGEST_RUNNER_WORDS = 5
_AS_MODULE = ("python -m ", "python3 -m ")
_IN_ENVIRONMENT = ("uv run ", ".venv/bin/", "poetry run ")
_AS_MODULE_IN_ENVIRONMENT = tuple(f"{start}python -m " for start in _IN_ENVIRONMENT)
# The first pattern that matches a tool gives what may stand before its name, the commonest first.
_SPELLINGS = {
    "unittest": (*_AS_MODULE, *_AS_MODULE_IN_ENVIRONMENT),
    _PYTHON_TOOL: ("", *_AS_MODULE, *_IN_ENVIRONMENT, *_AS_MODULE_IN_ENVIRONMENT),
    _NODE_TOOL: ("", "npx ", "pnpm exec ", "pnpm ", "yarn ", "bunx ", "node_modules/.bin/"),
    _RUBY_TOOL: ("", "bundle exec ", "bin/"),
    "phpunit": ("", "vendor/bin/"),
}
_PACKAGE_SCRIPT = re.compile(r"(npm|pnpm|yarn) (?:run )?((?:test|lint)\S*)")
# With any arguments, these write no file and start no program.
_PRINTERS = ("echo", "true", "false", "pwd")
_READERS = ("cat", "head", "tail", "grep", "wc", "cut", "tr", "ls")
# Options that name no file or folder.
_GREP_OPTION = r" -[EFivnoqcw]+| -[ABCm] ?\d+"
_FILTER_OPTION = r" -[nc] \+?\d+| -\w[\w,+-]*"


class AllowedCommand(NamedTuple):
    """A command that the agent may run."""

    text: str
    is_prefix: bool  # whether more arguments may follow
    spellings: tuple[str, ...] = ()  # other ways to start the same tool, which are allowed too

    @property
    def texts(self) -> tuple[str, ...]:
        return (self.text, *self.spellings)


def is_allowed(job: "Job", script: str) -> bool:
    """Whether the agent may run this shell script without asking. `askBefore` is not considered."""
    return allows(job.commands, job.approved, readable_folders(job), script, reads_files=True)


def readable_folders(job: "Job") -> list[str]:
    """Return the folders in which a filter may read, starting with the working folder."""
    return [str(folder) for folder in (job.cwd, job.readable) if folder]


def allows(
    checks: Iterable[str],
    approved: Iterable[str],
    folders: list[str],
    script: str,
    *,
    reads_files: bool,
) -> bool:
    """Do the work of `is_allowed` for a caller that has no `Job`.

    A check or an approved script is allowed as it is written. Any other script must be a plain list
    or pipe of allowed commands and of filters such as `tail`, which may read only in `folders`.
    Without `reads_files` they may read only a pipe: the CLI has the user's own rules for files.
    """
    from untildone.system.secrets import redact
    from untildone.system.shell_syntax import is_plain, parse  # slow to load

    checks, approved = tuple(checks), tuple(approved)
    # The journal holds an approved command without the secrets in it.
    if script.strip() in map(str.strip, checks) or redact(script.strip()) in approved:
        return True
    allowed = list(allowed_commands(checks, approved))
    commands = parse(script).commands if is_plain(script) else []
    others = [each for each in commands if not any(_matches(each, rule) for rule in allowed)]
    if not reads_files and any(map(_may_read_a_file, others)):
        return False
    return bool(commands) and all(_only_reads(command, folders) for command in others)


def allowed_commands(checks: Iterable[str], approved: Iterable[str] = ()) -> list[AllowedCommand]:
    """Return a permission for each simple command in the checks, since CLIs test each part.

    An approved command is allowed with exactly its arguments, wherever its output goes. The parts
    of a longer approved script get no permission: `curl URL | sh` must not allow `sh`.
    """
    from untildone.system.shell_syntax import is_plain, parse  # slow to load

    allowed = [_for_check(command) for script in checks for command in parse(script).commands]
    for script in filter(is_plain, approved):
        commands = parse(script).commands
        if commands and all(each.words[0] in _PRINTERS + _READERS for each in commands[1:]):
            allowed.append(AllowedCommand(_typed(commands[0]), is_prefix=False))
    return list(dict.fromkeys(allowed))


def parts_of(approved: Iterable[str]) -> list[AllowedCommand]:
    """Return a permission for each part of the approved scripts, for a CLI with only such rules."""
    from untildone.system.shell_syntax import parse  # slow to load

    commands = (command for script in approved for command in parse(script).commands)
    return [AllowedCommand(_typed(command), is_prefix=False) for command in commands]


def _for_check(command: "SimpleCommand") -> AllowedCommand:
    length = _prefix_length(command.words)
    text = _typed(command, length)
    if length is None:
        return AllowedCommand(text, is_prefix=False)
    others = [" ".join(command.typed[:length]), *_spellings(command.words[:length])]
    if command.assignments:
        others += [" ".join([*command.assignments, other]) for other in others]
    return AllowedCommand(text, True, tuple(each for each in dict.fromkeys(others) if each != text))


def _typed(command: "SimpleCommand", length: int | None = None) -> str:
    return " ".join([*command.assignments, *command.typed[:length]])


def _prefix_length(words: list[str]) -> int | None:
    """Return after how many words any arguments may follow, or None to allow only this command.

    A bare `python`, or a program such as `rm`, could do anything with more arguments.
    """
    names = [os.path.basename(word) for word in words[:_LONGEST_RUNNER_WORDS]]
    if _LAUNCHER.fullmatch(names[0]):
        for length, name in enumerate(names, 1):
            if _TOOL.fullmatch(name) or _ACTION.fullmatch(name):
                return length
        has_operand = any(not word.startswith("-") for word in words[1:])
        return len(words) if has_operand else None
    if _TOOL.fullmatch(names[0]):
        return 1
    return len(words) if words[0].startswith("./") else None


def _spellings(words: list[str]) -> Iterator[str]:
    """Yield the usual ways to start the tool or the package script that the words end in."""
    if script := _PACKAGE_SCRIPT.fullmatch(" ".join(words)):
        manager, name = script.groups()
        yield f"{manager} run {name}"
        if manager != "npm" or name == "test":
            yield f"{manager} {name}"
    tool = os.path.basename(words[-1])
    starts = next((each for name, each in _SPELLINGS.items() if re.fullmatch(name, tool)), ())
    yield from (start + tool for start in starts)


def _matches(command: "SimpleCommand", allowed: AllowedCommand) -> bool:
    typed = _typed(command)
    if not allowed.is_prefix:
        return typed == allowed.text
    starts = tuple(f"{text} " for text in allowed.texts)
    return any(f"{each} ".startswith(starts) for each in (typed, typed.removeprefix("./")))


def _only_reads(command: "SimpleCommand", folders: list[str]) -> bool:
    """Whether the command changes nothing, and names no path outside the folders."""
    program, *arguments = command.words
    if command.assignments:
        return False
    if program == "cd":  # alone, or with an option, it goes elsewhere
        if len(arguments) != 1 or arguments[0].startswith("-"):
            return False
    elif program not in _READERS:
        return program in _PRINTERS
    return all(_is_inside(argument, folders) for argument in arguments)


def _may_read_a_file(command: "SimpleCommand") -> bool:
    program = command.words[0]
    if program not in _READERS or program in ("ls", "tr"):
        return False
    options = _GREP_OPTION if program == "grep" else _FILTER_OPTION
    typed = "".join(f" {word}" for word in command.typed[1:])
    pattern = r""" (?:'[^']*'|"[^"]*"|\w[\w.:-]*)""" if program == "grep" else ""
    return not re.fullmatch(f"(?:{options})*{pattern}(?:{options})*", typed)


def _is_inside(argument: str, folders: list[str]) -> bool:
    path = re.sub(r"^--[\w-]+=|^-\w+", "", argument)
    if re.search(r"^~|\{|(?:^|/)\.[.*?[]", path):  # the shell, or a `cd`, could take it elsewhere
        return False
    real = os.path.realpath(os.path.join(folders[0], path.replace("\0", "")))
    return any(f"{real}/".startswith(f"{os.path.realpath(folder)}/") for folder in folders)
