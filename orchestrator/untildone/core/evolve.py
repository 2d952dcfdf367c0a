"""How each event changes the state. Bookkeeping only: the rules are in `decide`."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from untildone.contract.model import TaskStatus
from untildone.core import events as on
from untildone.core import workers as pool
from untildone.core.backoff import backoff_after
from untildone.core.events import Event, Trees
from untildone.core.outcome import Outcome
from untildone.core.phrases import gate_summary
from untildone.core.policies.tasks.board import Reported, TaskAnnotated, TaskMoved, Unpinned
from untildone.core.replies import Fault, Reply
from untildone.core.state import Note, State, Turn

REMEMBERED_TURNS = 10
REMEMBERED_NOTES = 20
REMEMBERED_VERDICTS = 50
REMEMBERED_BYPRODUCTS = 2000
INSTANT_SECONDS = 15.0
_REMEDIES = (
    "agent",
    "stall_after",
    "setup",
    "share",
    "copy",
    "jobs",
    "race",
)  # a change may end a stall or a block


def evolve(state: State, event: Event) -> State:
    state = _pass_time(state, event)
    board, lab = state.board.apply(event), state.lab.apply(event, state.contract)
    if board is not state.board or lab is not state.lab:
        state = replace(state, board=board, lab=lab)
    handler = _HANDLERS.get(type(event))
    return handler(state, event) if handler else state


def _pass_time(state: State, event: Event) -> State:
    elapsed = max(0.0, event.at - state.now)
    if state.ending or isinstance(event, on.Opened):
        return replace(state, now=event.at)
    if state.wait:
        return replace(state, now=event.at, waited=state.waited + elapsed)
    return replace(
        state, now=event.at, spend=replace(state.spend, seconds=state.spend.seconds + elapsed)
    )


def _opened(state: State, event: on.Opened) -> State:
    """The table "The same command again" in docs/unattended.md."""
    before, old, new = state.ending, state.settings, event.settings
    if (
        event.resumed
        or event.user_changed_tree
        or any(getattr(old, key) != getattr(new, key) for key in _REMEDIES)
    ):
        state = _user_acted(state)
    if before:
        at_rest = before.outcome in (Outcome.PAUSED, Outcome.STOPPED) and not event.resumed
        unanswered = before.outcome in (Outcome.STALLED, Outcome.BLOCKED) and not state.answered
        recheck = before if before.outcome in (Outcome.DONE, Outcome.BUDGET) else state.recheck
        state = replace(state, standing=before if at_rest or unanswered else None, recheck=recheck)
    if event.resumed:
        has_room = state.turn_cap and state.turn_cap > state.spend.turns
        state = replace(
            state,
            granted_at=state.spend,
            turn_cap=state.turn_cap if has_room else None,
            standing=None,
        )
    same_agents = (old.agent, old.fallback, old.rivals) == (new.agent, new.fallback, new.rivals)
    # A pause or stop that a crash cut short still holds.
    halt = state.halt if state.halt and state.halt.how != "signal" and not event.resumed else None
    return replace(
        state,
        start=replace(state.start, root=event.root or state.start.root),
        settings=new,
        turn_cap=state.turn_cap if old.max_turns == new.max_turns else None,
        conversations=state.conversations if same_agents else {},
        supervisor=event.supervisor,
        trees=event.trees,
        head=event.head,
        checkout=event.checkout,
        stage="turn" if state.stage == "turn" else "gate",
        review_due=True,
        waited=0.0,
        wait=None,
        agent_trouble={},
        judge_trouble=None,
        instant_failures=0,
        halt=halt,
        delivered=None if state.delivered and state.delivered.obstacle else state.delivered,
        deliveries=0,
        commit=state.commit if old.branch == new.branch else "",
        pulls=0,
        workers={name: _reopened(worker, same_agents) for name, worker in state.workers.items()},
        ending=None,
        previous_ending=before or state.previous_ending,
    )


def _reopened(worker: State, same_agents: bool) -> State:
    if not same_agents and worker.hired:
        worker = replace(worker, conversations={}, hired=replace(worker.hired, agent=0))
    return replace(worker, judge_trouble=None, instant_failures=0)


def _user_acted(state: State) -> State:
    return replace(
        state,
        answered=True,
        progress=state.progress.restarted(),
        board=state.board.unblocked(),
        lab=state.lab.restarted(),
        finding_counts={},
        workers={name: _user_acted(worker) for name, worker in state.workers.items()},
    )


def _turn_started(state: State, event: on.TurnStarted) -> State:
    turn = Turn(event.turn, event.call, event.agent, event.task, answers=state.gave_up)
    return replace(
        state,
        stage="turn",
        board=state.board.begun(state.trees),
        spend=replace(state.spend, turns=state.spend.turns + 1),
        calls=state.calls + 1,
        history=(*state.history, turn)[-REMEMBERED_TURNS:],
        gave_up="",
        request=None,
        answered=False,
        recheck=None,
        previous_ending=None,
        pulls=0,
    )


def _turn_ended(state: State, event: on.TurnEnded) -> State:
    reply, turn = event.reply, state.history[-1]
    touched = bool(event.changed or event.undone)
    free = _costs_no_turn(reply, touched, was_resumed=turn.agent in state.conversations)
    instant = not (free or touched or reply.cut or reply.blocked) and _failed_at_once(reply)
    counts = not (free or instant or reply.cut in ("halt", "crash"))
    turn = replace(
        turn,
        reply=reply,
        changed=event.changed,
        paths=event.paths,
        undone=event.undone,
        counts=counts,
    )

    trouble = {agent: each for agent, each in state.agent_trouble.items() if agent != turn.agent}
    if reply.fault and (reply.fault.passes_with_time or reply.fault.is_fatal):
        earlier = state.agent_trouble.get(turn.agent) if free else None
        trouble[turn.agent] = backoff_after(earlier, reply.fault, event.at)
    elif instant and 0 < turn.agent <= len(
        state.settings.fallback
    ):  # a broken fallback is only set aside
        trouble[turn.agent] = backoff_after(
            None, reply.fault or Fault("other", f"exit {reply.exit_code}"), event.at
        )

    conversations = dict(state.conversations)
    if instant or (reply.fault and reply.fault.kind == "context"):
        conversations.pop(turn.agent, None)
    elif reply.conversation and state.settings.session == "resume":
        conversations[turn.agent] = reply.conversation

    nothing_happened = free and not touched
    if nothing_happened and turn.answers:  # the user's answer has yet to reach the agent
        state = replace(state, gave_up=turn.answers, answered=True)
    return replace(
        state,
        stage="rest" if nothing_happened else "gate",
        review_due=not nothing_happened,
        spend=replace(state.spend, turns=state.spend.turns - free),
        history=state.history[:-1] if nothing_happened else (*state.history[:-1], turn),
        trees=replace(state.trees, disk=event.tree),
        agent_trouble=trouble,
        conversations=conversations,
        instant_failures=state.instant_failures + 1 if instant else 0,
        gave_up=reply.blocked or state.gave_up,
        undone=(*state.undone, *event.undone)[-REMEMBERED_TURNS:],
    )


def _costs_no_turn(reply: Reply, touched: bool, was_resumed: bool) -> bool:
    fault = reply.fault
    if (
        touched and fault and fault.kind == "transient"
    ):  # else work that always ends in an error would have no bound
        return False
    return bool(
        fault
        and (fault.passes_with_time or fault.is_fatal or (fault.kind == "context" and was_resumed))
    )


def _failed_at_once(reply: Reply) -> bool:
    failed = reply.fault.kind != "denied" if reply.fault else reply.exit_code != 0
    return failed and reply.seconds < INSTANT_SECONDS


def _gated(state: State, event: on.Gated) -> State:
    report, turn = event.report, state.last_turn
    follows_turn = turn is not None and not turn.result
    counts = bool(turn and follows_turn and turn.counts)
    keys = [finding.key for finding in report.weighing("judgeable", "refused")]
    baseline = state.trees.baseline if state.first_gate else report.work
    if follows_turn:
        state = _with_result(state, gate_summary(report))
    return replace(
        state,
        stage="rest",
        first_gate=state.first_gate or report,
        gate=report,
        earlier_gate=state.gate if follows_turn else state.earlier_gate,
        verdict=None,
        trees=Trees(baseline, report.work, report.tree, report.tree),
        byproducts=(*state.byproducts, *report.byproducts)[-REMEMBERED_BYPRODUCTS:],
        progress=state.progress.after(report, counts),
        finding_counts={key: state.finding_counts.get(key, 0) + counts for key in keys},
    )


def _trees_moved(state: State, event: on.TreesMoved) -> State:
    byproducts = (*state.byproducts, *event.byproducts)[-REMEMBERED_BYPRODUCTS:]
    progress = state.progress.having_seen(event.trees.work)
    return replace(state, trees=event.trees, byproducts=byproducts, progress=progress)


def _with_result(state: State, result: str) -> State:
    return replace(state, history=(*state.history[:-1], replace(state.history[-1], result=result)))


def _judged(state: State, event: on.Judged) -> State:
    state = replace(state, undone=(*state.undone, *event.undone)[-REMEMBERED_TURNS:])
    if event.moved_to:
        state = replace(state, stage="gate", trees=replace(state.trees, disk=event.moved_to))
    if event.fault:
        return replace(
            state, judge_trouble=backoff_after(state.judge_trouble, event.fault, event.at)
        )
    assert event.verdict
    verdicts = dict(
        list({**state.verdicts, event.key: event.verdict}.items())[-REMEMBERED_VERDICTS:]
    )
    state = replace(state, judge_trouble=None, verdicts=verdicts)
    if not event.final:
        return state
    if state.history and not event.verdict.done:
        state = _with_result(
            state, f"the checks passed, but the judge refused: {event.verdict.reason[:300]}"
        )
    passed = (ruling.id for ruling in event.verdict.rulings if ruling.passed)
    return replace(state, verdict=event.verdict, progress=state.progress.closing(passed))


def _task_moved(state: State, event: TaskMoved) -> State:
    if event.status == "done":
        return replace(state, progress=state.progress.closing([f"task {event.task}"]))
    if event.status == "blocked":  # the loop moves on to another task
        return replace(state, gave_up="", progress=state.progress.restarted())
    return state


def _answered(state: State, event: on.Answered) -> State:
    approved = tuple(subject for subject in state.approved if subject not in event.subjects)
    denied = tuple(subject for subject in state.denied if subject not in event.subjects)
    state = replace(
        state,
        workers={name: replace(worker, request=None) for name, worker in state.workers.items()},
    )
    if event.approved:
        return replace(
            _user_acted(state), approved=approved + event.subjects, denied=denied, request=None
        )
    return replace(
        _user_acted(state), approved=approved, denied=denied + event.subjects, request=None
    )


def _ended(state: State, event: on.Ended) -> State:
    # `ended_head` outlives a repeat, so that "has the user committed since" has one answer.
    return replace(
        state,
        ending=event.ending,
        trees=replace(state.trees, disk=event.tree),
        ended_head=state.ended_head if state.recheck else event.head,
        answered=state.answered and event.ending.outcome not in (Outcome.STALLED, Outcome.BLOCKED),
        halt=None,
        wait=None,
        standing=None,
    )


def _delivered(state: State, event: on.Delivered) -> State:
    state = replace(
        state, delivered=event, deliveries=state.deliveries + 1, commit=event.commit or state.commit
    )
    return _level_with(state, event.home)


def _rolled_back(state: State, event: on.RolledBack) -> State:
    delivered = state.delivered if event.trees.work == event.before.work else None
    return _level_with(
        replace(_user_acted(state), trees=event.trees, recheck=None, delivered=delivered),
        event.home,
    )


def _level_with(state: State, home: str) -> State:
    return replace(state, home=home, brought=state.trees.work) if home else state


def _noting(notes: tuple[Note, ...], state: State, text: str) -> tuple[Note, ...]:
    return (*notes, Note(state.spend.turns, text))[-REMEMBERED_NOTES:]


def _halt_asked(state: State, event: on.HaltAsked) -> State:
    outranked = event.how == "pause" and state.halt is not None
    return replace(
        state,
        halt=state.halt if outranked else event,
        cancelled=state.cancelled or event.how == "cancel",
    )


def _hired(state: State, event: on.Hired) -> State:
    workers = {**state.workers, event.worker: pool.newcomer(state, event)}
    task = state.board.get(event.task)
    board = (
        state.board.apply(TaskMoved(task.id, "in_progress", task.evidence)) if task else state.board
    )
    return replace(state, workers=workers, board=board)


def _relayed(state: State, event: on.Relayed) -> State:
    child = evolve(pool.view(state, event.worker), replace(event.event, at=event.at))
    if isinstance(event.event, TaskAnnotated):
        state = replace(state, board=state.board.apply(event.event))
    if isinstance(event.event, on.TurnStarted):
        state = replace(state, answered=False, recheck=None, previous_ending=None)
    return pool.absorb(state, event.worker, child)


def _retired(state: State, event: on.Retired) -> State:
    child = state.workers[event.worker]
    assert child.hired
    others = {name: worker for name, worker in state.workers.items() if name != event.worker}
    if event.trees and (task := child.hired.task):
        others = {
            name: replace(w, merged_meanwhile=(*w.merged_meanwhile, task))
            for name, w in others.items()
        }
    setbacks = pool.setbacks_after(state, event) if child.hired.task else state.setbacks
    state = replace(state, trees=event.trees or state.trees, workers=others, setbacks=setbacks)
    if child.hired.role == "candidate":  # from here on it is the run's own last turn
        return replace(
            state,
            history=(*state.history, *child.history[-1:])[-REMEMBERED_TURNS:],
            **_GATE_AND_REVIEW,
        )
    if child.hired.role == "attempt":
        return replace(
            state, workers={}, board=child.board, history=child.history, **_GATE_AND_REVIEW
        )
    status: TaskStatus = "done" if event.trees else "blocked" if event.blocked else "pending"
    evidence = (
        event.blocked or event.rejection or "; ".join(task.evidence for task in child.board.tasks)
    )
    state = evolve(state, TaskMoved(child.hired.task or "", status, evidence, at=event.at))
    return state if others else replace(state, **_GATE_AND_REVIEW)


_GATE_AND_REVIEW: dict[str, Any] = {"stage": "gate", "review_due": True}
_HANDLERS: dict[type[Event], Callable[[State, Any], State]] = {
    on.Opened: _opened,
    on.TurnStarted: _turn_started,
    on.TurnEnded: _turn_ended,
    on.Gated: _gated,
    on.Judged: _judged,
    on.Answered: _answered,
    on.HaltAsked: _halt_asked,
    on.Ended: _ended,
    TaskMoved: _task_moved,
    Unpinned: lambda s, _: replace(s, stage="gate"),  # the last gate held the tree to another proof
    Reported: lambda s, _: replace(
        s, progress=replace(s.progress, idle=0)
    ),  # a read-only role changes no file
    on.Spent: lambda s, e: replace(s, spend=replace(s.spend, usage=s.spend.usage + e.usage)),
    on.Reviewed: lambda s, _: replace(s, review_due=False),
    on.TreesMoved: _trees_moved,
    on.RolledBack: _rolled_back,
    on.WaitStarted: lambda s, e: replace(s, wait=e),
    on.WaitEnded: lambda s, _: replace(s, wait=None),
    on.Noted: lambda s, e: replace(s, notes=_noting(s.notes, s, e.text)),
    on.Told: lambda s, e: replace(_user_acted(s), told=_noting(s.told, s, e.text)),
    on.GaveUp: lambda s, e: replace(s, gave_up=e.reason),
    on.Requested: lambda s, e: replace(s, request=s.request or e),
    on.BudgetSet: lambda s, e: replace(s, turn_cap=e.turns),
    on.Delivered: _delivered,
    on.Pulled: lambda s, e: replace(
        s, trees=e.trees, home=e.home, pulls=s.pulls + 1, review_due=True
    ),
    on.Hired: _hired,
    on.Relayed: _relayed,
    on.Retired: _retired,
}
