"""A share of a queue's budget, as a run's caps."""

from types import SimpleNamespace

from untildone.commands.issue.allowance import with_own_caps, within
from untildone.commands.issue.owed import Allowance
from untildone.contract.model import Settings
from untildone.core.parts.budget import Budget, Spend
from untildone.core.parts.revisions import Revisions
from untildone.core.replies import Usage

TYPED = Settings(max_turns=20, max_cost=10.0)


def test_an_allowance_comes_on_top_of_what_the_run_has_spent():
    budget = Budget(0.0, spend=Spend(5, 50.0, Usage(cost=3.0)), granted_at=Spend(2, 10.0, Usage(cost=1.0)))
    caps = budget.caps(within(TYPED, Allowance(turns=1, seconds=60, wait=0, cost=0.5), budget))
    assert (caps.turns, caps.seconds, caps.cost, caps.tokens) == (6, 110.0, 3.5, None)


def test_resume_grants_the_users_own_budget_but_for_what_was_amended():
    shared = within(TYPED, Allowance(turns=0, seconds=1, wait=0, cost=0.5), None)
    assert with_own_caps(SimpleNamespace(settings=shared, revisions=Revisions())) == TYPED
    amended = Revisions(settings={"maxCost": (0.1, 0.5)})
    assert with_own_caps(SimpleNamespace(settings=shared, revisions=amended)).max_cost == 0.5
