"""The least that lets Claude Code edit the tree, run the checks and read their logs."""

import os
import re
from collections.abc import Iterator

from untildone.agents.adapter import Job

# The word that ends a runner's name, as in `python -m pytest`, `cargo test` or `npm run test:unit`.
_RUNNER = re.compile(
    r"py\.?test|unittest|jest|vitest|mocha|rspec|phpunit|tox|nox|nextest|ctest|mypy|pyright|ruff|eslint|tsc"
    r"|--test|test(?::[\w:-]+)?"
)
_LAUNCHER = re.compile(
    r"python[\d.]*|node|deno|bun|bunx|npx|npm|pnpm|yarn|uv|uvx|poetry|pdm|pipenv|hatch|bundle|cargo|go|make|just|mix"
    r"|mvn|gradle|dotnet|swift|untildone"
)
_LONGEST_RUNNER = 5  # words


def least_permissions(job: Job) -> tuple[str, ...]:
    rules = dict.fromkeys(
        f"Bash({rule})" for command in job.commands for rule in _command_rules(command)
    )
    return ("--permission-mode", "acceptEdits", "--allowedTools", *rules, *read_rules(job))


def read_rules(job: Job) -> list[str]:
    return [f"Read(/{_escaped(str(job.readable))}/**)"] if job.readable else []


def _command_rules(script: str) -> Iterator[str]:
    """Claude wants a rule for each part of a compound command."""
    from untildone.system.shell_syntax import parse  # slow to load, and only Claude needs it

    for command in parse(script).commands:
        length = open_after(command.words)
        rule = _escaped(" ".join([*command.assignments, *command.typed[:length]]))
        # A `*` in a rule is a wildcard, and cannot be combined with the `:*` that allows more arguments.
        yield f"{rule}:*" if length and "*" not in rule else rule


def open_after(words: list[str]) -> int | None:
    """After how many words any arguments may follow. Never after a bare `python`, nor for `rm` and the like."""
    names = [os.path.basename(word) for word in words[:_LONGEST_RUNNER]]
    if _LAUNCHER.fullmatch(names[0]):
        runner = next(
            (count for count, name in enumerate(names, 1) if _RUNNER.fullmatch(name)), None
        )
        return runner or (
            len(words) if any(not word.startswith("-") for word in words[1:]) else None
        )
    if _RUNNER.fullmatch(names[0]) and names[0] != "test":
        return 1
    return len(words) if words[0].startswith("./") else None


def _escaped(text: str) -> str:
    return re.sub(r"[\\()]", r"\\\g<0>", text)
