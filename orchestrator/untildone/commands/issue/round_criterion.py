"""What a run that starts from a branch's work must still do, although its checks may pass.

`same` is this machine's last run, if that had the same contract.
"""

import json
from collections.abc import Iterator

from untildone.commands.issue.hints import Conversation
from untildone.commands.issue.job import Job
from untildone.contract import round_facts
from untildone.contract.model import Criterion, StartingPoint
from untildone.core.outcome import Outcome
from untildone.loop.delivery.for_pull_request import goal_trailer
from untildone.loop.delivery.message import PROVED
from untildone.store.runs import Run
from untildone.system import git
from untildone.workspace import repository


def only_needs_proving(job: Job, point: StartingPoint, same: Run | None) -> bool:
    """Whether the work was proved for this goal, so that it needs no turn after a green start."""
    if not point.tip or point.merge or job.owed.is_round or job.request.fresh:
        return False
    ending = same.state.lifecycle.ending if same else None
    if ending and ending.outcome == Outcome.DONE:
        return True
    said = repository.body(job.connection.project.root, point.tip)
    return PROVED in said and goal_trailer(job.contract) in said


def round_criteria(
    job: Job, point: StartingPoint, same: Run | None, said: Conversation
) -> Iterator[Criterion]:
    """Yield the criterion that keeps the run from being done before it has answered, if any."""
    if not point.tip or only_needs_proving(job, point, same):
        return
    owed = job.owed
    # After a failure of the CI, a writer may say to leave the work as it is.
    must_change = bool(owed.reviews or (owed.failures and not owed.said))
    has_news = bool(owed.said) and not said.ends_in_a_ruling
    is_new_goal = not same and job.contract.goes_beyond_checks and not _has_work_for(job, point)
    facts = {}
    if must_change:
        facts[round_facts.DIFFERS_FROM] = point.top_tree
    elif has_news or is_new_goal or point.conflicts:
        facts[round_facts.TURN_AFTER] = point.tip
    if point.conflicts:
        facts[round_facts.NO_MARKERS_IN] = json.dumps(point.conflicts)
    if facts:
        text = job.connection.render(
            "round", owed=owed, must_change=must_change, conflicts=point.conflicts
        )
        yield Criterion("", " ".join(text.split()), facts=facts)


def _has_work_for(job: Job, point: StartingPoint) -> bool:
    search = ("rev-list", "-1", "--fixed-strings", f"--grep={goal_trailer(job.contract)}")
    return bool(git.ask(job.connection.project.root, *search, point.tip, f"^{point.base}", "--"))
