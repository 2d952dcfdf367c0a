"""Which adapter a command belongs to."""

import os
import re
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from untildone.agents.adapter import Adapter, Job, Launch, Profile
from untildone.agents.claude import Claude
from untildone.agents.codex import Codex
from untildone.agents.generic import Generic
from untildone.agents.pi import Pi
from untildone.errors import AgentMissing, Invalid

ADAPTERS: tuple[Adapter, ...] = (Claude(), Pi(), Codex())

_LAUNCHERS = ("npx", "bunx", "pnpx", "npm", "pnpm", "yarn", "bun", "uvx", "uv", "pipx", "mise", "env", "nice")
_LAUNCHER_WORDS = re.compile(r"-.*|exec|dlx|run|x|tool|\w+=.*|\d+")


@dataclass(frozen=True)
class Agent:
    """A command as the user typed it, and the adapter that understands it."""

    adapter: Adapter
    launcher: list[str]
    arguments: list[str]

    @property
    def profile(self) -> Profile:
        return self.adapter.profile

    @property
    def is_known(self) -> bool:
        return not isinstance(self.adapter, Generic)

    @property
    def name(self) -> str:
        return self.profile.name if self.is_known else os.path.basename(self.launcher[0])

    @property
    def prompt(self) -> str:
        return self.adapter.prompt_in(self.arguments)

    @property
    def model(self) -> str:
        return self.adapter.model_in(self.arguments)

    def work(self, job: Job) -> Launch:
        return self.adapter.work(self.launcher, self.arguments, job)

    def consult(self, job: Job) -> Launch:
        return self.adapter.consult(self.launcher, self.arguments, job)

    def require_installed(self, cwd: Path) -> None:
        program = self.launcher[0]
        if not shutil.which(str(cwd / program) if "/" in program else program):
            exists = "/" in program and (cwd / program).is_file()
            raise AgentMissing(
                f"The command {program} {'is not executable' if exists else 'was not found'}.",
                f"Run `chmod +x {program}`." if exists else "Install it, or give its full path: cron has a short PATH.",
            )


def identify(command: Sequence[str] | str) -> Agent:
    argv = _split(command) if isinstance(command, str) else list(command)
    if not argv or not argv[0]:
        raise Invalid("No agent command was given.", "Put it after `--`, as in: untildone wrap --verify make -- claude")
    for index, word in enumerate(argv):
        names = {re.sub(r"(?<=.)@[^/]*$", "", word), os.path.basename(word)}
        if adapter := next((each for each in ADAPTERS if names.intersection(each.profile.programs)), None):
            return Agent(adapter, argv[: index + 1], argv[index + 1 :])
        if os.path.basename(word) not in _LAUNCHERS and not (index and _LAUNCHER_WORDS.fullmatch(word)):
            break
    return Agent(Generic(), argv[:1], argv[1:])


def _split(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError as error:
        raise Invalid(f"Cannot read the command {command!r}: {error}.", "Check its quotes.") from None
