"""The lines shown before anything is spent: what runs, what is guarded, and what is not."""

import os
import shlex
from collections.abc import Iterator

from msgspec.structs import replace

from untildone.agents.adapter import Job, Profile
from untildone.agents.registry import Agent
from untildone.core.events import Notice
from untildone.core.phrases import count, format_duration, listed, money
from untildone.core.state import State
from untildone.gate import guard
from untildone.gate.judge.choose import Judge, choose
from untildone.gate.judge.trials import UNCONFINED
from untildone.gate.strict import languages
from untildone.loop import boundaries, copy_preflight, file_notes, project_commands
from untildone.loop.session import Session
from untildone.loop.turn import agents_of, job_for
from untildone.system import git
from untildone.system.text import one_line
from untildone.workspace import repository

_OUR_FLAGS = (
    "--max-iterations",
    "--max-time",
    "--max-cost",
    "--verify",
    "--judge",
    "--goal",
    "--contract",
)


def banner(session: Session) -> Iterator[Notice]:
    """Yield the banner's lines, for a real start and for --dry-run."""
    state = session.state
    agents, job = agents_of(state.settings), job_for(session, state)
    yield from map(Notice, _goal(state))
    yield from file_notes.describe(
        state.contract, session.workspace.project.root / state.start.subdir
    )
    yield from _agents(agents, job, state)
    yield from _judge(session, agents, job)
    if not session.workspace.is_copy:  # else they were named before the copy's set-up ran
        yield from map(Notice, project_commands.describe(state, session.workspace.project.root))
    if state.settings.isolate:
        from untildone.loop.isolation_notices import notices

        yield from notices(session, agents, job)
    elif state.start.settings.isolate:
        yield _warning(
            "this run began with --isolate and now continues without it: the agent, and the code "
            "that it has written, run unconfined"
        )
    elif state.settings.allow_host or state.settings.allow_write or state.settings.allow_env:
        yield _warning("nothing is confined: --isolate is not given, only what it may allow")
    if state.settings.sandbox and not state.settings.isolate:
        yield Notice("sandbox: locked files and the state folder are read-only to the agent")
    yield from map(Notice, guard.describe(session.context()))
    yield from strict_notices(session)
    yield from map(_warning, copy_preflight.warnings(session.workspace, state))
    yield Notice(f"budget: {_caps(state)}")
    yield from map(_warning, _storage_warnings(session))
    yield from map(_warning, _repository_warnings(session))


def strict_notices(session: Session) -> Iterator[Notice]:
    """Say what --strict asks for, and what it cannot look at in this run."""
    contract = session.state.contract
    if not contract.strict:
        return
    yield Notice("strict: the work must be real, and tests must notice if it breaks")
    yield from map(_warning, languages.warnings(session.context()))
    if not contract.has_command_for_mutants:
        yield _warning("--strict tries no mutants here: give it the whole suite with --verify")


def _warning(text: str) -> Notice:
    return Notice(text, "warning")


def _goal(state: State) -> Iterator[str]:
    contract = state.contract
    yield f"goal: {one_line(contract.goal)}"
    if contract.verify_command:
        yield f"verify: {one_line(contract.verify_command)}"
    if contract.known_failures:
        globs = one_line(listed(contract.known_failures))
        yield f"known failures, excused if they fail at the start: {globs}"
    for service in contract.services:
        ready = f"; ready when: {one_line(service.ready)}" if service.ready else ""
        yield f"service: {one_line(service.run)}{ready}"
    if measure := contract.measure or contract.measure_time:
        yield f"measure: {one_line(measure)}"


def _agents(agents: list[Agent], job: Job, state: State) -> Iterator[Notice]:
    for index, agent in enumerate(agents):
        launch = agent.work(job)
        other = "fallback" if index <= len(state.settings.fallback) else "rival"
        role = other if index else "agent"
        added = f"; added {shlex.join(launch.granted)}" if launch.granted else ""
        yield Notice(f"{role}: {agent.name}{added}")
        yield from map(_warning, (*launch.warnings, *_caveats(agent, state)))
        yield from map(Notice, boundaries.describe(job.ask_before, launch, job.cwd))


def _judge(session: Session, agents: list[Agent], job: Job) -> Iterator[Notice]:
    judge = choose(session.state.settings, job.cwd)
    if judge is None:
        yield Notice("judge: none, so the checks alone decide")
        if session.state.settings.judge_runs:
            yield _warning("--judge-runs has no effect without a judge")
        return
    yield Notice(f"judge: {_about(judge, agents[0], session.state)}")
    if session.state.settings.isolate:
        yield Notice("judge's commands: confined, in a disposable copy of the tree")
    elif session.state.settings.judge_may_run:
        yield _warning(f"{UNCONFINED}. --isolate confines them")
    launch = judge.launch(replace(job, readable=session.workspace.root))
    yield from map(_warning, launch.warnings)
    if all(agent.profile != judge.profile for agent in agents):
        yield from map(_warning, _billed_keys(judge.profile))


def _storage_warnings(session: Session) -> Iterator[str]:
    if session.folder.path.is_relative_to(session.workspace.project.root):
        yield "the state folder is inside the tree, where `git clean -fdx` would delete the run"
    if skipped := sorted(session.workspace.checkpoints.skipped):
        why = "too large, unreadable, or a repository with no commit"
        yield f"not in checkpoints ({why}): {', '.join(skipped[:5])}"


def _repository_warnings(session: Session) -> Iterator[str]:
    """Warn of a repository that git cannot read, or in which it cannot commit now."""
    state, root = session.state, session.workspace.project.root
    will_commit = state.settings.commit or state.settings.branch
    if state.settings.starts_from or (state.lifecycle.head and not will_commit):
        return
    try:
        in_repository = git.has_repository(root)
        unfinished = (
            repository.unfinished_operation(root) if in_repository and will_commit else None
        )
    except git.GitError as error:
        yield f"git cannot read this repository, so the run treats it as a plain folder: {error}"
        return
    if unfinished:
        # Not a refusal, because finishing the operation may be the agent's job.
        yield f"{unfinished.cause}: nothing can be committed until that is dealt with"


def _caveats(agent: Agent, state: State) -> Iterator[str]:
    """Yield the options that do not work with this agent as the user may expect."""
    settings, profile = state.settings, agent.profile
    for flag in _OUR_FLAGS:
        if any(word.partition("=")[0] == flag for word in agent.arguments):
            misplaced = f"{flag} stands after `--`, so it reaches the agent and not untildone"
            yield f"{misplaced}. In force: {_caps(state)}"
    if settings.max_cost and not profile.reports_cost:
        yield f"--max-cost cannot be enforced: {agent.name} reports no cost"
    if settings.max_tokens and not profile.reports_tokens:
        yield f"--max-tokens cannot be enforced: {agent.name} reports no tokens"
    if settings.session == "resume" and not profile.resumes:
        yield f"--session resume has no effect: {agent.name} has no conversation id"
    yield from _billed_keys(profile)


def _billed_keys(profile: Profile) -> Iterator[str]:
    for variable in filter(os.environ.get, profile.key_variables):
        yield f"{variable} is set, so {profile.name} bills that key and not a subscription login"


def _about(judge: Judge, agent: Agent, state: State) -> str:
    notes = [one_line(judge.name)]
    same_name = judge.model.rpartition("/")[2] == agent.model.rpartition("/")[2]
    if same_name and (judge.model or judge.profile == agent.profile):
        notes.append("this is the same model that does the work")
    if state.settings.max_cost and not judge.profile.reports_cost:
        if judge.is_local:
            notes.append("it reports no cost, so --max-cost leaves it out")
        else:
            notes.append("--max-cost counts it only if its model has a list price")
    return "; ".join(notes)


def _caps(state: State) -> str:
    caps = state.caps
    parts = [count(caps.turns, "turn"), format_duration(caps.seconds)]
    parts += [f"{money(caps.cost)} (estimated)"] if caps.cost else []
    parts += [f"{caps.tokens:,} tokens"] if caps.tokens else []
    return ", ".join(parts)
