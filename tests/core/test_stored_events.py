"""Reading journals: lines of the last release, lines in any layout, and chosen kinds of event."""

import json

import pytest

from untildone.contract.model import Contract, Settings, Task
from untildone.core import events as on
from untildone.core.policies.tasks.board import Replanned, TaskMoved
from untildone.core.policies.tasks.policy import board_of
from untildone.store.codec import decode, encode
from untildone.store.folders import Project
from untildone.store.runs import Run, select_events

OLD_HOOK_WAITS = {"outcome": "paused", "reason": "the stop hook waits for your first prompt"}


def line(kind, **fields):
    return json.dumps({"type": kind, **fields}).encode()


def ended(**ending):
    return line("Ended", ending=ending, tree="t", head="h")


def stored_run(repo, *lines, lane="main", contract=None):
    folder = Project(repo.path).new_run(lane)
    Run.create(folder, on.Started(1, "0", folder.id, "/", "", contract or Contract(), Settings(), "t", "h", "me"))
    with folder.journal.open("ab") as journal:
        journal.writelines(each + b"\n" for each in lines)
    return folder


def test_an_old_endings_sentences_become_fields():
    assert decode(ended(**OLD_HOOK_WAITS)).ending.awaits_first_prompt
    assert not decode(ended(outcome="paused", reason="paused by the user")).ending.awaits_first_prompt
    assert decode(ended(outcome="stalled", reason="r", need="The agent asked: which?")).ending.quotes_agent
    assert not decode(ended(outcome="stalled", reason="r", need="Give a hint.")).ending.quotes_agent


def test_an_old_timeout_becomes_a_field_also_in_a_workers_event():
    checks = [{"id": "c", "status": "fail", "summary": summary} for summary in ("timed out after 1s", "exit 1")]
    gated = {"type": "Gated", "report": {"tree": "t", "work": "t", "checks": checks}}
    event = decode(line("Relayed", worker="w1", event=gated)).event
    assert [check.timed_out for check in event.report.checks] == [True, False]


@pytest.mark.parametrize(
    ("status", "evidence", "by_user"),
    [("done", "ticked by the user", True), ("blocked", "marked [!] in the checklist", True), ("done", "exit 0", False)],
)
def test_the_users_old_marks_become_a_field(repo, status, evidence, by_user):
    tasks = (Task("I1", "one", status=status, evidence=evidence), Task("I2", "two"))
    moved = line("TaskMoved", task="I2", status=status, evidence=evidence)
    folder = stored_run(repo, moved, contract=Contract(mode="punchlist", checklist="todo.md", tasks=tasks))
    assert [task.marked_by_user for task in board_of(Run.open(folder).state).tasks] == [by_user, by_user]


def test_the_order_of_keys_does_not_matter():
    stored = b'{ "at": 5.0, "event": {"text": "hi", "type": "Noted"}, "worker": "w1", "type": "Relayed" }'
    assert decode(stored) == on.Relayed("w1", on.Noted("hi", at=5.0), at=5.0)


def test_selected_events_include_the_workers_and_no_lookalikes(repo):
    own, relayed = Replanned("own", (), ()), Replanned("relayed", (), (), at=2.0)
    events = (own, on.Noted('"type":"Replanned"'), on.Relayed("w2", relayed, at=2.0), TaskMoved("a", "done"))
    folder = stored_run(repo, *map(encode, (on.Hired("w2", "attempt", "t", "t"), *events)))
    assert list(select_events(folder, Replanned)) == [("", own), ("w2", relayed)]


def test_a_hooks_run_is_known_by_its_journal_and_not_by_its_lane(repo):
    assert stored_run(repo, ended(**OLD_HOOK_WAITS), lane="hook-claude").is_hook
    assert not stored_run(repo, lane="hook-claude").is_hook
    assert not stored_run(repo, ended(outcome="done", reason="r"), lane="hook-claude").is_hook


def test_a_stop_hook_and_a_wrap_in_its_lane_keep_to_their_own_runs(repo):
    def wrap():
        return repo.wrap("true", "--lane", "hook-claude", "--max-iterations", "1").json["run"]

    first = wrap()
    assert repo.run("hook", "install", "claude", "--verify", "test -f ok", "--judge", "none").code == 0
    second = wrap()
    assert [(folder.id in (first, second), folder.is_hook) for folder in repo.folders()] == [
        (True, False),
        (False, True),
        (True, False),
    ]
