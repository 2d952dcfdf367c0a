"""What is owed for an issue, as pure functions of the forge's facts and the issue's record.

Everything that can ask for work has a key: a labelling, a comment, a review, a failed check on a
commit, a conflict of a commit. The record lists the keys that were handled, so each is paid for
once, whichever worker sees it.
"""

from collections.abc import Iterable
from typing import Any, Literal

from msgspec import Struct

from untildone.core.outcome import Outcome
from untildone.core.phrases import count, listed
from untildone.forge.records import Check, Comment, PullRequest, Review
from untildone.store.issue_record import Attempt, IssueRecord
from untildone.system.text import one_line

MOST_ROUNDS = 5
_ENDINGS_OF_THE_WORK = (Outcome.STALLED, Outcome.BLOCKED, Outcome.PAUSED, Outcome.STOPPED)


class Facts(Struct, frozen=True, kw_only=True):
    """What the forge holds about an issue, without the words of those who may not steer."""

    labelled_at: float | None = None
    comments: tuple[Comment, ...] = ()  # on the issue, then on the pull request
    pull_request: PullRequest | None = None
    head: str = ""  # of its branch; "" if that was deleted
    reviews: tuple[Review, ...] = ()
    checks: tuple[Check, ...] = ()  # of `head`, without our own status
    has_conflict: bool = False


class Decision(Struct, frozen=True, kw_only=True):
    """What to do about an issue: work, say that its rounds are used up, or nothing."""

    action: Literal["work", "say_bound", "nothing"]
    why: str
    comments: tuple[Comment, ...] = ()
    reviews: tuple[Review, ...] = ()
    failures: tuple[Check, ...] = ()
    has_conflict: bool = False
    keys: tuple[str, ...] = ()
    rounds: int = 0  # the record's count, with this one
    continues: bool = False  # an attempt that was cut short, so it gets no new turns
    follows: int = 0  # the closed or merged pull request after which the issue starts afresh


def decide(facts: Facts, record: IssueRecord) -> Decision:
    """Return what is owed. The issue is open and labelled, and may be trusted."""
    pull, attempt = facts.pull_request, record.attempt
    if pull and pull.state != "open":
        return _after_its_end(pull, facts, record)
    if attempt and record.is_proved and attempt.tip != record.tip:
        why = "its last push is not published yet"
        return Decision(
            action="work", why=why, keys=attempt.keys, rounds=record.rounds, continues=True
        )

    waiting = {key: each for key, each in _requests(facts) if key not in record.answered}
    fresh = {key: each for key, each in waiting.items() if key not in record.unresolved}
    is_relabelled = _label_key(facts) in fresh
    if _has_a_person_asked(facts, record, fresh, waiting):
        taken = waiting
    elif record.is_proved and any(map(_needs_a_round, fresh.values())):
        taken = fresh
    elif not record.is_proved and (attempt or not record.outcome):
        taken = waiting
    else:
        return _nothing(_why_nothing(facts, record))

    # A draft is expected to fail CI, so that earns it no new turns.
    asked = {key for key, each in fresh.items() if record.is_proved or _is_a_persons(each)}
    continues = attempt is not None and asked <= set(attempt.keys)
    rounds = record.rounds
    if pull and not continues:
        rounds = 1 if is_relabelled else rounds + 1
    if rounds > MOST_ROUNDS:
        why = f"its {MOST_ROUNDS} rounds are used up: label it again for more"
        key = f"bound:{_label_key(facts)}"
        if key in record.answered:
            return _nothing(why)
        return Decision(action="say_bound", why=why, keys=(key,))
    requests = taken.values()
    return Decision(
        action="work",
        why=_why_work(record, fresh.values(), continues),
        comments=tuple(each for each in requests if isinstance(each, Comment)),
        reviews=tuple(each for each in requests if isinstance(each, Review)),
        failures=tuple(each for each in requests if isinstance(each, Check)),
        has_conflict="conflict" in requests,
        keys=tuple(taken),
        rounds=rounds,
        continues=continues,
    )


def begun(record: IssueRecord, decision: Decision) -> dict[str, Any]:
    """Return the changes to the record as the work starts. They are stored with the claim."""
    earlier = record.attempt if decision.continues else None
    changes = {
        "attempt": Attempt(decision.keys, earlier.tip if earlier else record.tip),
        "granted_turns": record.granted_turns if earlier else record.spend.turns,
        "rounds": decision.rounds,
        "read_until": 0,
        "outcome": "",
        "reason": "",
    }
    if decision.follows:
        changes |= {"past_pull_request": decision.follows, "pull_request": None, "is_proved": False}
    return changes


def turns_left(record: IssueRecord, max_turns: int) -> int:
    """Return how many turns the attempt under way may still take, on any worker."""
    return max(0, max_turns - (record.spend.turns - record.granted_turns))


def settled(record: IssueRecord, outcome: Outcome, reason: str, max_turns: int) -> dict[str, Any]:
    """Return the changes to the record as the work ends.

    An ending that says nothing about the issue, such as a signal, a usage limit or the pass's
    budget, leaves the attempt open for the next worker.
    """
    changes: dict[str, Any] = {"outcome": outcome.value, "reason": one_line(reason, 300)}
    keys = record.attempt.keys if record.attempt else ()
    others = tuple(key for key in record.unresolved if key not in keys)
    if outcome == Outcome.DONE:
        answered = (*record.answered, *keys)
        return changes | {
            "attempt": None,
            "is_proved": True,
            "answered": answered,
            "unresolved": others,
        }
    is_out_of_turns = outcome == Outcome.BUDGET and not turns_left(record, max_turns)
    if outcome in _ENDINGS_OF_THE_WORK or is_out_of_turns:
        return changes | {"attempt": None, "unresolved": (*others, *keys)}
    return changes


def depends_on_comments(facts: Facts, record: IssueRecord) -> bool:
    """Whether comments, which `facts` lacks, could change the decision. Mostly they cannot."""
    is_all_answered = all(key in record.answered for key, _ in _requests(facts))
    return not (record.is_proved and is_all_answered and not record.unresolved)


def label_key(labelled_at: float) -> str:
    return f"label:{labelled_at:.0f}"


def conflict_key(head: str) -> str:
    return f"conflict:{head}"


_Request = Comment | Review | Check | Literal["label", "conflict"]


def _after_its_end(pull: PullRequest, facts: Facts, record: IssueRecord) -> Decision:
    """Start afresh only on a later label, and never on work that was turned down."""
    key = _label_key(facts)
    is_relabelled = (facts.labelled_at or 0) > (pull.closed_at or pull.updated_at)
    is_handled = key in (*record.answered, *record.unresolved)
    if is_relabelled and not is_handled and (pull.state == "merged" or not facts.head):
        why = f"it was labelled again after #{pull.number} was {pull.state}"
        return Decision(action="work", why=why, keys=(key,), follows=pull.number)
    if pull.state == "merged":
        return _nothing(f"pull request #{pull.number} was merged")
    ways_on = "reopen it, or delete its branch and label the issue again"
    return _nothing(f"pull request #{pull.number} was closed: {ways_on}")


def _requests(facts: Facts) -> Iterable[tuple[str, _Request]]:
    """Yield all that asks for work now, handled or not, with its key."""
    if facts.labelled_at is not None:
        yield _label_key(facts), "label"
    for comment in facts.comments:
        yield f"comment:{comment.id}", comment
    approvals = {each.author: each.id for each in facts.reviews if each.verdict == "approved"}
    for review in facts.reviews:
        is_withdrawn = approvals.get(review.author, 0) > review.id
        if review.verdict in ("changes_requested", "commented") and not is_withdrawn:
            yield f"review:{review.id}", review
    for check in facts.checks:
        if check.state == "failure":
            yield f"check:{facts.head}:{check.name}", check
    if facts.has_conflict:
        yield conflict_key(facts.head), "conflict"


def _label_key(facts: Facts) -> str:
    return label_key(facts.labelled_at or 0)


def _needs_a_round(request: _Request) -> bool:
    """Whether this alone is a reason to change a proved pull request. A remark is not."""
    if isinstance(request, Review):
        return request.verdict == "changes_requested"
    return isinstance(request, Check) or request == "conflict"


def _is_a_persons(request: _Request) -> bool:
    return isinstance(request, Comment | Review) or request == "label"


def _has_a_person_asked(
    facts: Facts, record: IssueRecord, fresh: dict[str, _Request], waiting: dict[str, _Request]
) -> bool:
    """Whether someone has asked anew for all that is still open, even if it fell short before."""
    fell_short = any(key not in fresh and each != "label" for key, each in waiting.items())
    if not record.is_proved or fell_short:
        return any(map(_is_a_persons, fresh.values()))
    # On proved work, it takes the label to make a request of what was said before it.
    times = [each.created_at for each in fresh.values() if isinstance(each, Comment)]
    times += [each.at for each in fresh.values() if isinstance(each, Review)]
    return _label_key(facts) in fresh and any(at <= (facts.labelled_at or 0) for at in times)


def _why_work(record: IssueRecord, fresh: Iterable[_Request], continues: bool) -> str:
    if continues:
        return "its last attempt was cut short"
    if not (record.outcome or record.attempt):
        return "it is new"
    requests = list(fresh)
    failed = [each.name for each in requests if isinstance(each, Check)]
    reviews = sum(isinstance(each, Review) for each in requests)
    comments = sum(isinstance(each, Comment) for each in requests)
    causes = {
        f"{listed(failed, 3)} failed": failed,
        count(reviews, "new review"): reviews,
        count(comments, "new comment"): comments,
        "it conflicts with its base": "conflict" in requests,
        "it was labelled again": "label" in requests,
    }
    return "; ".join(words for words, applies in causes.items() if applies)


def _why_nothing(facts: Facts, record: IssueRecord) -> str:
    if not record.is_proved or (record.unresolved and record.outcome != Outcome.DONE):
        return f"it waits for a comment or the label again: {record.reason}"
    pull = facts.pull_request
    return f"pull request #{pull.number} waits for review" if pull else "it needed no change"


def _nothing(why: str) -> Decision:
    return Decision(action="nothing", why=why)
