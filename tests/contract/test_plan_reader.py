import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from untildone.contract.graph import MOST_TASKS, stages
from untildone.contract.model import Prerequisite, Reference
from untildone.contract.readers.plan import tasks_from
from untildone.contract.readers.task_file import read_task_file
from untildone.contract.readers.yaml_text import read_yaml
from untildone.errors import Invalid

AS_PI_WRITES_IT = """\
generated: 2026-01-05T10:00:00.000Z
goalId: ""
goal: Cache the
  lookups
doneCriteria: |-
  1. npm test passes
verifyCommand: npm test
phase: red
askBefore: []
budget: {used: 1, max: 20}
currentTaskId: null
tasks:
  - id: T-001
    title: Find the callers
    phase: analysis
    status: done
    dependencies: []
    blocks:
      - T-002
    prerequisites:
      - description: the repository is cloned
        cleared: true
    validationSteps: [List them]
    ciCommands: []
    styleguideRules: []
    guardrails: [Edit nothing]
    learnings: [There are two]
    gotchas: []
    context:
      - path: src/a.ts
        why: the first caller
      - url: https://example.com
        why: ""
    notes: ""
  - id: T-002
    title: Tidy up
    phase: cleanup
    status: in_progress
    ciCommands:
      - npm test --
        tests/a.test.ts
    notes: half done
"""


def read(source):
    return tasks_from(read_yaml(source, "plan.yaml"), "plan.yaml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_of_pi_until_done_loads(tmp_path, encoding):
    (tmp_path / "tasks.yaml").write_bytes(AS_PI_WRITES_IT.replace("\n", "\r\n").encode(encoding))
    (first, second), fields, _ = read_task_file(tmp_path / "tasks.yaml", "tasks.yaml", as_plan=True)
    assert (fields["goal"], fields["verify_command"]) == ("Cache the lookups", "npm test")
    assert (first.status, first.phase, first.line) == ("done", "analysis", 13)
    assert first.prerequisites == (Prerequisite("the repository is cloned", True),)
    assert first.context == (Reference("src/a.ts", why="the first caller"), Reference(url="https://example.com"))
    assert (second.phase, second.dependencies, second.learnings) == ("refactor", ("T-001",), ("half done",))
    assert second.ci_commands == ("npm test -- tests/a.test.ts",)


def test_keys_and_values_as_people_type_them():
    tasks = read(
        "- {ID: 1.10, Title: a, ci_commands: true, status: In Progress}\n- {id: 2, title: b}\n"
        "- id: 3\n  title: c\n  depends-on: 1.10, 2\n  files: src/**\n"
    )
    assert (tasks[0].id, tasks[0].ci_commands, tasks[0].status) == ("1.10", ("true",), "in_progress")
    assert (tasks[2].dependencies, tasks[2].files) == (("1.10", "2"), ("src/**",))
    assert [[task.id for task in stage] for stage in stages(tasks)] == [["1.10", "2"], ["3"]]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("", "plan.yaml:1: the plan has no tasks"),
        ("tasks: []", "the plan has no tasks"),
        ("- just text", "plan.yaml:1: a task must be a mapping"),
        ("- id: a", "a task has no title"),
        ("- id: a b\n  title: t", "id cannot be 'a b'"),
        ("- id: a\n  title: t\n  ciComands: [x]", r"plan.yaml:3: .*Did you mean ciCommands\?"),
        ("- id: a\n  title: t\n  ciCommands: [x]\n  ci_commands: [y]", "plan.yaml:4: ci_commands repeats"),
        ("- id: a\n  title: t\n  ciCommands:\n  - ! grep x f", "plan.yaml:4: "),
        ("- id: a\n  title: t\n  status: nearly", "plan.yaml:3: status must be one of"),
        ("- {id: a, title: t}\n- {id: a, title: u}", "plan.yaml:2: the id a is used twice"),
        ("- {id: a, title: t, dependencies: [z]}", "a depends on the unknown task z"),
        ("- {id: a, title: t, blocks: [z]}", "a blocks the unknown task z"),
        ("- {id: a, title: t, dependencies: [a]}", "cycle: a -> a"),
        ("- {id: a, title: t, dependencies: [b], blocks: [b]}\n- {id: b, title: u}", "cycle: a -> b -> a"),
    ],
)
def test_a_bad_plan_is_refused_with_its_line_and_cause(source, message):
    with pytest.raises(Invalid, match=message):
        read(source)


def test_the_longest_chain_loads_and_one_more_task_does_not():
    chain = [{"id": f"t{n}", "title": "t", "dependencies": [f"t{n - 1}"][:n]} for n in range(MOST_TASKS + 1)]
    assert len(stages(tasks_from(chain[:-1], "plan.yaml"))) == MOST_TASKS
    with pytest.raises(Invalid, match="over 2,000 tasks"):
        tasks_from(chain, "plan.yaml")


KEYS = st.sampled_from(["tasks", "id", "title", "blocks", "context", "prerequisites", "phase", "path", "cleared"])


@given(st.recursive(st.text("ab, \0", max_size=3), lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner)))
def test_any_shape_gives_tasks_or_a_refusal(junk):
    task = {"id": "a", "title": "t"} | (junk if isinstance(junk, dict) else {"context": junk})
    for raw in (junk, [task]):
        with contextlib.suppress(Invalid):
            assert all(each.id and each.title for each in tasks_from(raw, "plan.yaml"))
