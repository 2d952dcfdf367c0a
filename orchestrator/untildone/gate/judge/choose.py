"""From a judge's spec to the process that answers for it."""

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


class Judge(Struct, frozen=True):
    name: str
    profile: Profile
    launch: Callable[[Job], Launch]
    has_tools: bool  # else it may ask for files
    is_local: bool = True  # a process that could change the tree
    model: str = ""


def default_spec(agent: Agent | None) -> str:
    if agent and agent.profile.isolates:
        return "same"
    raise Invalid("No judge is chosen, and this command cannot be its own.", CHOICES)


def choose(settings: Settings, cwd: Path) -> Judge | None:
    """Also finds what is missing, before anything is paid for."""
    if settings.judge == "none":
        return None
    if settings.judge_cmd:
        return _command(settings.judge_cmd, cwd)
    if settings.judge != "same":
        return _api(settings.judge)
    if not settings.agent or not (agent := identify(settings.agent)).profile.isolates:
        raise Invalid(
            "--judge same needs an agent CLI that untildone knows how to isolate.", CHOICES
        )
    return cli_judge(agent)


def cli_judge(agent: Agent) -> Judge:
    name = f"{agent.name}, read-only in a fresh context"
    reads = agent.profile.reads_tree and not agent.profile.obeys_tree
    return Judge(
        name,
        agent.profile,
        lambda job: agent.consult(replace(job, may_read=reads)),
        reads,
        model=agent.model,
    )


def _command(command: str, cwd: Path) -> Judge:
    if not _SHELL_SYNTAX.search(command):
        agent = identify(command)
        try:
            if "=" not in agent.launcher[0] and agent.launcher[0] not in (
                "exit",
                "exec",
                "cd",
                ":",
            ):
                agent.require_installed(cwd)
        except AgentMissing as missing:
            raise Invalid(f"The judge cannot start. {missing.cause}", missing.remedy) from None
        if agent.profile.isolates:
            return cli_judge(agent)
    return Judge(
        command, Profile("judge"), lambda _: Launch(["bash", "-c", command]), has_tools=False
    )


def provider_of(spec: str) -> Provider:
    name = spec.partition("/")[0]
    if (provider := PROVIDERS.get(name.lower())) is None:
        remedy = f"Use one of {', '.join(PROVIDERS)}. For another server, use openai/MODEL and set OPENAI_BASE_URL."
        raise Invalid(f"There is no judge provider {name!r}.", remedy)
    return provider


def lack_of(spec: str) -> Invalid | None:
    """What an API judge is missing here."""
    provider = provider_of(spec)
    if importlib.util.find_spec(provider.sdk) is None:
        remedy = "Install untildone with its `api` extra: ./install.sh does, and so does `pip install '.[api]'`."
        return Invalid(f"The judge {spec} needs the {provider.sdk} package.", remedy)
    if provider.needs_key() and not any(
        os.environ.get(variable) for variable in provider.key_variables
    ):
        remedy = f"Set {provider.key_variables[0]}, or choose another judge."
        return Invalid(f"The judge {spec} has no API key.", remedy)
    return None


def _api(spec: str) -> Judge:
    if lack := lack_of(spec):
        raise lack
    name, _, model = spec.partition("/")
    provider = provider_of(spec)
    # A process of its own keeps the SDK out of the supervisor's memory, and lets a timeout end it.
    argv = process.own_module("untildone.gate.judge.request", name.lower(), model)
    profile = Profile(spec, login_remedy=f"Check {provider.key_variables[0]}.")
    return Judge(
        spec,
        profile,
        lambda _: Launch(argv, on_event=read_event),
        False,
        is_local=False,
        model=model,
    )
