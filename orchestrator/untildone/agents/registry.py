"""Finding the adapter for a command."""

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

# Programs that start another one, and the words that may come between the two.
_LAUNCHER = re.compile(r"npx|bunx|pnpx|npm|pnpm|yarn|bun|uvx|uv|pipx|mise|env|nice")
_LAUNCHER_ARGUMENT = re.compile(r"-.*|exec|dlx|run|x|tool|\w+=.*|\d+")
_VERSION_SUFFIX = re.compile(r"(?<=.)@[^/]*$")


class Agent(Struct, frozen=True):
    """A command as the user typed it, with its adapter."""

    adapter: Adapter
    launcher: list[str]  # up to and including the CLI's name
    arguments: list[str]
    pty: bool = False

    @property
    def profile(self) -> Profile:
        return self.adapter.profile

    @property
    def is_known(self) -> bool:
        """Whether the CLI has an adapter of its own."""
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
        """Return how to start it for a turn."""
        return self._apply_pty(self.adapter.work(self.launcher, self.arguments, job))

    def consult(self, job: Job) -> Launch:
        """Return how to start it read-only, for example as a judge."""
        return self._apply_pty(self.adapter.consult(self.launcher, self.arguments, job))

    def _apply_pty(self, launch: Launch) -> Launch:
        if not self.pty:
            return launch
        if self.adapter in ADAPTERS:  # on a terminal, these would wait for a person
            warning = f"--pty has no effect: {self.name} runs headless"
            return replace(launch, warnings=(*launch.warnings, warning))
        return on_terminal(launch)

    def require_installed(self, cwd: Path) -> None:
        """Raise `AgentMissing` unless the program can be run from `cwd`."""
        program = self.launcher[0]
        is_path = "/" in program
        if shutil.which(str(cwd / program) if is_path else program):
            return
        if is_path and (cwd / program).is_file():
            remedy = f"Run `chmod +x {program}`."
            raise AgentMissing(f"The command {program} is not executable.", remedy)
        remedy = "Install it, or give its full path: cron has a short PATH."
        raise AgentMissing(f"The command {program} was not found.", remedy)


def adapters() -> tuple[Adapter, ...]:
    """Return every adapter. Those in agents.yaml come first, so they can replace built-in ones."""
    file = config_dir() / "agents.yaml"
    if not file.exists():
        return ADAPTERS
    from untildone.agents.descriptions import read_descriptions

    return (*read_descriptions(file), *ADAPTERS)


def identify(command: Sequence[str] | str, pty: bool = False) -> Agent:
    """Return the command with its adapter, looking past launchers such as `npx` and `env`."""
    argv = _split(command) if isinstance(command, str) else list(command)
    if not argv or not argv[0]:
        raise Invalid(
            "No agent command was given.",
            "Put it after `--`, as in: untildone wrap --verify make -- claude",
        )
    known = adapters()
    for index, word in enumerate(argv):
        program = os.path.basename(word)
        names = {program, _VERSION_SUFFIX.sub("", word)}
        for adapter in known:
            if names.intersection(adapter.profile.programs):
                return Agent(adapter, argv[: index + 1], argv[index + 1 :], pty)
        is_launcher_argument = index > 0 and _LAUNCHER_ARGUMENT.fullmatch(word)
        if not (_LAUNCHER.fullmatch(program) or is_launcher_argument):
            break
    return Agent(Generic(), argv[:1], argv[1:], pty)


def _split(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError as error:
        cause = f"Cannot read the command {command!r}: {error}."
        raise Invalid(cause, "Check its quotes.") from None
