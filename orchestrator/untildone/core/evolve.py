"""How each event changes the state: which parts it goes to. The rules are in `decide`."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from untildone.contract.model import Settings
from untildone.core import batching, workers
from untildone.core import events as on
from untildone.core.backoff import Backoff, backoff_after, backoff_after_instant_failure
from untildone.core.events import Event, Trees
from untildone.core.parts.memory import Note
from untildone.core.parts.pool import WorkerState
from untildone.core.parts.progress import Progress
from untildone.core.parts.revisions import with_settings
from untildone.core.state import State


def evolve(before: State, event: Event) -> State:
    """Return the state after `event`."""
    is_running = not (before.lifecycle.ending or isinstance(event, on.Opened))
    state = replace(before, budget=before.budget.advanced_to(event.at, is_running))
    policy = state.policy.apply(event, before)
    if policy is not state.policy:
        state = replace(state, policy=policy)
    if handler := _HANDLERS.get(type(event)):
        state = handler(state, event)
    else:
        state = replace(state, progress=policy.progress_after(event, state.progress))
    return batching.after_event(before, event, state)


# Starts and endings.


def _opened(state: State, event: on.Opened) -> State:
    old, new = state.settings, event.settings
    if event.resumed or event.user_changed_tree or _remedies(old) != _remedies(new):
        state = _user_acted(state)
    same_agents = (old.agent, old.fallback, old.rivals) == (new.agent, new.fallback, new.rivals)

    def reopened(worker: WorkerState) -> WorkerState:
        hired = worker.hired if same_agents else replace(worker.hired, agent=0)
        return replace(worker, hired=hired, progress=worker.progress.reopened(same_agents))

    return replace(
        state,
        start=replace(state.start, root=event.root or state.start.root),
        settings=new,
        trees=event.trees,
        lifecycle=state.lifecycle.opened(event, user_acted=state.progress.answered),
        budget=state.budget.opened(event, old),
        steering=state.steering.opened(event),
        memory=state.memory.opened(),
        progress=state.progress.reopened(same_agents).with_gate_due().with_review_due(),
        delivery=state.delivery.opened(same_branch=old.branch == new.branch),
        pool=state.pool.with_each(reopened),
    )


def _remedies(settings: Settings) -> tuple[object, ...]:
    """Return the settings whose change may end a stall or a block."""
    copies = (settings.setup, settings.share, settings.copy, settings.jobs, settings.race)
    return settings.agent, settings.stall_after, copies


def _inherited(state: State, event: on.Inherited) -> State:
    return replace(
        state,
        trees=event.trees,
        steering=state.steering.inheriting(event.approved),
        progress=state.progress.inheriting(event),
        delivery=state.delivery.inheriting(event),
    )


def _ended(state: State, event: on.Ended) -> State:
    return replace(
        state,
        trees=replace(state.trees, disk=event.tree),
        lifecycle=state.lifecycle.ended(event),
        budget=state.budget.waiting(None),
        steering=state.steering.ended(),
        progress=state.progress.ended(event.ending),
    )


# Turns, the gate and the judge.


def _turn_started(state: State, event: on.TurnStarted) -> State:
    return replace(
        state,
        lifecycle=state.lifecycle.turn_started(),
        budget=state.budget.turn_started(),
        progress=state.progress.turn_started(event),
        delivery=state.delivery.turn_started(),
    )


def _turn_ended(state: State, event: on.TurnEnded) -> State:
    progress = state.progress
    agent = progress.history[-1].agent
    memory = state.memory.with_denials(progress.history[-1].task, event.reply.denied)
    return replace(
        state,
        trees=replace(state.trees, disk=event.tree),
        budget=state.budget.turn_refunded() if progress.is_free(event) else state.budget,
        memory=memory.with_backoff(agent, _agent_backoff(state, agent, event)),
        progress=progress.turn_ended(event, state.settings.session == "resume"),
    )


def _agent_backoff(state: State, agent: int, event: on.TurnEnded) -> Backoff | None:
    fault = event.reply.fault
    if fault and (fault.passes_with_time or fault.is_fatal):
        earlier = state.memory.agent_backoffs.get(agent) if state.progress.is_free(event) else None
        return backoff_after(earlier, fault, event.at)
    if state.progress.failed_at_once(event):  # a fallback is then skipped, and ends nothing
        streak = state.progress.instant_failures + 1
        return backoff_after_instant_failure(event.reply, streak, event.at)
    return None


def _gated(state: State, event: on.Gated) -> State:
    report = event.report
    baseline = state.trees.baseline if state.progress.first_gate else report.work
    trees = Trees(baseline, report.work, report.tree, report.tree)
    return replace(state, trees=trees, progress=state.progress.gated(report))


def _baseline_checked(state: State, event: on.BaselineChecked) -> State:
    state = _with_each_progress(state, lambda progress: progress.baseline_checked(event.report))
    return replace(state, trees=event.trees)


def _judged(state: State, event: on.Judged) -> State:
    if event.moved_to:
        state = replace(state, trees=replace(state.trees, disk=event.moved_to))
    # A refusal with a counterexample lasts as long as that fails, whatever the tree.
    if event.verdict and not (event.fault or event.verdict.counterexample):
        state = replace(state, memory=state.memory.with_verdict(event.key, event.verdict))
    return replace(state, progress=state.progress.judged(event, state.trees.work))


def _counterexamples_run(state: State, event: on.CounterexamplesRun) -> State:
    trees = replace(state.trees, disk=event.moved_to or state.trees.disk)
    return replace(state, trees=trees, progress=state.progress.counterexamples_run(event))


def _trees_moved(state: State, event: on.TreesMoved) -> State:
    return replace(state, trees=event.trees, progress=state.progress.trees_moved(event))


def _sandbox_refused(state: State, event: on.SandboxRefused) -> State:
    return replace(state, memory=state.memory.with_refusals(event.refusals))


def _noted(state: State, event: on.Noted) -> State:
    note = Note(state.budget.spend.turns, event.text)
    return replace(state, memory=state.memory.with_note(note))


# The user.


def _user_acted(state: State) -> State:
    """Give the run and its workers a new chance: a stall or a block may no longer hold."""

    def acted(worker: WorkerState) -> WorkerState:
        progress = worker.progress.user_acted()
        return replace(worker, progress=progress, policy=worker.policy.user_acted())

    return replace(
        state,
        progress=state.progress.user_acted(),
        policy=state.policy.user_acted(),
        pool=state.pool.with_each(acted),
    )


def _told(state: State, event: on.Told) -> State:
    return _with_hint(_with_each_progress(_user_acted(state), Progress.user_spoke), event.text)


def _with_hint(state: State, text: str) -> State:
    """Add to what the agent and the judge are told with the user's authority."""
    return replace(state, steering=state.steering.with_hint(Note(state.budget.spend.turns, text)))


def _with_each_progress(state: State, change: Callable[[Progress], Progress]) -> State:
    """Change the progress of the run and of each worker alike."""
    pool = state.pool.with_each(lambda worker: replace(worker, progress=change(worker.progress)))
    return replace(state, progress=change(state.progress), pool=pool)


def _revised(state: State, event: on.Revised) -> State:
    def revised(worker: WorkerState) -> WorkerState:
        if worker.hired.role != "attempt":  # only an attempt has a copy of all the tasks
            return worker
        return replace(worker, policy=worker.policy.apply(event, state))

    state = replace(state, pool=state.pool.with_each(revised))
    amended, old = state.revisions.waiting[0], state.settings
    new = with_settings(old, amended.settings)
    same_copies = (old.setup, old.share, old.copy) == (new.setup, new.share, new.copy)
    same_checks = amended.contract.checks == state.contract.checks and same_copies
    state = _with_each_progress(_user_acted(state), lambda each: each.revised(same_checks))
    if amended.changes:
        state = _with_each_progress(state, Progress.user_spoke)
        state = _with_hint(state, "\n- ".join(["I have amended the contract:", *amended.changes]))
    return replace(
        state,
        start=replace(state.start, contract=amended.contract),
        settings=new,
        budget=state.budget.revised(old, new),
        delivery=state.delivery.revised(old, new),
        revisions=state.revisions.with_next_applied(state.contract, old, state.budget.spend.turns),
    )


def _answered(state: State, event: on.Answered) -> State:
    state = _with_each_progress(_user_acted(state), Progress.request_answered)
    return replace(state, steering=state.steering.answered(event))


def _rolled_back(state: State, event: on.RolledBack) -> State:
    state = _user_acted(state)
    if event.turn is None:
        state = _with_hint(state, "I have taken back my last rollback, so that work is here again.")
    elif event.trees.work != event.before.work:
        moment = f"after turn {event.turn}" if event.turn else "at the start"
        text = f"I have rolled the files back to how they were {moment}. The later work is gone."
        state = _with_hint(state, text)
    return replace(
        state,
        progress=state.progress.rolled_back(event),
        trees=event.trees,
        lifecycle=state.lifecycle.rolled_back(),
        delivery=state.delivery.rolled_back(event),
    )


# Delivery.


def _delivered(state: State, event: on.Delivered) -> State:
    state = replace(state, delivery=state.delivery.delivered(event, state.trees.work))
    if event.scope == "closed" and not event.work:  # a hook changed it, so it is checked again
        return replace(state, progress=state.progress.with_gate_due().with_review_due())
    return state


def _edits_set_aside(state: State, event: on.EditsSetAside) -> State:
    if event.trees == state.trees:
        return state
    progress = state.progress.with_gate_due().with_review_due()
    return replace(state, trees=event.trees, progress=progress)


def _pulled(state: State, event: on.Pulled) -> State:
    return replace(
        state,
        trees=event.trees,
        progress=state.progress.with_review_due(),
        delivery=state.delivery.pulled(event),
    )


# Workers.


def _hired(state: State, event: on.Hired) -> State:
    return replace(state, pool=state.pool.with_worker(workers.new_worker(state, event)))


def _relayed(state: State, event: on.Relayed) -> State:
    view = evolve(workers.view(state, event.worker), replace(event.event, at=event.at))
    if isinstance(event.event, on.TurnStarted):
        progress = state.progress.answer_used()
        state = replace(state, lifecycle=state.lifecycle.turn_started(), progress=progress)
    return workers.with_view(state, view)


def _retired(state: State, event: on.Retired) -> State:
    worker = state.pool.workers[event.worker]
    state = batching.before_merge(state, event)
    state = replace(state, trees=event.trees or state.trees, pool=state.pool.retired(event))
    turns = worker.progress.history
    if worker.hired.role != "candidate":  # which is never judged in its copy
        progress = state.progress.with_counterexamples_from(worker.progress, worker.hired.task)
        state = replace(state, progress=progress)
    match worker.hired.role:
        case "candidate":  # its turn becomes the run's own last turn
            history = (*state.progress.history, *turns[-1:])
            state = replace(state, progress=state.progress.with_history(history))
        case "attempt":
            progress = state.progress.with_history(turns)
            state = replace(state, progress=progress, policy=worker.policy)
        case "task":
            if result := state.policy.task_result(worker.hired.task or "", worker.policy, event):
                state = evolve(state, replace(result, at=event.at))
            if state.pool.workers:  # the gate waits for the last of them
                return state
    return replace(state, progress=state.progress.with_gate_due().with_review_due())


_HANDLERS: dict[type[Event], Callable[[State, Any], State]] = {
    on.Opened: _opened,
    on.Inherited: _inherited,
    on.Ended: _ended,
    on.TurnStarted: _turn_started,
    on.TurnEnded: _turn_ended,
    on.Gated: _gated,
    on.BaselineChecked: _baseline_checked,
    on.Judged: _judged,
    on.CounterexamplesRun: _counterexamples_run,
    on.TreesMoved: _trees_moved,
    on.Noted: _noted,
    on.SandboxRefused: _sandbox_refused,
    on.Told: _told,
    on.Answered: _answered,
    on.Revised: _revised,
    on.RolledBack: _rolled_back,
    on.Delivered: _delivered,
    on.EditsSetAside: _edits_set_aside,
    on.EditsRestored: lambda s, e: replace(s, trees=e.trees),
    on.Pulled: _pulled,
    on.Hired: _hired,
    on.Relayed: _relayed,
    on.Retired: _retired,
    on.Spent: lambda s, e: replace(s, budget=s.budget.charged(e.usage)),
    on.Amended: lambda s, e: replace(s, revisions=s.revisions.queued(e)),
    on.TimeRanOut: lambda s, _: replace(s, budget=s.budget.out_of_time()),
    on.BudgetSet: lambda s, e: replace(s, budget=s.budget.capped_at(e.turns)),
    on.WaitStarted: lambda s, e: replace(s, budget=s.budget.waiting(e)),
    on.WaitEnded: lambda s, _: replace(s, budget=s.budget.waiting(None)),
    on.HaltAsked: lambda s, e: replace(s, steering=s.steering.halt_asked(e)),
    on.Reviewed: lambda s, _: replace(s, progress=s.progress.with_review_due(False)),
    on.GaveUp: lambda s, e: replace(s, progress=s.progress.giving_up(e.reason)),
    on.Requested: lambda s, e: replace(s, progress=s.progress.requested(e)),
}
