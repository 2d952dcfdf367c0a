"""Turns a command into a contract and settings, and refuses what is wrong before any spend."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from untildone.agents.prices import own_prices
from untildone.agents.registry import identify
from untildone.contract.kinds import KINDS
from untildone.contract.load import load, nothing_to_check
from untildone.contract.model import Contract, Settings
from untildone.core.policy import policy_class
from untildone.errors import Invalid
from untildone.gate.judge.choose import choose, default_spec
from untildone.loop.turn import agents_of
from untildone.modes.mode import has_gate, mode_of
from untildone.system import sandbox
from untildone.workspace.isolation.access import INSIDE

DEFAULT_TURNS = 20
TURNS_PER_TASK = 3
MOST_TURNS = 20_000


class Request(Struct, frozen=True):
    """A `wrap` command as the user gave it."""

    agent: Sequence[str]
    cwd: Path
    contract_file: str | None = None
    options: Mapping[str, object] = {}  # raw values by contract key
    fresh: bool = False

    @property
    def names_a_forge(self) -> bool:
        """Whether the options alone show that the forge's token is in use."""
        return "issue" in self.options or self.options.get("pr") is True


def request_from(
    agent: Sequence[str], cwd: Path, options: Mapping[str, Any], fresh: bool = False
) -> Request:
    """Return the request for these options: contract keys, and `contract` for the file."""
    keys = dict(options)
    contract_file = keys.pop("contract", None)
    return Request(agent, cwd, contract_file, keys, fresh)


def read(request: Request) -> tuple[Contract, Settings]:
    """Return what the request's options, files and defaults say."""
    prompt = identify(request.agent).prompt
    return load(request.cwd, request.contract_file, request.options, prompt)


def resolve(request: Request) -> tuple[Contract, Settings]:
    """Return the contract and settings that a request means. Raises a `Refusal`."""
    return complete(request, *read(request))


def complete(request: Request, contract: Contract, settings: Settings) -> tuple[Contract, Settings]:
    """Fill in and check what was read for a request."""
    agent = identify(request.agent)
    mode = mode_of(contract)
    contract = mode.prepare(contract, request.cwd)
    default_turns = min(MOST_TURNS, max(DEFAULT_TURNS, TURNS_PER_TASK * mode.size(contract)))
    settings = replace(
        settings,
        agent=tuple(request.agent),
        judge=settings.judge or default_spec(agent),
        max_turns=settings.max_turns or default_turns,
    )
    return contract, checked(contract, settings, request.cwd)


def checked(contract: Contract, settings: Settings, cwd: Path) -> Settings:
    """Return the settings with what they imply, or refuse what could not be run."""
    if settings.commit_each and not (settings.commit or settings.branch or settings.pr):
        raise Invalid(
            "--commit-each needs a place for its commits.", "Add --commit or --branch NAME."
        )
    settings = _with_parallel_options(contract, settings)
    _require_paths_for_copies(settings, cwd)
    require_ready(contract, settings, cwd)
    return settings


def _with_parallel_options(contract: Contract, settings: Settings) -> Settings:
    """Check the options for workers and copies. --rival implies a race, and --branch a copy."""
    race = 1 + len(settings.rivals) if settings.race == 1 else settings.race
    if race <= len(settings.rivals):
        raise Invalid(
            f"A race of {race} has no room for every rival.", "Raise --race, or name fewer rivals."
        )
    if settings.jobs > 1 and race > 1:
        raise Invalid("--jobs and --race do not go together.", "Keep one of them.")
    if settings.jobs > 1 and not KINDS[contract.kind].has_tasks:
        raise Invalid(
            "--jobs needs tasks to run side by side.",
            "Give --plan FILE or --checklist FILE, or use --race.",
        )
    if race > 1 and not KINDS[contract.kind].can_race:
        raise Invalid(f"There is nothing to race for in {contract.kind} mode.", "Leave --race out.")
    for path in settings.share + settings.copy:
        if path.startswith(("/", "~")) or not path.strip("./"):
            raise Invalid(
                f"Cannot share or copy {path}.",
                "Give a path inside the tree, from the working folder.",
            )
    return replace(settings, race=race, worktree=settings.worktree or bool(settings.branch))


def _require_paths_for_copies(settings: Settings, cwd: Path) -> None:
    """Refuse a plain path that does not exist. A glob may match nothing."""
    if settings.uses_copies:
        for path in settings.share + settings.copy:
            if not (set("*?[") & set(path) or os.path.lexists(cwd / path)):
                raise Invalid(
                    f"There is no {path} to share or copy.", "Correct the path, or leave it out."
                )


def require_ready(contract: Contract, settings: Settings, cwd: Path) -> None:
    """Refuse a run that could not be proved, or whose programs are not installed."""
    if not policy_class(contract.kind).has_own_evidence:
        require_gate(contract, settings)
    require_judge_for_prose(contract, settings)
    mode_of(contract).require(contract, settings)
    for agent in agents_of(settings):
        agent.require_installed(cwd)
    own_prices()
    choose(settings, cwd)
    if settings.sandbox and not settings.isolate:
        sandbox.require()
    require_isolation(settings)


def require_isolation(settings: Settings) -> None:
    """Refuse --isolate where a sandbox does not start."""
    if settings.isolate and INSIDE not in os.environ:
        from untildone.workspace.isolation.sandbox import try_one

        try_one()


def require_gate(contract: Contract, settings: Settings) -> None:
    """Refuse a contract that has no check, unless it has a goal and a judge to decide it."""
    if not (has_gate(contract) or (contract.goes_beyond_checks and settings.has_judge)):
        raise nothing_to_check()


def require_judge_for_prose(contract: Contract, settings: Settings) -> None:
    """Refuse criteria that have no check, if there is no judge."""
    if contract.prose and not settings.has_judge:
        ids = ", ".join(criterion.id for criterion in contract.prose)
        raise Invalid(
            f"Only a judge can decide {ids}, and there is none.",
            "Give each a check, or choose a judge.",
        )
