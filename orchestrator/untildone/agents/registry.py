"""Which adapter a command belongs to."""

import os
import re
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from untildone.agents.adapter import Adapter, Job, Launch, Profile
from untildone.agents.adapters.aider import Aider
from untildone.agents.adapters.claude import Claude
from untildone.agents.adapters.codex import Codex
from untildone.agents.adapters.gemini import Gemini
from untildone.agents.adapters.generic import Generic, on_terminal
from untildone.agents.adapters.opencode import OpenCode
from untildone.agents.adapters.pi import Pi
from untildone.errors import AgentMissing, Invalid
from untildone.system.paths import config_dir

ADAPTERS: tuple[Adapter, ...] = (Claude(), Pi(), Codex(), Gemini(), OpenCode(), Aider())

_LAUNCHERS = (
    "npx",
    "bunx",
    "pnpx",
    "npm",
    "pnpm",
    "yarn",
    "bun",
    "uvx",
    "uv",
    "pipx",
    "mise",
    "env",
    "nice",
)
_LAUNCHER_WORDS = re.compile(r"-.*|exec|dlx|run|x|tool|\w+=.*|\d+")


class Agent(Struct, frozen=True):
    """A command as the user typed it, and the adapter that understands it."""

    adapter: Adapter
    launcher: list[str]
    arguments: list[str]
    pty: bool = False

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
        return self._as_asked(self.adapter.work(self.launcher, self.arguments, job))

    def consult(self, job: Job) -> Launch:
        return self._as_asked(self.adapter.consult(self.launcher, self.arguments, job))

    def _as_asked(self, launch: Launch) -> Launch:
        if self.pty and self.adapter in ADAPTERS:  # on a terminal, these would wait for a person
            return replace(
                launch,
                warnings=(*launch.warnings, f"--pty has no effect: {self.name} runs headless"),
            )
        return on_terminal(launch) if self.pty else launch

    def require_installed(self, cwd: Path) -> None:
        program = self.launcher[0]
        if not shutil.which(str(cwd / program) if "/" in program else program):
            exists = "/" in program and (cwd / program).is_file()
            raise AgentMissing(
                f"The command {program} {'is not executable' if exists else 'was not found'}.",
                f"Run `chmod +x {program}`."
                if exists
                else "Install it, or give its full path: cron has a short PATH.",
            )


def adapters() -> tuple[Adapter, ...]:
    """The user's own descriptions come first, so that one can stand in for ours."""
    if not (file := config_dir() / "agents.yaml").exists():
        return ADAPTERS
    from untildone.agents.descriptions import read_descriptions

    return (*read_descriptions(file), *ADAPTERS)


def identify(command: Sequence[str] | str, pty: bool = False) -> Agent:
    argv = _split(command) if isinstance(command, str) else list(command)
    if not argv or not argv[0]:
        raise Invalid(
            "No agent command was given.",
            "Put it after `--`, as in: untildone wrap --verify make -- claude",
        )
    known = adapters()
    for index, word in enumerate(argv):
        names = {re.sub(r"(?<=.)@[^/]*$", "", word), os.path.basename(word)}
        if adapter := next(
            (each for each in known if names.intersection(each.profile.programs)), None
        ):
            return Agent(adapter, argv[: index + 1], argv[index + 1 :], pty)
        if os.path.basename(word) not in _LAUNCHERS and not (
            index and _LAUNCHER_WORDS.fullmatch(word)
        ):
            break
    return Agent(Generic(), argv[:1], argv[1:], pty)


def _split(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError as error:
        raise Invalid(
            f"Cannot read the command {command!r}: {error}.", "Check its quotes."
        ) from None
