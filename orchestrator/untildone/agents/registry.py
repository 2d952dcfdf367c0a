"""Finding the adapter for a command."""

import os
import re
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from untildone.agents.acp.adapter import Acp, require_sdk, starts_server, unknown_server
from untildone.agents.acp.clis import Copilot, Qwen, over_acp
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

ADAPTERS: tuple[Adapter, ...] = (
    Claude(),
    Pi(),
    Codex(),
    Gemini(),
    OpenCode(),
    Aider(),
    Copilot(),
    Qwen(),
)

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
    warnings: tuple[str, ...] = ()

    @property
    def profile(self) -> Profile:
        return self.adapter.profile

    @property
    def is_known(self) -> bool:
        """Whether the CLI has an adapter of its own."""
        return not isinstance(self.adapter, Generic)

    @property
    def can_judge(self) -> bool:
        """Whether `consult` restricts it. An unknown ACP server is only refused what it asks."""
        return self.profile.isolates or isinstance(self.adapter, Acp)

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
        launch = self._apply_pty(self.adapter.work(self.launcher, self.arguments, job))
        return replace(launch, warnings=(*launch.warnings, *self.warnings))

    def consult(self, job: Job) -> Launch:
        """Return how to start it read-only, for example as a judge."""
        return self._apply_pty(self.adapter.consult(self.launcher, self.arguments, job))

    def _apply_pty(self, launch: Launch) -> Launch:
        if not self.pty:
            return launch
        # On a terminal, these would wait for a person.
        if self.adapter in ADAPTERS or isinstance(self.adapter, Acp):
            warning = f"--pty has no effect: {self.name} runs headless"
            return replace(launch, warnings=(*launch.warnings, warning))
        return on_terminal(launch)

    def require_installed(self, cwd: Path) -> None:
        """Raise `AgentMissing` unless the program can be run from `cwd`."""
        if isinstance(self.adapter, Acp):
            require_sdk(self.name)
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


def identify(command: Sequence[str] | str, pty: bool = False, acp: bool = False) -> Agent:
    """Return the command with its adapter, looking past launchers such as `npx` and `env`."""
    argv = _split(command) if isinstance(command, str) else list(command)
    if not argv or not argv[0]:
        raise Invalid(
            "No agent command was given.",
            "Put it after `--`, as in: untildone wrap --verify make -- claude",
        )
    adapter, length = _find(argv)
    agent = Agent(adapter, argv[:length], argv[length:], pty)
    if acp or starts_server(argv[length - 1], agent.arguments):
        return _over_acp(agent, is_explicit=acp)
    return agent if agent.is_known else Agent(adapter, argv[:1], argv[1:], pty)


def _find(argv: list[str]) -> tuple[Adapter, int]:
    """Return the adapter, and the number of words up to and including the program's name."""
    known = adapters()
    for index, word in enumerate(argv):
        program = os.path.basename(word)
        names = {program, _VERSION_SUFFIX.sub("", word)}
        for adapter in known:
            if names.intersection(adapter.profile.programs):
                return adapter, index + 1
        is_launcher_argument = index > 0 and _LAUNCHER_ARGUMENT.fullmatch(word)
        if not (_LAUNCHER.fullmatch(program) or is_launcher_argument):
            break
    return Generic(), index + 1


def _over_acp(agent: Agent, is_explicit: bool) -> Agent:
    if agent.adapter not in ADAPTERS:
        return replace(agent, adapter=unknown_server(_VERSION_SUFFIX.sub("", agent.launcher[-1])))
    if adapter := over_acp(agent.adapter):
        return replace(agent, adapter=adapter)
    warning = f"--acp has no effect: {agent.name} has no ACP server of its own"
    return replace(agent, warnings=(warning,) if is_explicit else ())


def _split(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError as error:
        cause = f"Cannot read the command {command!r}: {error}."
        raise Invalid(cause, "Check its quotes.") from None
