"""The one budget of a pass."""

import pytest

from untildone.commands.queue.budget import PassBudget
from untildone.contract.model import Settings
from untildone.core.replies import Usage


@pytest.mark.parametrize("jobs", [1, 3, 7, 64])
def test_the_shares_of_jobs_add_up_to_the_budget(jobs):
    budget, running = PassBudget(Settings(max_cost=10, max_tokens=1000)), []
    for starting in range(jobs, 0, -1):
        running.append((budget.share(running, starting), Usage()))
    assert sum(share.cost for share, _ in running) == pytest.approx(10)
    assert sum(share.tokens for share, _ in running) == 1000
    assert (budget.share(running, 1), budget.used_up()) == (None, "")


def test_what_a_job_leaves_is_shared_again_and_what_it_overspends_is_not():
    budget = PassBudget(Settings(max_cost=10))
    share = budget.share([], 2)
    budget.spent = Usage(1)
    assert budget.share([(share, Usage(2))], 1).cost == 4
    assert budget.share([(share, Usage(7))], 1).cost == 2
    budget.spent = Usage(10)
    assert (budget.share([], 1), budget.used_up()) == (None, "its cost budget of $10.00")


def test_time_and_waiting_are_charged_once_for_all_jobs():
    budget = PassBudget(Settings(max_time=100, max_wait=50))
    budget.pass_time(10, [False, False, False])
    budget.pass_time(20, [True, True, True])
    budget.pass_time(5, [True, False])
    share = budget.share([], 4)
    assert (share.seconds, share.wait, share.cost, budget.has_waited_too_long) == (85, 25, None, False)
    budget.pass_time(85, [True, False])
    assert (budget.share([], 1), budget.has_waited_too_long) == (None, True)
