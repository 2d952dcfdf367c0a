"""Markdown contracts as people write them."""

import codecs
from pathlib import Path

import pytest

SAMPLE = (Path(__file__).parent / "samples/auth_CONTRACT.md").read_text()
DONE = "# Goal text\n\n## Done when\n"


def items(loaded):
    """Each criterion as its text, or as its text and what decides it."""
    return [c.text if c.is_prose else (c.text, c.check or c.facts["exists"]) for c in loaded.contract.criteria]


def test_a_whole_contract(read):
    contract, settings, left_out, _ = loaded = read(SAMPLE)
    assert (contract.goal, contract.verify_command) == ("🔐 Add password reset", "pytest -q tests/auth")
    assert items(loaded) == [
        "A reset link is mailed, and it expires after one hour",
        ("Nothing logs a token", '! grep -rq "log.*token" src'),
        "The guide explains it\n- with a screenshot",
        ("the migration applies", "make migrate | tail -1"),
    ]
    assert [criterion.id for criterion in contract.criteria] == ["C1", "C2", "C3", "DB-1"]
    assert (contract.constraints, settings.max_turns) == (("Add no dependency",), 12)
    assert contract.instructions.startswith("People lock themselves out, and support resets passwords by hand.")
    assert left_out == ["line 29: Nice to have", "line 37: Non-goals", "line 45: Legend: [ ] open, [x] done"]
    assert not any(word in repr(contract) for word in ("old idea", "SMS", "sign-on", "example.com"))


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + SAMPLE.encode(),
        SAMPLE.replace("\n", "\r\n").encode(),
        SAMPLE.replace("\n", "\r").encode(),
        SAMPLE.replace("\n", "\r\n").encode("utf-16"),
        codecs.BOM_UTF16_BE + SAMPLE.encode("utf-16-be"),
        SAMPLE.replace("\n", "  \n").encode(),
        SAMPLE.replace("\n   ", "\n\t").encode(),
        SAMPLE.replace(" ", "\xa0").encode(),
        "".join(f"\x1b[1;32m{line}\x1b[0m\n" for line in SAMPLE.splitlines()).encode(),
    ],
    ids=["bom", "crlf", "cr", "utf-16", "utf-16-be", "trailing-spaces", "tabs", "no-break-spaces", "colour"],
)
def test_however_it_is_saved(read, saved):
    assert read(saved) == read(SAMPLE)


@pytest.mark.parametrize(
    "heading",
    [
        *("## DONE WHEN", "### definition of done:", "# Acceptance", "## 3. Success Criteria", "##Requirements"),
        *("## ✅ Completion criteria ##", "## :dart: Acceptance Criteria (all must pass)", "## IV) **Done when**"),
        *("Acceptance Criteria\n-----", "2. Done when\n=====", "**Done when:**", "**Definition of Done**:", "DoD"),
        *("__Success criteria__", "Requirements:", "The task is complete when:", "1. **Acceptance criteria**"),
        *("## Non-functional requirements", "## Acceptence Criteria", "## doneCriteria", "<h2>Done when</h2>"),
        *("✅ Done when:", "## Phase 2: exit criteria", "> **Done when**"),
    ],
)
def test_done_like_headings(read, heading):
    assert items(read(f"# Title\n\n## Notes\n- aside\n\n{heading}\n- one\n- two\n")) == ["one", "two"]


@pytest.mark.parametrize(
    "mark",
    [
        *("- ", "* ", "+ ", "• ", "– ", "1. ", "12) ", "(1) ", "a) ", "B. ", "iv. ", "1.2. ", "1.", "-", "✅ ", "☐ "),
        *("- [ ] ", "- [x] ", "* [X] ", "1. [~] ", "- [] ", "-[ ] ", "[ ] ", "    - ", "\t- ", "> - ", "-\xa0", "- ☐ "),
    ],
)
def test_any_bullet_and_any_box(read, mark):
    assert items(read(f"{DONE}{mark}one\n{mark}two\n  wrapped\n")) == ["one", "two wrapped"]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("- a\n  - check: `x`", [("a", "x")]),
        ("1. a\n  - **Check:** `x`", [("a", "x")]),
        ("- a\n  check: `x`\n- b", [("a", "x"), "b"]),
        ("- a\n- check: `x`", [("a", "x")]),
        ("- a\n  - verify: `x`", [("a", "x")]),
        ("- a (check: `x`)", [("a", "x")]),
        ("- a — check: ``echo `x` ``", [("a", "echo `x`")]),
        ("- a\n  - check: grep -q a b", [("a", "grep -q a b")]),
        ("- a\n  - check: `x &&\n    y`", [("a", "x && y")]),
        ("- a\n  - check:\n    ```sh\n    x\n    y\n    ```", [("a", "x\ny")]),
        ("- a\n  - check: `! x`\n  - check: `y`", [("a", "! x"), ("a", "y")]),
        ("- a\n  - exists: docs/a.md", [("a", "docs/a.md")]),
        ("- a\n  - check: `x`\n  - and b", [("a", "x"), "and b"]),
        ("- [ ] a\n  - [ ] b\n    - check: `x`", ["a", ("b", "x")]),
        ("- API:\n  - [ ] b\n  - [ ] c", ["API: b", "API: c"]),
        ("- prints\n  ```\n  hi\n  ```", ["prints\n```\nhi\n```"]),
        ("- a\n### Backend\n- b\n### Optional parameters\n- c", ["a", "Backend: b", "Optional parameters: c"]),
        ("### Login works\n### GET /users\nIt returns 200.", ["Login works", "GET /users: It returns 200."]),
        ("- a\n\n**Backend**\n- b", ["a", "Backend: b"]),
        ("- a\n---\n- b", ["a", "b"]),
        ("- a <!-- not\nthis --> too\n- keeps `<!-- this -->`", ["a too", "keeps `<!-- this -->`"]),
        ("All tests pass.", ["All tests pass."]),
        ("1. one 2. two", ["one 2. two"]),
        ("- takes a name (optional)\n- (optional) b\n- ~~c~~", ["takes a name (optional)"]),
        ("Criterion | Verify\n--|--\na | `x`\nb | by eye\n- c", [("a", "x"), "b; Verify: by eye", "c"]),
        ("```yaml\n- a\n- text: b\n  check: x\n```", ["a", ("b", "x")]),
    ],
)
def test_items(read, body, expected):
    assert items(read(f"{DONE}{body}\n")) == expected


@pytest.mark.parametrize(
    "body",
    [
        "- `rm -rf build` works",
        "- passes the type check: `mypy`",
        "- Verify: `total()` returns 3",
        "- [ ] Check: the page loads",
        "- a\n  - `make`",
        "- a\n\n```sh\nmake\n```",
        "- a\n\n## Usage\nRun `make`.\n```sh\nmake\n```",
        "| Command | Expected |\n|-|-|\n| `tool --bad` | exit 2 |",
        "- a\n\n## Example\n```yaml\nname: ci\non: push\nverify: make\n```",
        "- a\n\n```\nVerify: `make`\n```\n<!-- Verify: `make` -->",
    ],
)
def test_backticks_alone_run_nothing(read, body):
    contract = read(f"{DONE}{body}\n").contract
    assert contract.verify_command is None
    assert contract.criteria == contract.prose != ()


@pytest.mark.parametrize(
    "text",
    [
        "Verify: `make test`",
        "**Verify**: `make test`",
        "- Verify command: `make test`",
        "verifyCommand: make test",
        "Verify: run `make test`.",
        "Verify: `make test`\n---",
        "Verify:\n```\nmake test\n```",
        "## Verification\nRun this:\n```console\n$ make test\n3 passed\n```",
        "## Verify\n`make test`",
        "## Non-goals\n- b\n\nVerify: `make test`",
        "```yaml\nverify_command: make test\n```",
    ],
)
def test_the_verify_command(read, text):
    loaded = read(f"{DONE}- a\n{text}\n")
    assert (loaded.contract.verify_command, items(loaded)) == ("make test", ["a"])


@pytest.mark.parametrize(
    "text",
    [
        "## Non-Goals\n- b",
        "## Out of scope\n- [ ] b",
        "**Non-goals:**\n- b",
        "### Stretch goals\n- b\n#### Acceptance criteria\n- c",
        "### Polish (optional)\n- b",
        "- Optional:\n  - b",
        "## Legend\n- [x] done",
        "\nOptional: b",
    ],
)
def test_what_is_left_out_is_named(read, text):
    loaded = read(f"{DONE}- a\n{text}\n")
    assert (items(loaded), loaded.contract.instructions) == (["a"], "")
    assert loaded.left_out


@pytest.mark.parametrize(
    ("text", "goal", "expected"),
    [
        ("# Add optional fields\n- [ ] a\n- [x] b", "Add optional fields", ["a", "b"]),
        ("# Contract\n\nShip it.\n\nDone when: 1) a; 2) b", "Ship it.", ["a", "b"]),
        ("# Contract: ship it\n## Non-goals\n- x\n\n**Done when:**\n- a", "ship it", ["a"]),
        ("# Auth\n## Goal\nShip\nit.\n## Steps\n- x\n- a\n  - check: `y`", "Ship it.", [("a", "y")]),
        ("Goal: Ship it\nDone when:\n- a", "Ship it", ["a"]),
        ("- Goal: x\n- Done when:\n  - a\n  - b", "x", ["a", "b"]),
        ("# T\n```yaml\nGoal: Ship it\nDONE-CRITERIA: 1. a 2. b\n```", "Ship it", ["a", "b"]),
        ("---\ngoal: G\ndoneCriteria: [a]\n---\n# T\n## Done when\n- b", "G", ["a", "b"]),
        ("# T\n## Verification\n- `x`\n- `y`\n- by eye", "T", ["by eye", ("x", "x"), ("y", "y")]),
    ],
)
def test_other_layouts(read, text, goal, expected):
    loaded = read(text)
    assert (loaded.contract.goal, items(loaded)) == (goal, expected)


def test_ids_are_kept_unless_they_repeat(read):
    criteria = read(f"{DONE}- **AC-1:** a\n- b\n- C2. c\n- R1: d\n- R1: e").contract.criteria
    expected = [("AC-1", "a"), ("C3", "b"), ("C2", "c"), ("C4", "R1: d"), ("C5", "R1: e")]
    assert [(criterion.id, criterion.text) for criterion in criteria] == expected


def test_keys_in_the_body(read):
    contract, settings, *_ = read(f"Max turns: 7\nProtect: `a`, `b/**`\nHidden verify: `secret`\n{DONE}- a")
    assert (settings.max_turns, contract.protect, contract.hidden_verify) == (7, ("a", "b/**"), "secret")
    assert contract.goal == "Goal text"
    assert "secret" not in contract.instructions


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("# Title\n\nSome prose.\n\n## Non-goals\n- a", 1, "no criteria"),
        ("", 1, "no criteria"),
        (f"{DONE}- a\n  - check: `grep x f` prints nothing", 5, "not followed by just one command"),
        (f"{DONE}- a\n  - chekc: `x`", 5, "not a known label"),
        ("# T\nVerfy: `make`", 2, "not a known label"),
        ("# T\nVerify: `a` and `b`", 2, "not followed by just one command"),
        ("# T\nVerify: the page loads", 2, "not followed by just one command"),
        ("# T\nVerify: `a`\n\nVerify: `b`", 4, "verifyCommand is given twice"),
        ("---\nverify: a\n---\nVerify: `b`", 4, "verifyCommand is given twice"),
        ("---\ngoal: a\nmaxTruns: 3\n---\n", 3, "maxTruns is not a known key"),
        ("---\ngoal: a\n# T\n", 1, "front matter is never closed"),
        ("# T\n\n```yaml\ngoal: a\nverifyCommand: ! grep x f\n```", 5, "leading !"),
        ("# T\n\n```yaml\ngoal: a\nverifyComand: make\n```", 5, "verifyComand is not a known key"),
        (f"{DONE}- a\n```\n- b", 5, "fence is never closed"),
        (f"{DONE}- a\n<!--\n- b", 5, "comment is never closed"),
        (DONE + "".join("  " * depth + "- a\n" for depth in range(500)), 14, "nested more than 10 deep"),
        (b"# T\n\ncaf\x81", 1, "not UTF-8"),
        (f"{DONE}- a\0\n\n", 4, "NUL character"),
        (SAMPLE[:20].encode("utf-16-le"), 1, "NUL character"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_refusal_has_its_file_line_cause_and_remedy(refusal, text, line, cause):
    refused = refusal(text)
    assert refused.cause.startswith(f"CONTRACT.md:{line}: ")
    assert cause in refused.cause
    assert refused.remedy
