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
_LONGEST_RUNNER = 5  # words


def least_permissions(job: Job) -> tuple[str, ...]:
    rules = dict.fromkeys(f"Bash({rule})" for command in job.commands for rule in _command_rules(command))
    return ("--permission-mode", "acceptEdits", "--allowedTools", *rules, *read_rules(job))


def read_rules(job: Job) -> list[str]:
    return [f"Read(/{_escaped(str(job.readable))}/**)"] if job.readable else []


def _command_rules(script: str) -> Iterator[str]:
    """Claude wants a rule for each part of a compound command."""
    from untildone.system.shell_syntax import parse  # slow to load, and only Claude needs it

    for command in parse(script).commands:
        names = (os.path.basename(word) for word in command.words[:_LONGEST_RUNNER])
        ends = (n for n, name in enumerate(names, 1) if _RUNNER.fullmatch(name) and (n > 1 or name != "test"))
        length = None if command.words[0] == "test" else next(ends, None)
        prefix = _escaped(" ".join([*command.assignments, *command.typed[:length]]))
        # A `*` in a rule is a wildcard, and cannot be combined with the `:*` that allows more arguments.
        yield prefix if "*" in prefix else f"{prefix}:*"
    if re.search(r"[$`<>(\[]", script):  # Claude does not take these apart, but it accepts an exact match
        yield _escaped(script.strip())


def _escaped(text: str) -> str:
    return re.sub(r"[\\()]", r"\\\g<0>", text)
