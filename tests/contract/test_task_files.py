"""Other tools' task files, and that a file means one thing however it is given."""

import json
from pathlib import Path

import pytest

from untildone.contract.load import load
from untildone.contract.model import DEFAULT_ASK_BEFORE
from untildone.contract.readers.task_file import read_task_file
from untildone.contract.task_files import left_out_of
from untildone.errors import Invalid
from untildone.modes.mode import mode_of

SAMPLES = Path(__file__).parent / "task_files"
USES = ("contract", "plan", "checklist")


def sample(name):
    return (SAMPLES / name).read_text()


@pytest.fixture
def given(tmp_path):
    """The contract that a file makes as `--contract`, `--plan` or `--checklist`, and what is left out."""

    def given(use, content, name="tasks.md", **options):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        file, options = (name, options) if use == "contract" else (None, {use: name, **options})
        contract, _ = load(tmp_path, file, options)
        contract = mode_of(contract).prepare(contract, tmp_path)
        return contract, "\n".join(part for _, part in left_out_of(contract, tmp_path))

    return given


def commands(contract):
    of_tasks = (command for task in contract.tasks for command in task.ci_commands)
    return sorted(filter(None, (contract.verify_command, *(each.check for each in contract.criteria), *of_tasks)))


def work(contract):
    return " ".join([*(each.text for each in contract.criteria), *(task.title for task in contract.tasks)])


def order(contract):
    return {task.id: task.dependencies for task in contract.tasks if task.status not in ("done", "skipped")}


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize(
    "part",
    [
        *(f"## {title}\n- [ ] extra" for title in ("Future Enhancements", "Later", "Bonus", "Follow-ups", "Deferred")),
        *(
            f"## {title}\n- [ ] extra"
            for title in ("Optional: speed", "Phase 4: Nice to have", "Polish (optional, if time)")
        ),
        "## Out of Scope (for now)\n### Notes\n- [ ] extra",
        "**Stretch goals**\n- [ ] extra",
        "- Optional:\n  - [ ] extra",
        *(f"- [ ]{mark} extra" for mark in ("*", "\\* 1.2", " 1.2*", " (optional)", " T009 [P] Optional:")),
        "- [ ] ~~extra~~",
        "- [ ]* 2 More\n  - [ ] extra",
    ],
)
def test_the_same_parts_are_optional_and_are_named(given, use, part):
    contract, left_out = given(use, f"# Work\n\n- [ ] needed\n\n{part}\n")
    assert work(contract) == "needed"
    assert left_out.startswith("line 5: ")


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize(
    "text",
    [
        "# Follow-ups\n- [ ] needed",
        "# Work\n## Reject out of scope paths\n- [ ] needed",
        "# Work\n## Optional parameters\n- [ ] needed",
        "# Work\n**Optional**\n- [ ] extra\n\n- [ ] needed",
        "# Work\n- [ ] *needed*",
        "# Work\n- [ ] needed\n\n## Notes\n- [P] means parallel\n- [p] marks it too\n- [1] a source",
    ],
)
def test_the_same_parts_are_required(given, use, text):
    assert work(given(use, text)[0]).strip("*") == "needed"


def test_an_optional_item_of_a_numbered_list_takes_no_others_with_it(given):
    contract, _ = given("contract", "# T\n## Done when\n1. a\n\n2. **Demo (Optional)**\n   - b\n\n3. c\n")
    assert work(contract) == "a c"


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize(
    ("part", "expected"),
    [
        ("## Validation Commands\n- `make a`\n- `make b`", ["make a", "make b"]),
        ("## Validation\n```sh\nmake a\n```", ["make a"]),
        ("## Verification\n**Commands:**\n- `make a` -- expected: no errors\n- Lint: `make b`", ["make a", "make b"]),
        ("## 3. Verification\n- [ ] 3.1 Run `make a`", ["make a"]),
        ("## Validation Commands\n1. make a\n2. `own --x` - lint", ["make a", "own --x"]),
        ("## Quality Gates\n- `make a` - types", ["make a"]),
        ("- [ ] b\n  - Validation: `make a`", ["make a"]),
        ("## Done when\n```yaml\n- {text: b, verify: make a}\n- {text: c, verify: by eye}\n```", ["make a"]),
        ("Verify: `make a`", ["make a"]),
        ("**Validation**: `make a`", ["make a"]),
        ("```yaml\nexit_criteria:\n  commands_succeed: [make a]\n```", ["make a"]),
        ("## Done when\n```yaml\n- description: it builds\n  command: make a\n  owner: me\n```", ["make a"]),
        ("- [ ] b\n  - verify: `make a`", ["make a"]),
        ("- [ ] b (check: `make a`) and more", ["make a"]),
        ("- [ ] Update the notes check: `grep -q 1.2 NEWS`", ["grep -q 1.2 NEWS"]),
        ("- [ ] Verify: `make a`", ["make a"]),
    ],
)
def test_the_same_commands_run(given, use, part, expected):
    assert commands(given(use, f"# Work\n\n- [ ] needed\n\n{part}\n")[0]) == expected


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize(
    ("part", "code"),
    [
        ("- [ ] Do a smoke check: `{}` with the sound off", "make a"),
        ("- [ ] Do a smoke check: `{}`\n  with the sound off", "make a"),
        ("- [ ] Manual smoke check: `{}`", "make a"),
        ("- [ ] Re-check: `{}`", "make a"),
        ("- [ ] **Format check**: `{}`", "make format"),
        ("- [ ] Add a health check: `{}`", "GET /up"),
        ("- [ ] Run the migration check: `{}`", "make migrate"),
        ("- [ ] Tidy up, check: `{}` and then rest", "make a"),
        ("- [ ] Skip it if the file exists: `{}`", "seed"),
        ("- [ ] b\n  - Verify: `{}` returns 3", "total()"),
        ("## Files\n- Validation: `{}`", "src/rules.ts"),
        ("## Files\n- Verify: `{}`", "scripts/verify.sh"),
        ("## Parts\n- Model: `src/a.py`\n- Verification: `{}`", "./check.sh"),
        ("## Files\n- Check: `{}`", "src/check.ts"),
        ("- [ ] b\n  - Check: `{}` is called once", "save()"),
        ("## Code\n**Verify:** `{}`", "src/verify.ts"),
        ("## Files\n- Test command: `{}`", "tests/run"),
        ("## Testing\n- `{}`", "make a"),
        ("## Stack\n- Validation: `{}`", "zod"),
        ("**Validation**: `{}`", "src/rules"),
        ("## Verification\n- `{}` -- expected: fails with exit 2", "make bad"),
        ("## Verification\n- [ ] Run `{}`", "npm run dev"),
    ],
)
def test_what_is_not_plainly_a_command_is_named_and_not_run(given, use, part, code):
    contract, left_out = given(use, f"# Work\n\n- [ ] needed\n\n{part.format(code)}\n")
    assert commands(contract) == []
    assert code in left_out


@pytest.mark.parametrize(
    ("part", "named"),
    [
        ("  - check: the page loads", "the page loads"),
        ("- [ ] b (depends on the schema)", "depends on the schema"),
        ("  - chekc: `make a`", "make a"),
        ("  ```sh\n  make a\n  ```", "a sh fence"),
        ("- forgot the box", "forgot the box"),
        ("\n☐ pictured", "pictured"),
        ("- [ ] b (depends on T9)", "T9"),
        ("\n## Dependencies\nThe second needs the first.", "Dependencies"),
        ("\n```\n- [ ] fenced\n```", "checkboxes in a fence"),
        ("\nVerify: the page loads", "the page loads"),
        ("\nMax turns: 5", "maxTurns"),
    ],
)
def test_a_checklist_names_what_it_does_not_use(given, part, named):
    contract, left_out = given("checklist", f"- [ ] a\n{part}\n")
    assert commands(contract) == []
    assert named in left_out


@pytest.mark.parametrize("use", USES)
def test_front_matter_of_another_tool_is_left_out_and_a_near_miss_is_an_error(given, use):
    front = "---\nstatus: new\nmodel: big\nowner: me\nabout: see #12: it\nprotect: [a]\n{}---\n- [ ] needed\n"
    contract, left_out = given(use, front.format(""))
    assert contract.protect == ("a",)
    assert left_out == "line 2: status\nline 3: model\nline 4: owner\nline 5: about"
    for key, meant in [("verfy", "verifyCommand"), ("gaol", "goal"), ("askBefor", "askBefore")]:
        with pytest.raises(Invalid, match=f"tasks.md:7: {key} is not a known key. Did you mean {meant}"):
            given(use, front.format(f"{key}: x\n"))


@pytest.mark.parametrize("use", USES)
def test_a_heading_about_validating_input_gives_no_command(given, use):
    assert commands(given(use, "- [ ] a\n\n## Validation\n- `email`\n\n```\nname: required\n```\n")[0]) == []


@pytest.mark.parametrize("use", USES)
def test_boundaries_apply_and_keep_their_sense(given, use):
    text = "- [ ] a\n\n## Do not touch\n- vendor/\n\n## Constraints\n- Add no dependency\n\nProtect: `a.lock`\n"
    contract, _ = given(use, text)
    assert (contract.constraints, contract.protect) == (("Do not touch: vendor/", "Add no dependency"), ("a.lock",))


def test_a_plan_in_a_file_with_another_suffix(given):
    assert work(given("plan", "# why\n- {id: a, title: it}\n", "plan.md")[0]) == "it"
    assert work(given("plan", "- [ ] it\n", "plan.txt")[0]) == "it"
    with pytest.raises(Invalid, match="no items"):
        given("plan", "---\nid: 7\n---\n# Story\nSome words.\n", "story.md")


@pytest.mark.parametrize("use", USES)
def test_words_that_other_tools_use_too_are_theirs_in_their_front_matter(given, use):
    contract, left_out = given(use, "---\nwave: 1\nplan: 01\nbranch: a/b\nscope: small\nmode: yolo\n---\n- [ ] a\n")
    assert (contract.scope, left_out.count("line")) == ((), 5)
    assert given(use, "---\nwave: 1\nscope:\n  - src\n---\n- [ ] a\n")[0].scope == ("src",)


def test_a_yaml_contract_may_have_bookkeeping_and_no_other_unknown_key(given):
    assert given("contract", "status: draft\nverify: make\n", "c.yaml")[1] == "line 1: status"
    with pytest.raises(Invalid, match="frobnicate is not a known key"):
        given("contract", "frobnicate: 1\nverify: make\n", "c.yaml")
    with pytest.raises(Invalid, match="no key of a contract, only stories"):
        given("contract", "stories: [a]\n", "c.yaml")


def test_a_task_file_cannot_choose_the_judge_or_the_mode(given, tmp_path):
    contract, left_out = given("checklist", "---\njudgeCmd: 'true'\nmode: agent\n---\n- [ ] a\n")
    assert (contract.mode, left_out) == ("punchlist", "line 2: judgeCmd\nline 3: mode")
    assert load(tmp_path, None, {"checklist": "tasks.md"})[1].judge_cmd is None


@pytest.mark.parametrize("use", USES)
def test_a_command_that_an_option_replaces_is_named(given, use):
    contract, left_out = given(use, "Verify: `make a`\n\n- [ ] b\n", verify="make b")
    assert (commands(contract), left_out) == (["make b"], "the verify command `make a` (another is given)")


def test_a_command_of_one_phase_does_not_hold_back_the_others(given):
    contract, _ = given("checklist", "## One\n- [ ] a\n\n## Two\n- [ ] b\n\n**Verify:** `make b`\n")
    assert (contract.verify_command, commands(contract)) == (None, ["make b"])


def test_spec_kit_goes_in_order_but_for_parallel_neighbours(given):
    contract, left_out = given("checklist", sample("spec_kit.md"))
    assert order(contract) == {
        "I2": ("I1",),
        "I3": ("I1",),
        "I4": ("I2", "I3"),
        "I5": ("I4",),
        "I6": ("I2", "I4", "I5"),
    }
    assert (contract.goal, contract.criteria) == ("Complete every item of tasks.md", ())
    assert left_out == "line 2: description"


def test_dependencies_that_make_a_cycle_are_named(given):
    contract, left_out = given("checklist", "- [ ] 1. a (depends on 2)\n- [ ] 2. b\n  - Depends on: 1\n")
    assert order(contract) == {"I1": (), "I2": ()}
    assert "cycle" in left_out


def test_kiro_has_optional_tasks_and_nests_by_number(given):
    contract, left_out = given("checklist", sample("kiro.md"))
    assert work(contract) == "1. Store the tides 1.1 Add the table 2. Show the tides 2.1 Draw the chart"
    assert order(contract) == {"I1": ("I2",), "I2": (), "I3": ("I4",), "I4": ()}
    assert [part.split(":")[0] for part in left_out.splitlines()] == ["line 7", "line 12", "line 14"]


def test_openspec(given):
    contract, _ = given("checklist", sample("openspec.md"))
    assert [task.ci_commands for task in contract.tasks] == [(), (), ("make test",), ()]
    assert contract.tasks[3].title == "2.2 Manual smoke check: `kiosk --demo` with the sound off"


@pytest.mark.parametrize("use", ["plan", "checklist"])
def test_a_bmad_story_has_criteria_and_its_subtasks_come_first(given, use):
    contract, _ = given(use, sample("bmad.md"))
    assert order(contract) == {"I1": ("I2", "I3"), "I2": (), "I3": (), "I4": ()}
    assert ([each.text for each in contract.criteria], commands(contract)) == (["A berth cannot be booked twice"], [])


def test_boxes_that_a_contract_does_not_hold_the_work_to_are_named(given):
    assert "line 11: a checkbox, and 3 more" in given("contract", sample("bmad.md"))[1]


def test_a_section_of_ralphex_is_one_item(given):
    contract, left_out = given("checklist", sample("ralphex.md"))
    first, second = contract.tasks
    assert first.validation_steps == ("Define the record", "Parse the file", "Add tests")
    assert (second.title, second.dependencies) == ("Task 2: Verify acceptance criteria", ("I1",))
    assert (commands(contract), left_out) == (["test ! -f broken", "test -f built"], "line 19: Post-Completion")


def test_criteria_and_boundaries_in_a_fence(given):
    contract, left_out = given("contract", sample("exit_criteria.md"))
    assert (contract.scope, contract.criteria[0].facts) == (("reports/",), {"exists": "reports/year.txt"})
    assert commands(contract) == ["grep -Eq -- 'total: [0-9]+' reports/year.txt", "test -s reports/year.txt"]
    assert "line 26: qa_scores" in left_out


@pytest.mark.parametrize("use", USES)
def test_taskmaster(given, use):
    contract, left_out = given(use, sample("taskmaster.json"), "tasks.json")
    assert list(order(contract).items()) == [
        ("3.1", ("3.2", "1")),
        ("3.2", ("1",)),
        ("3", ("1", "3.1", "3.2")),
        ("2", ()),
    ]
    assert (contract.kind, commands(contract)) == ("plan", [])
    assert "Run `make import`" in contract.tasks[2].validation_steps[1]
    assert left_out.splitlines() == [
        "the tag spike (the current tag is master)",
        "4 Print labels (deferred)",
        "5 Colour the labels (it waits for 4, which is left out)",
    ]


def test_taskmaster_without_tags_with_another_tag_and_with_a_long_history(given, tmp_path):
    tagged = json.loads(sample("taskmaster.json"))
    expected = order(given("plan", json.dumps(tagged), "tasks.json")[0])
    tagged["master"]["tasks"] += [
        {"id": n, "title": "old", "status": "done", "details": "\b" * 99} for n in range(9, 2999)
    ]
    assert order(given("plan", json.dumps(tagged["master"]), "tasks.json")[0]).keys() == expected.keys()
    (tmp_path / ".taskmaster").mkdir()
    (tmp_path / ".taskmaster/state.json").write_text('{"currentTag": "spike"}')
    assert work(given("plan", sample("taskmaster.json"), ".taskmaster/tasks/tasks.json")[0]) == "Try a queue"


@pytest.mark.parametrize("use", USES)
def test_beads(given, use):
    contract, left_out = given(use, sample("issues.jsonl"), "issues.jsonl")
    assert order(contract) == {"zoo-1": ("zoo-2", "zoo-1.1"), "zoo-1.1": ("zoo-2",), "zoo-2": ("zoo-3",)}
    assert contract.tasks[2].validation_steps == ("One line a day", "Sunday is there")
    assert left_out.splitlines() == [
        "line 3: the link of zoo-2 to zoo-4 (related sets no order)",
        "line 5: zoo-4 Sell tickets (deferred)",
    ]


def test_beads_as_one_list_and_taskmaster_with_decimal_ids(given):
    lines = sample("issues.jsonl")
    listed = json.dumps([json.loads(line) for line in lines.splitlines()], indent=2)
    assert order(given("plan", listed, "issues.json")[0]) == order(given("plan", lines, "issues.jsonl")[0])
    decimal = json.dumps(json.loads(sample("taskmaster.json"), parse_int=float))
    assert given("plan", decimal, "t.json") == given("plan", sample("taskmaster.json"), "t.json")


@pytest.mark.parametrize("use", USES)
def test_pi_until_done(given, use):
    contract, _ = given(use, sample("pi_tasks.yaml"), "tasks.yaml")
    assert (contract.goal, contract.verify_command) == ("Move the cache", "test -f T-001")
    assert [each.text for each in contract.criteria] == ["nothing reads the old folder"]
    assert "deleting the archive" in contract.ask_before


def test_a_plan_only_adds_to_ask_before_and_names_what_cannot_apply(given):
    contract, _ = given("plan", sample("pi_tasks.yaml"), "tasks.yaml")
    assert contract.ask_before == (*DEFAULT_ASK_BEFORE, "deleting the archive")
    contract, left_out = given("plan", sample("pi_tasks.yaml"), "tasks.yaml", judge="none", ask_before=[])
    assert (contract.criteria, contract.ask_before) == ((), ())
    assert "nothing reads the old folder (only a judge can decide it)" in left_out
    assert "askBefore: deleting the archive" in left_out


def test_a_task_may_have_another_tools_keys(given):
    contract, left_out = given("plan", "- {id: a, title: t, description: why, assignee: me, run: make}", "p.yaml")
    assert (contract.tasks[0].context[0].why, commands(contract)) == ("why", [])
    assert left_out == "line 1: assignee\nline 1: run"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.json", '{"features": [{"name": "a"}], "v": 1}', "it has no key `tasks`, only features, v"),
        ("t.json", '[{"steps": ["a"], "passes": false}]', "no id and no title, only steps, passes"),
        ("t.json", '{"tasks": {"a": {"title": "t"}}}', "`tasks` is not a list"),
        ("t.json", '{"a": {"tasks": [{"id": 1}]}, "b": {"tasks": []}}', "none of Taskmaster's tags is current: a, b"),
        ("t.json", '{"master": {"tasks": [{"id": 1}]}}', "a task of Taskmaster's has no id or no title"),
        ("t.jsonl", '{"role": "user"}', "t.jsonl:1: this is no issue of Beads"),
        ("t.jsonl", '{"id": "a", "title": "t"}\n<<<<<<< HEAD', "t.jsonl:2: this line is not one JSON object"),
        ("t.yaml", "just words", "this is text"),
        ("t.md", "# App\n## Future work\n- [ ] a", "To work on Future work, rename that section"),
        ("t.md", "# Plan\n1. Do it", "no items"),
    ],
)
def test_an_unknown_shape_gets_its_true_reason(given, name, content, cause):
    with pytest.raises(Invalid, match=cause):
        given("plan", content, name)


@pytest.mark.parametrize("name", sorted(path.name for path in SAMPLES.iterdir() if "exit" not in path.name))
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_however_it_is_saved(tmp_path, name, encoding):
    (tmp_path / name).write_bytes(sample(name).replace("\n", "  \r\n").encode(encoding))
    assert read_task_file(tmp_path / name, name, as_plan=True) == read_task_file(SAMPLES / name, name, as_plan=True)
