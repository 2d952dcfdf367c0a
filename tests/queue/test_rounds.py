"""What is owed for an issue."""

import pytest
from msgspec.structs import replace

from untildone.commands.issue import rounds
from untildone.commands.issue.rounds import MOST_ROUNDS, Facts, decide
from untildone.core.outcome import Outcome
from untildone.core.parts.budget import Spend
from untildone.forge.records import Check, Comment, PullRequest, Review
from untildone.store.issue_record import Attempt, IssueRecord

PULL = PullRequest(
    number=8, url="", title="", body="", author="bot", state="open", is_draft=False,
    branch="untildone/issue-7", head="aa", base="main", has_conflicts=False, updated_at=25,
)  # fmt: skip
NEW = IssueRecord()
PROVED = IssueRecord(answered=("label:10",), is_proved=True, tip="aa", outcome="done")
STALLED = IssueRecord(unresolved=("label:10",), outcome="stalled")
ROUND_FAILED = replace(PROVED, unresolved=("review:1",), outcome="blocked", rounds=1)
AT_THE_BOUND = replace(PROVED, rounds=MOST_ROUNDS)
RED = Check(name="ci", state="failure")


def said(number, at=20):
    return Comment(id=number, author="ann", body="", url="", created_at=at, updated_at=at)


def review(number, verdict="changes_requested", author="ann"):
    return Review(id=number, author=author, verdict=verdict, body="", commit="aa", at=20)


def issue(labelled_at=10, **facts):
    return Facts(labelled_at=labelled_at, **{k: tuple(v) if isinstance(v, list) else v for k, v in facts.items()})


def pull(state="open", head="aa", **facts):
    return issue(pull_request=replace(PULL, state=state), head=head, **facts)


# The facts, the record, and the keys that are worked on. None: nothing is done.
CASES = {
    "a new issue": (issue(), NEW, "label:10"),
    "a new issue, from wrap": (issue(None), NEW, ""),
    "its worker was killed": (issue(), IssueRecord(attempt=Attempt(("label:10",), "")), "label:10"),
    "stalled": (issue(), STALLED, None),
    "stalled, then a comment": (issue(comments=[said(1)]), STALLED, "label:10 comment:1"),
    "stalled again after that comment": (
        issue(comments=[said(1)]), replace(STALLED, unresolved=("label:10", "comment:1")), None,
    ),
    "stalled, then labelled again": (issue(30), STALLED, "label:30"),
    "a stalled draft fails CI and conflicts": (pull(checks=[RED], has_conflict=True), STALLED, None),
    "a stalled draft is reviewed": (pull(reviews=[review(1)], checks=[RED]), STALLED, "label:10 review:1 check:aa:ci"),
    "proved": (pull(), PROVED, None),
    "CI fails": (pull(checks=[RED]), PROVED, "check:aa:ci"),
    "CI is pending, or did not finish": (
        pull(checks=[replace(RED, state="pending"), Check(name="b", state="error")]), PROVED, None,
    ),
    "that failure was tried": (pull(checks=[RED]), replace(PROVED, unresolved=("check:aa:ci",)), None),
    "CI fails on the next commit": (
        pull(head="bb", checks=[RED]), replace(PROVED, answered=("label:10", "check:aa:ci")), "check:bb:ci",
    ),
    "changes are requested": (pull(reviews=[review(1)], comments=[said(2)]), PROVED, "comment:2 review:1"),
    "they were made": (pull(reviews=[review(1)]), replace(PROVED, answered=("label:10", "review:1")), None),
    "the reviewer then approved": (pull(reviews=[review(1), review(2, "approved")]), PROVED, None),
    "someone else approved": (pull(reviews=[review(1), review(2, "approved", "bob")]), PROVED, "review:1"),
    "the review was dismissed": (pull(reviews=[review(1, "dismissed")]), PROVED, None),
    "remarks on proved work": (pull(comments=[said(1)], reviews=[review(2, "commented")]), PROVED, None),
    "a remark, then the label": (pull(labelled_at=30, comments=[said(1)]), PROVED, "label:30 comment:1"),
    "the label, then a remark": (pull(labelled_at=30, comments=[said(1, at=40)]), PROVED, None),
    "a conflict": (pull(has_conflict=True), PROVED, "conflict:aa"),
    "a round fell short": (pull(reviews=[review(1)]), ROUND_FAILED, None),
    "and is answered": (pull(reviews=[review(1)], comments=[said(2)]), ROUND_FAILED, "comment:2 review:1"),
    "and CI fails, which does not retry it": (pull(reviews=[review(1)], checks=[RED]), ROUND_FAILED, "check:aa:ci"),
    "and is withdrawn, then a remark": (pull(reviews=[review(1, "dismissed")], comments=[said(2)]), ROUND_FAILED, None),
    "closed": (pull("closed", labelled_at=30, comments=[said(1)]), STALLED, None),
    "closed, and its branch deleted": (pull("closed", head=""), STALLED, None),
    "merged after a second label": (pull("merged", labelled_at=22, reviews=[review(1)]), PROVED, None),
    "the label lifts the bound": (pull(labelled_at=30, checks=[RED]), AT_THE_BOUND, "label:30 check:aa:ci"),
}  # fmt: skip


@pytest.mark.parametrize("name", CASES)
def test_what_is_owed(name):
    facts, record, keys = CASES[name]
    decision = decide(facts, record)
    assert (decision.action, decision.keys) == (("nothing", ()) if keys is None else ("work", tuple(keys.split())))
    assert decision.why
    if not rounds.depends_on_comments(replace(facts, comments=()), record):
        assert decide(replace(facts, comments=()), record) == decision


def worked(facts, record, outcome, turns=1, **changes):
    """The record after a worker has done what is owed. With no outcome, the worker was killed."""
    decision = decide(facts, record)
    assert decision.action == "work"
    record = replace(record, **rounds.begun(record, decision))
    record = replace(record, spend=Spend(record.spend.turns + turns), **changes)
    return replace(record, **rounds.settled(record, outcome, "why", max_turns=3)) if outcome else record


@pytest.mark.parametrize("name", [name for name in CASES if CASES[name][2] is not None])
@pytest.mark.parametrize("outcome", [Outcome.DONE, Outcome.STALLED, Outcome.BLOCKED])
def test_nothing_is_paid_for_twice(name, outcome):
    facts, record, _ = CASES[name]
    assert decide(facts, worked(facts, record, outcome)).action == "nothing"


@pytest.mark.parametrize("outcome", [None, Outcome.INTERRUPTED, Outcome.LIMITED, Outcome.AGENT_ERROR, Outcome.BUDGET])
def test_an_attempt_that_was_cut_short_continues_with_the_turns_that_it_has_left(outcome):
    facts = pull(reviews=[review(1)])
    record = worked(facts, worked(facts, replace(PROVED, spend=Spend(9)), outcome), outcome)
    assert (rounds.turns_left(record, 3), record.rounds) == (1, 1)
    assert decide(facts, worked(facts, record, Outcome.BUDGET)).action == "nothing"


def test_a_draft_that_fails_ci_continues_with_no_new_turns_or_round():
    record = worked(issue(), NEW, Outcome.BUDGET, tip="aa")
    record = worked(pull(checks=[RED], has_conflict=True), record, Outcome.BUDGET)
    assert (rounds.turns_left(record, 3), record.rounds) == (1, 0)


def test_a_round_that_was_pushed_before_a_crash_is_only_published():
    facts = pull(head="bb", reviews=[review(1)])
    record = worked(facts, PROVED, None, tip="bb")
    assert (decide(facts, record).reviews, decide(facts, record).keys) == ((), ("review:1",))
    assert decide(facts, worked(facts, record, Outcome.DONE, turns=0)).action == "nothing"


@pytest.mark.parametrize("facts", [pull("merged", labelled_at=30), pull("closed", head="", labelled_at=30)])
def test_a_label_after_the_end_of_a_pull_request_starts_afresh(facts):
    record = worked(facts, replace(AT_THE_BOUND, pull_request=8), None)
    assert (record.past_pull_request, record.pull_request, record.is_proved, record.rounds) == (8, None, False, 0)
    assert decide(issue(30), record).continues


def test_the_bound_is_said_once_and_again_after_the_next_rounds():
    record = PROVED
    for labelled_at in (10, 30):
        for turn in range(MOST_ROUNDS):
            facts = pull(labelled_at=labelled_at, head=f"{labelled_at}{turn}", checks=[RED])
            record = worked(facts, record, Outcome.DONE)
        facts = pull(labelled_at=labelled_at, head="last", checks=[RED])
        assert decide(facts, record).action == "say_bound"
        record = replace(record, answered=record.answered + decide(facts, record).keys)
        assert decide(facts, record).action == "nothing"
