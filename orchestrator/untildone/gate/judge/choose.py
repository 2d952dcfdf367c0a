"""Turn the user's choice of judge into a process that can be started."""

import importlib.util
import os
import re
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from untildone.agents.adapter import Job, Launch, Profile
from untildone.agents.registry import Agent, identify
from untildone.contract.model import Settings
from untildone.errors import AgentMissing, Invalid
from untildone.gate.judge.providers import PROVIDERS, Provider, read_event
from untildone.system import process

CHOICES = (
    "Choose --judge PROVIDER/MODEL, --judge-cmd CMD, or --judge none to rely on the checks alone."
)
_SHELL_SYNTAX = re.compile(r"[|&;<>`$\n]")
_SHELL_BUILTINS = ("exit", "exec", "cd", ":")


class Judge(Struct, frozen=True):
    """A chosen judge, and how to start it."""

    name: str
    profile: Profile
    launch: Callable[[Job], Launch]
    has_tools: bool  # otherwise it may ask for files
    is_local: bool = True  # a process that could change the tree
    model: str = ""


def default_spec(agent: Agent | None) -> str:
    """Return the `--judge` value to use when none is given or saved."""
    if agent and agent.profile.isolates:
        return "same"
    raise Invalid("No judge is chosen, and this command cannot be its own.", CHOICES)


def choose(settings: Settings, cwd: Path) -> Judge | None:
    """Return the judge, if there is one. Raise `Invalid` if it lacks a program, package or key."""
    if settings.judge == "none":
        return None
    if settings.judge_cmd:
        return _command_judge(settings.judge_cmd, cwd)
    if settings.judge != "same":
        return _api_judge(settings.judge)
    agent = identify(settings.agent, acp=settings.acp) if settings.agent else None
    if agent is None or not agent.can_judge:
        cause = "--judge same needs an agent CLI that untildone knows how to isolate."
        raise Invalid(cause, CHOICES)
    return cli_judge(agent)


def cli_judge(agent: Agent) -> Judge:
    """Return a known CLI as a judge, with tools only if the tree cannot instruct it."""
    has_tools = agent.profile.reads_tree and not agent.profile.obeys_tree
    limit = "read-only" if agent.profile.isolates else "with its requests refused"
    return Judge(
        name=f"{agent.name}, {limit} in a fresh context",
        profile=agent.profile,
        launch=lambda job: _anchored(agent, job.cwd).consult(replace(job, may_read=has_tools)),
        has_tools=has_tools,
        model=agent.model,
    )


def _anchored(agent: Agent, cwd: Path) -> Agent:
    """Return the command with its path made absolute: some judges start in another folder."""
    program, *rest = agent.launcher
    return replace(agent, launcher=[str(cwd / program), *rest]) if "/" in program else agent


def provider_of(spec: str) -> Provider:
    """Return the provider that `PROVIDER/MODEL` names."""
    name = spec.partition("/")[0]
    if name.lower() not in PROVIDERS:
        remedy = (
            f"Use one of {', '.join(PROVIDERS)}. "
            "For another server, use openai/MODEL and set OPENAI_BASE_URL."
        )
        raise Invalid(f"There is no judge provider {name!r}.", remedy)
    return PROVIDERS[name.lower()]


def missing_requirement(spec: str) -> Invalid | None:
    """Return the error for the package or key that an API judge is missing, if any."""
    provider = provider_of(spec)
    if importlib.util.find_spec(provider.sdk) is None:
        remedy = (
            "Install untildone with its `api` extra: ./install.sh does, "
            "and so does `pip install '.[api]'`."
        )
        return Invalid(f"The judge {spec} needs the {provider.sdk} package.", remedy)
    if provider.needs_key() and not any(map(os.environ.get, provider.key_variables)):
        remedy = f"Set {provider.key_variables[0]}, or choose another judge."
        return Invalid(f"The judge {spec} has no API key.", remedy)
    return None


def _command_judge(command: str, cwd: Path) -> Judge:
    if not _SHELL_SYNTAX.search(command):
        agent = identify(command)
        _require_installed(agent, cwd)
        if agent.can_judge:
            return cli_judge(agent)
    launch = Launch(["bash", "-c", command])
    return Judge(command, Profile("judge"), lambda _: launch, has_tools=False)


def _require_installed(agent: Agent, cwd: Path) -> None:
    program = agent.launcher[0]
    if "=" in program or program in _SHELL_BUILTINS:
        return
    try:
        agent.require_installed(cwd)
    except AgentMissing as missing:
        raise Invalid(f"The judge cannot start. {missing.cause}", missing.remedy) from None


def _api_judge(spec: str) -> Judge:
    if error := missing_requirement(spec):
        raise error
    name, _, model = spec.partition("/")
    # A separate process keeps the SDK out of the supervisor's memory, and a timeout can end it.
    argv = process.own_module("untildone.gate.judge.request", name.lower(), model)
    remedy = f"Check {provider_of(spec).key_variables[0]}."
    return Judge(
        name=spec,
        profile=Profile(spec, takes_images=True, login_remedy=remedy),
        launch=lambda job: Launch([*argv, *map(str, job.images)], on_event=read_event),
        has_tools=False,
        is_local=False,
        model=model,
    )
