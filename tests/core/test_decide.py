"""Properties of the pure core, against a world that answers every step at random."""

import random

import pytest
from msgspec.structs import replace

from untildone.contract.model import DEFAULT_GOAL, Contract, Criterion, Settings, Task
from untildone.core import events as on
from untildone.core import steps
from untildone.core.decide import next_step
from untildone.core.evolve import evolve
from untildone.core.gate_report import Check, Finding, GateReport
from untildone.core.gate_report import Tests as Counts
from untildone.core.policies.tasks.board import TaskMoved
from untildone.core.policies.tasks.policy import board_of
from untildone.core.replies import Fault, Reply, Ruling, Usage, Verdict
from untildone.core.state import initial_state
from untildone.core.workers import view
from untildone.store.codec import decode, encode

FAULTS = [None] * 12 + [Fault(kind, kind) for kind in ("login", "limit", "transient", "context", "denied", "other")]
MOST_STEPS = 3000


class World:
    def __init__(self, seed):
        self.chance = chance = random.Random(seed)
        tasks = tuple(Task(f"t{n}", "task", dependencies=("t0",) * (n == 2)) for n in range(chance.choice([0, 0, 3])))
        judge = chance.choice(["none", "command"])
        contract = Contract(
            goal=chance.choice([DEFAULT_GOAL, "a goal"]),
            criteria=(Criterion("C1", "prose"),) * (judge != "none" and chance.random() < 0.5),
            verify_command="verify",
            tasks=tasks,
        )
        settings = Settings(
            agent=("agent",),
            judge=judge,
            max_turns=chance.randint(1, 12),
            max_cost=chance.choice([None, 3.0]),
            max_wait=chance.choice([0.0, 600.0]),
            stall_after=chance.choice([0, 2, 5]),
            session=chance.choice(["fresh", "resume"]),
            fallback=("other",) * chance.randrange(2),
            **chance.choice([{}, {}, {"jobs": 2} if tasks else {"race": 2}]),
        )
        self.now, self.disk = 1000.0, {"": "tree0"}
        self.journal = [on.Started(1, "0", "run", "/", "", contract, settings, "tree0", "head", "me", at=self.now)]
        self.state = initial_state(self.journal[0])
        self.passed_on = self.agreed_on = None  # the world's own record of the last full pass on the main tree

    def record(self, event, worker=""):
        self.now += self.chance.random()
        event = replace(on.Relayed(worker, event) if worker else event, at=self.now)
        self.journal.append(decode(encode(event)))
        self.state = evolve(self.state, self.journal[-1])

    def run_to_an_ending(self):
        for _ in range(MOST_STEPS):
            step = next_step(self.state)
            if isinstance(step, on.Ending | steps.Supersede):
                return step
            self.answer(step)
            if self.chance.random() < 0.02:
                self.record(self.chance.choice([on.Told("hint"), on.HaltAsked("pause"), on.HaltAsked("signal", 15)]))
            elif self.chance.random() < 0.02:
                self.reopen()
        raise AssertionError(f"no ending: {self.journal[-10:]}")

    def reopen(self, resumed=False):
        self.record(on.Opened("me", self.state.settings, self.state.trees, "head", resumed=resumed))

    def answer(self, step, worker=""):
        chance, state = self.chance, view(self.state, worker) if worker else self.state
        match step:
            case steps.TakeTurn():
                assert state.budget.spend.turns < state.caps.turns
                assert (state.budget.spend.usage.cost or 0) < (state.caps.cost or 1e9)
                self.record(
                    on.TurnStarted(state.budget.spend.turns + 1, state.budget.calls + 1, step.agent, step.task), worker
                )
            case steps.FinishTurn():
                self.turn(worker)
            case steps.RunGate():
                self.gate(worker)
            case steps.AskJudge():
                assert state.progress.gate.checks_pass
                self.judge(worker)
            case steps.Review():
                if state.task and state.task.status == "in_progress" and chance.random() < 0.7:
                    self.record(TaskMoved(state.task.id, chance.choice(["done"] * 5 + ["blocked"])), worker)
                self.record(on.Reviewed(), worker)
            case steps.Wait():
                self.record(on.WaitStarted(step.until, step.reason))
                self.now = step.until
                self.record(on.WaitEnded())
            case steps.Hire():
                self.disk[step.hired.worker] = self.disk[""]
                self.record(step.hired)
            case steps.Delegate():
                self.answer(step.step, step.worker)
            case steps.Collect():
                self.collect(step)
            case _:
                raise AssertionError(step)

    def turn(self, worker):
        chance, before = self.chance, self.disk[worker]
        self.disk[worker] = tree = chance.choice([before, f"tree{chance.randrange(4)}", f"new{self.now}"])
        reply = Reply(
            exit_code=chance.choice([0, 0, 0, 1]),
            fault=chance.choice(FAULTS),
            cut=chance.choice([None] * 8 + ["timeout", "crash"]),
            blocked=chance.choice([""] * 15 + ["why"]),
            claims_done=chance.random() < 0.5,
        )
        self.record(on.Spent(Usage(chance.random(), 10), "agent"), worker)
        self.record(on.TurnEnded(reply, tree, int(tree != before)), worker)

    def gate(self, worker):
        chance, tree = self.chance, self.disk[worker]
        status = chance.choice(["pass"] * 12 + ["fail"] * 20 + ["error"])
        findings = chance.choice(
            [()] * 6 + [(Finding(weight, "proof", key="k"),) for weight in ("refused", "judgeable")]
        )
        check = Check("verify", status, status, tests=Counts(chance.randrange(5), chance.randrange(5)))
        if not worker:
            excused = all(each.weight == "judgeable" and self.state.settings.has_judge for each in findings)
            self.passed_on, self.agreed_on = tree if status == "pass" and excused else None, None
        self.record(on.Gated(GateReport(tree, tree, (check,), findings)), worker)

    def judge(self, worker):
        chance = self.chance
        if fault := chance.choice(FAULTS[8:]):
            self.record(on.Judged("key", "judge", fault=fault), worker)
            return
        done = chance.random() < 0.6
        if done and not worker:
            self.agreed_on = self.disk[""]
        self.record(on.Judged("key", "judge", Verdict(done, "reason", (Ruling("C1", done),))), worker)

    def collect(self, step):
        rejected = self.state.pool.workers[step.worker].hired.task and self.chance.random() < 0.2
        if step.blocked or rejected:
            self.record(on.Retired(step.worker, "work", rejection="conflict", blocked=step.blocked))
        else:
            self.disk[""] = f"merged{self.now}"
            self.record(on.Retired(step.worker, "work", replace(on.Trees.at_rest(self.disk[""]), baseline="tree0")))


def worlds(batch):
    """Each world at three endings: the first, a cron repeat and a resume."""
    for seed in range(batch * 300, batch * 300 + 300):
        world = World(seed)
        for resumed in (False, True, False):
            ending = world.run_to_an_ending()
            if isinstance(ending, steps.Supersede):
                break
            yield world, ending
            world.record(on.Ended(ending, world.disk[""], "head"))
            world.reopen(resumed)


@pytest.mark.parametrize("batch", range(4))
def test_every_run_ends_and_done_means_a_full_pass_on_the_final_tree(batch):
    outcomes = set()
    for world, ending in worlds(batch):
        state = world.state
        outcomes.add(ending.outcome)
        assert ending.reason
        assert state.budget.spend.turns <= state.caps.turns
        if ending.outcome == "done":
            assert world.passed_on == world.disk[""]
            assert not board_of(state).open
            assert not (state.last_reply and state.last_reply.blocked and not state.contract.tasks)
            if state.contract.prose or (state.settings.has_judge and state.budget.spend.turns):
                assert world.agreed_on == world.disk[""]
    assert outcomes >= {"done", "budget", "stalled", "blocked", "agent_error", "gate_error", "limited", "paused"}


def test_a_replay_equals_the_live_state():
    for world, _ in worlds(9):
        replayed = initial_state(decode(encode(world.journal[0])))
        for event in world.journal[1:]:
            replayed = evolve(replayed, decode(encode(event)))
        assert replayed == world.state
