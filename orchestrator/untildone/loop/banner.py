"""What the user is told before anything is spent: what runs, what was added, and what cannot be promised."""

import os
import shlex
from collections.abc import Iterator

from msgspec.structs import replace

from untildone.agents.adapter import Profile
from untildone.agents.registry import Agent
from untildone.core.events import Notice
from untildone.core.phrases import count, format_duration, money
from untildone.core.state import State
from untildone.gate import guard
from untildone.gate.judge.choose import Judge, choose
from untildone.loop import boundaries, copy_preflight
from untildone.loop.session import Session
from untildone.loop.turn import agents_of, job_for
from untildone.system.text import one_line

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
    state, agents = session.state, agents_of(session.state.settings)
    yield Notice(f"goal: {one_line(state.contract.goal)}")
    if state.contract.verify_command:
        yield Notice(f"proof: {one_line(state.contract.verify_command)}")
    if measure := state.contract.measure or state.contract.measure_time:
        yield Notice(f"measure: {one_line(measure)}")
    job = job_for(session, state)
    for index, agent in enumerate(agents):
        launch = agent.work(job)
        added = f"; added {shlex.join(launch.granted)}" if launch.granted else ""
        yield Notice(f"{'fallback' if index else 'agent'}: {agent.name}{added}")
        yield from (Notice(text, "warning") for text in (*launch.warnings, *_caveats(agent, state)))
        yield from map(Notice, boundaries.describe(job.ask_before, launch, job.cwd))
    judge = choose(state.settings, job.cwd)
    yield Notice(
        f"judge: {_about(judge, agents[0], state) if judge else 'none, so the checks alone decide'}"
    )
    if judge:
        consulted = judge.launch(replace(job, readable=session.workspace.root))
        yield from (Notice(text, "warning") for text in consulted.warnings)
        if judge.profile not in (agent.profile for agent in agents):
            yield from (Notice(text, "warning") for text in _billed_keys(judge.profile))
    if state.settings.sandbox:
        yield Notice("sandbox: locked files and the state folder are read-only to the agent")
    yield from map(Notice, guard.describe(session.context()))
    yield from (
        Notice(text, "warning") for text in copy_preflight.warnings(session.workspace, state)
    )
    yield Notice(f"budget: {_caps(state)}")
    if session.folder.path.is_relative_to(session.workspace.project.root):
        yield Notice(
            "the state folder is inside the tree, where `git clean -fdx` would delete the run",
            "warning",
        )
    if skipped := sorted(session.workspace.checkpoints.skipped):
        why = "too large, unreadable, or a repository with no commit"
        yield Notice(f"not in checkpoints ({why}): {', '.join(skipped[:5])}", "warning")


def _caveats(agent: Agent, state: State) -> Iterator[str]:
    settings, profile = state.settings, agent.profile
    for flag in _OUR_FLAGS:
        if any(word.partition("=")[0] == flag for word in agent.arguments):
            yield f"{flag} stands after `--`, so it reaches the agent and not untildone. In force: {_caps(state)}"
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
        priced = "--max-cost counts it only if its model has a list price"
        notes.append(
            "it reports no cost, so --max-cost leaves it out" if judge.is_local else priced
        )
    return "; ".join(notes)


def _caps(state: State) -> str:
    caps = state.caps
    parts = [count(caps.turns, "turn"), format_duration(caps.seconds)]
    parts += [f"{money(caps.cost)} (estimated)"] if caps.cost else []
    parts += [f"{caps.tokens:,} tokens"] if caps.tokens else []
    return ", ".join(parts)
