"""One turn: render the prompt, run the agent, checkpoint what it did."""

import time
from collections.abc import Callable

from msgspec.structs import replace

from untildone.agents.adapter import Job, Launch
from untildone.agents.call import Watcher, call
from untildone.agents.registry import Agent, identify
from untildone.contract.model import Settings
from untildone.core.events import Spent, TurnEnded, TurnStarted
from untildone.core.evolve import evolve
from untildone.core.replies import Cut, Fault, Reply
from untildone.core.state import State
from untildone.core.steps import TakeTurn
from untildone.gate import guard, services
from untildone.loop.boundaries import confine, workspace_for_turn
from untildone.loop.inbox import Inbox
from untildone.loop.permissions import with_permissions
from untildone.loop.prompt import render_prompt
from untildone.loop.session import Session
from untildone.system import diagnostics
from untildone.system.paths import private_dir
from untildone.system.secrets import redact
from untildone.system.text import clip

_MESSAGE_CHARACTERS = 4000
_PATHS_KEPT = 10
_LOG_DELAY_SECONDS = 1.0  # by then the agents of parallel workers have all been started


def begin_turn(session: Session, step: TakeTurn) -> Callable[[], None]:
    """Record the turn's start, so that the budget knows of it at once, and return the rest."""
    started = turn_started(session.state, step)
    inbox = Inbox(session)
    agent, job, launch = prepare_turn(session, evolve(session.state, started), step.fresh_context)
    launch = confine(session, inbox, job, launch)
    session.record(started)
    session.log("launch", argv=launch.argv)
    return lambda: _run_agent(session, inbox, agent, job, launch)


def _run_agent(session: Session, inbox: Inbox, agent: Agent, job: Job, launch: Launch) -> None:
    state = session.state
    deadline = time.monotonic() + state.caps.seconds - state.budget.spend.seconds
    flush_log_at = time.monotonic() + _LOG_DELAY_SECONDS

    def reason_to_cut() -> Cut | None:
        inbox.serve()
        if time.monotonic() > flush_log_at:
            diagnostics.flush()
        if session.listen():
            return "halt"
        if session.state.budget.overspent(state.settings) or time.monotonic() > deadline:
            return "budget"
        return None

    watcher = Watcher(
        reason_to_cut,
        lambda usage: session.record(Spent(usage, "agent")),
        session.show_activity,
        session.warn_of_price,
    )
    workspace = workspace_for_turn(session, inbox)
    answer = call(workspace, agent.profile, launch, job, state.settings.timeout, watcher)
    inbox.close()
    diagnostics.flush()
    if session.mode.is_read_only(state):
        # The message is all of its work, and the journal keeps only an excerpt.
        (job.scratch / "message.md").write_text(answer.reply.message, encoding="utf-8")
    session.record(turn_outcome(session, answer.reply, answer.suspected))


def finish_crashed_turn(session: Session) -> None:
    """Record what the agent had done when the supervisor crashed."""
    Inbox(session).close()
    session.record(turn_outcome(session, Reply(cut="crash"), None))


def turn_started(state: State, step: TakeTurn) -> TurnStarted:
    """Return the event that starts the next turn."""
    turn, call_number = state.budget.spend.turns + 1, state.budget.calls + 1
    return TurnStarted(turn, call_number, step.agent, step.task, at=time.time())


def agents_of(settings: Settings) -> list[Agent]:
    """Return the agent, its fallbacks and its rivals, as `TurnStarted.agent` numbers them."""
    others = [identify(command, settings.pty) for command in (*settings.fallback, *settings.rivals)]
    return [identify(settings.agent, settings.pty, settings.acp), *others]


def prepare_turn(
    session: Session, state: State, fresh_context: bool = False
) -> tuple[Agent, Job, Launch]:
    """Write the prompt and build the command line, for a `state` in which the turn has started."""
    turn, mode = state.progress.history[-1], session.mode
    agent = agents_of(state.settings)[turn.agent]
    folder = private_dir(session.folder.call_dir(turn.call))
    job = job_for(session, state, fresh_context or mode.is_read_only(state))
    job = replace(job, prompt_file=folder / "prompt.md", scratch=folder)
    job.prompt_file.write_text(render_prompt(session.templates, mode, state), encoding="utf-8")
    launch = agent.consult(job) if mode.is_read_only(state) else agent.work(job)
    if launch.limits:  # known only now, since some adapters read the prompt
        prompt = render_prompt(session.templates, mode, state, launch.limits)
        job.prompt_file.write_text(prompt, encoding="utf-8")
    env = {
        **launch.env,
        "UNTILDONE_RUN": session.folder.id,
        "UNTILDONE_ITERATION": str(turn.number),
        "UNTILDONE_PROMPT_FILE": str(job.prompt_file),
        "UNTILDONE_TASK": turn.task,
        **mode.environment(state),
    }
    if state.contract.services:  # so that the agent can run the services and checks as written
        env[services.PORT] = str(services.free_port())
    return agent, job, replace(launch, env=env)


def job_for(session: Session, state: State, fresh_context: bool = True) -> Job:
    """Return what an adapter needs to know of the turn."""
    contract, cost_cap = state.contract, state.caps.cost
    checks = (contract.verify_command, *(criterion.check for criterion in contract.criteria))
    checks += tuple(each for service in contract.services for each in (service.run, service.ready))
    conversation = None
    if not fresh_context:
        conversation = state.progress.conversations.get(state.progress.history[-1].agent)
    job = Job(
        prompt_file=session.folder.path / "prompt.md",
        cwd=session.workspace.cwd,
        scratch=session.folder.path,
        conversation=conversation,
        commands=(*filter(None, checks), *session.mode.commands(state), "untildone agent"),
        readable=session.folder.path / "checks",
        ask_before=contract.ask_before,
        max_cost=cost_cap and cost_cap - (state.budget.spend.usage.cost or 0),
        is_isolated=state.settings.isolate,
    )
    return with_permissions(session, job)


def turn_outcome(session: Session, reply: Reply, suspected: Fault | None) -> TurnEnded:
    """Checkpoint the tree, and return the event that ends the turn.

    A `suspected` fault is believed only if the turn changed nothing.
    """
    tree, undone = guard.revert_protected_changes(session.context())
    changes = session.workspace.checkpoints.changes(session.state.trees.disk, tree)
    paths = [change.path for change in changes]
    fault = reply.fault or (None if paths or undone else suspected)
    reply = replace(reply, message=clip(redact(reply.message), _MESSAGE_CHARACTERS), fault=fault)
    return TurnEnded(reply, tree, len(paths), tuple(paths[:_PATHS_KEPT]), undone)
