"""Which shell commands an agent must be allowed to run so that it can run the checks itself."""

import os
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

# The last word of a runner's name, as in `python -m pytest`, `cargo test` or `npm run test:unit`.
_RUNNER = re.compile(
    r"py\.?test|unittest|jest|vitest|mocha|rspec|phpunit|tox|nox|nextest|ctest|mypy|pyright|ruff"
    r"|eslint|tsc|--test|test(?::[\w:-]+)?"
)
_LAUNCHER = re.compile(
    r"python[\d.]*|node|deno|bun|bunx|npx|npm|pnpm|yarn|uv|uvx|poetry|pdm|pipenv|hatch|bundle|cargo"
    r"|go|make|just|mix|mvn|gradle|dotnet|swift|untildone"
)
_LONGEST_RUNNER_WORDS = 5


class AllowedCommand(NamedTuple):
    """A command that the agent may run."""

    text: str
    is_prefix: bool  # whether more arguments may follow


def allowed_commands(scripts: Iterable[str]) -> Iterator[AllowedCommand]:
    """Yield a permission for each simple command in the scripts, since CLIs check each part."""
    from untildone.system.shell_syntax import parse  # slow to load

    for script in scripts:
        for command in parse(script).commands:
            length = _prefix_length(command.words)
            text = " ".join([*command.assignments, *command.typed[:length]])
            yield AllowedCommand(text, is_prefix=length is not None)


def _prefix_length(words: list[str]) -> int | None:
    """Return after how many words any arguments may follow, or None to allow only this command.

    A bare `python`, or a program such as `rm`, could do anything with more arguments.
    """
    names = [os.path.basename(word) for word in words[:_LONGEST_RUNNER_WORDS]]
    if _LAUNCHER.fullmatch(names[0]):
        for length, name in enumerate(names, 1):
            if _RUNNER.fullmatch(name):
                return length
        has_operand = any(not word.startswith("-") for word in words[1:])
        return len(words) if has_operand else None
    if _RUNNER.fullmatch(names[0]) and names[0] != "test":
        return 1
    return len(words) if words[0].startswith("./") else None
