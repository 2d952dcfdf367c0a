import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from untildone.contract.graph import flaw_of
from untildone.contract.model import Contract, Task
from untildone.contract.readers.replan import read_operations
from untildone.core.policies.tasks.board import users_commands
from untildone.core.policies.tasks.replan import describe, replan
from untildone.errors import Invalid

PLAN = (
    Task("a", "closed", status="done", ci_commands=("check a",)),
    Task("b", "begun", status="in_progress", dependencies=("a",), ci_commands=("check b",), guardrails=("no SQL",)),
    Task("c", "loose", dependencies=("b",)),
    Task("d", "judged", dependencies=("c",), validation_steps=("reads well",)),
    Task("e", "test", phase="red", dependencies=("a",)),
    Task("f", "stuck", status="blocked", ci_commands=("check f",)),
)


def after(source, tdd=False):
    return {task.id: task for task in replan(PLAN, read_operations(source), Contract(tasks=PLAN, tdd=tdd))}


def test_insert_places_a_task_and_marks_its_commands_as_the_agents():
    tasks = after("insert: {id: n, title: t, dependencies: [b], blocks: [c], ciCommands: [make]}")
    assert (tasks["n"].agent_commands, tasks["c"].dependencies) == (("make",), ("b", "n"))


def test_remove_hands_its_dependencies_to_its_dependents():
    tasks = after("remove: c")
    assert "c" not in tasks
    assert tasks["d"].dependencies == ("b",)


def test_replace_keeps_the_users_checks_and_guardrails():
    tasks = after("replace: b\nwith: {id: n, title: other, ciCommands: ['true']}")
    assert (tasks["n"].ci_commands, tasks["n"].agent_commands) == (("check b", "true"), ("true",))
    assert (tasks["n"].guardrails, tasks["n"].dependencies, tasks["c"].dependencies) == (("no SQL",), ("a",), ("n",))


def test_the_last_part_of_a_split_comes_last_and_answers_for_the_checks():
    tasks = after("split: b\ninto: [{id: b1, title: t}, {id: b2, title: u}]")
    assert list(tasks)[:4] == ["a", "b1", "b2", "c"]
    assert (tasks["b1"].ci_commands, tasks["b2"].ci_commands) == ((), ("check b",))
    assert (tasks["b2"].dependencies, tasks["c"].dependencies) == (("a", "b1"), ("b2",))


def test_merge_and_reorder():
    source = "- {merge: [b, f], into: {id: m, title: both}}\n- {reorder: e, dependencies: [m]}"
    tasks = after(source)
    assert (tasks["m"].ci_commands, tasks["c"].dependencies) == (("check b", "check f"), ("m",))
    assert tasks["e"].dependencies == ("m",)
    assert list(map(describe, read_operations(source))) == ["merge b, f into m (both)", "reorder e: after m"]


def test_a_judged_task_cannot_be_turned_into_one_that_needs_no_judge():
    task = after("replace: d\nwith: {title: t, phase: analysis, ciCommands: ['true']}")["d"]
    assert (task.phase, task.validation_steps, users_commands(task)) == ("none", ("reads well",), ())


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("", "needs from 1 to 100"),
        ("drop: c", "exactly one of the keys"),
        ("split: c", "split needs `into`"),
        ("{split: c, into: [{id: n, title: t}]}", "split one into several"),
        ("insert: {id: n, title: t, status: done}", "always pending"),
        ("insert: {id: a, title: t}", "the id a is in use"),
        ("insert: {id: n, title: t, blocks: [a]}", "a closed task cannot change"),
        ("{replace: a, with: {title: t}}", "a closed task cannot change"),
        ("remove: b", "only a pending or blocked task"),
        ("remove: f", "checks that the user wrote"),
        ("remove: d", "checks that the user wrote"),
        ("[{replace: f, with: {id: n, title: t}}, {remove: n}]", "Operation 2 .* checks that the user wrote"),
        ("{merge: [d, f], into: {id: m, title: t}}", "cannot stand in for its steps"),
        ("{reorder: b, dependencies: [d]}", "cycle"),
        ("{reorder: b, dependencies: [z]}", "unknown task z"),
        ("[{remove: c}, {remove: c}]", "Operation 2 .* no task c"),
    ],
)
def test_refusals(source, message):
    with pytest.raises(Invalid, match=message):
        after(source)


def test_test_first_order_cannot_be_replanned_away():
    assert "e" not in after("remove: e")
    assert after("{replace: e, with: {title: t, phase: none}}", tdd=True)["e"].phase == "red"
    for source in ("remove: e", "{merge: [e, c], into: {id: m, title: t}}"):
        with pytest.raises(Invalid, match="tests come first"):
            after(source, tdd=True)


IDS = st.sampled_from("bcdefamnop")
NEW = st.fixed_dictionaries(
    {"id": st.sampled_from("mnopqrbc"), "title": st.just("t")},
    optional={"dependencies": st.lists(IDS, max_size=1), "blocks": st.lists(IDS, max_size=1), "check": st.just("true")},
)
OPERATIONS = st.one_of(
    st.fixed_dictionaries({"insert": NEW}),
    st.fixed_dictionaries({"remove": IDS}),
    st.fixed_dictionaries({"replace": IDS, "with": NEW}),
    st.fixed_dictionaries({"split": IDS, "into": st.lists(NEW, min_size=2, max_size=3)}),
    st.fixed_dictionaries({"merge": st.lists(IDS, min_size=2, max_size=3, unique=True), "into": NEW}),
    st.fixed_dictionaries({"reorder": IDS, "dependencies": st.lists(IDS, max_size=2)}),
)


@settings(max_examples=150)
@given(st.lists(st.lists(OPERATIONS, min_size=1, max_size=2), min_size=4, max_size=12))
def test_no_series_of_replans_breaks_the_plan_or_loses_a_check(batches):
    tasks = PLAN
    for batch in batches:
        operations = read_operations(json.dumps(batch))
        try:
            tasks = replan(tasks, operations, Contract(tasks=PLAN, tdd=True))
        except Invalid:
            continue
        still_open = [task for task in tasks if task.status != "done"]
        assert flaw_of(tasks) is None
        assert [task for task in tasks if task.status == "done"] == [PLAN[0]]
        assert sorted(command for task in still_open for command in users_commands(task)) == ["check b", "check f"]
        assert any("reads well" in task.validation_steps and not users_commands(task) for task in still_open)
        assert any(task.phase == "red" for task in still_open)
