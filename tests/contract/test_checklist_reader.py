import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from untildone.contract.readers.checklist import Checklist
from untildone.errors import Invalid


def read(text):
    return Checklist(text.encode(), "list.md").tasks


def titles(text):
    return [task.title for task in read(text)]


@pytest.mark.parametrize(
    "bullet", ["- ", "* ", "+ ", "-", "1. ", "12) ", "(3) ", "1.2 ", "a. ", "iv) ", "• ", "", "> - ", "    - ", "### "]
)
def test_any_bullet_or_numbering(bullet):
    assert titles(f"{bullet}[ ] one\n{bullet}[x] two\n") == ["one", "two"]


def test_no_break_spaces_are_spaces_even_in_a_check_or_a_heading():
    typed = "- [ ] fix it\n  - check: `make a`\n\n## Nice to have\n- [ ] more\n"
    assert read(typed.replace(" ", "\xa0")) == read(typed)


def test_a_rule_under_an_item_is_no_part_of_it():
    assert titles("- [ ] one\n---\n- [ ] two\n") == ["one", "two"]


def test_marks():
    marks = {" ": "pending", "": "pending", "x": "done", "X": "done", " x": "done", "~": "pending", "!": "blocked"}
    marks |= {"?": "pending", "-": "pending", "✔️": "pending", "\xa0": "pending"}
    assert [task.status for task in read("".join(f"- [{mark}] item\n" for mark in marks))] == list(marks.values())


@pytest.mark.parametrize(
    "written",
    [
        "- [ ] fix it\n  - check: `make a`",
        "- [ ] fix it\n\t* **Check:** `make a`",
        "- [ ] fix it\n  check: make a",
        "- [ ] fix it\n- check: `make a`",
        "- [ ] fix\n  it\n\n  check: ``make a``",
        "- [ ] fix it (check: `make a`)",
        "- [ ] fix it — check: `make a`",
        "- [ ] fix it\n  - check:\n    ```sh\n    make a\n    ```",
    ],
)
def test_a_check_in_any_of_its_forms(written):
    first, second = read(f"{written}\n- [ ] run `make b` first\n")
    assert (first.title, first.ci_commands, second.ci_commands) == ("fix it", ("make a",), ())


def test_what_is_not_an_item():
    text = """---
title: list
---
# Release
[ ] open, [x] done, [~] partial

**Legend**

- [ ] open
- [x] done

- [ ] one
- [a](https://example.com) is a link
- a plain note
- [x] = done

[1] a footnote

```
- [ ] in a fence
```
<!--
- [ ] in a comment
-->
## Optional
- [ ] maybe
### More
- [ ] perhaps
## Make the API key optional
- [ ] two <!-- why -->
## Polish (optional)
- [ ] later

Optional chaining
-----------------
- [ ] three
"""
    assert titles(text) == ["one", "two <!-- why -->", "three"]


def test_nested_items_and_details_go_to_their_own_item():
    parent, child = read(
        "# Site\n- [ ] page\n  - [ ] tests\n    - check: `a`\n  - it loads\n    at once\n  - exists: `my page`\n"
    )
    assert (parent.validation_steps, parent.ci_commands) == (("it loads at once",), ("test -e 'my page'",))
    assert (child.ci_commands, child.line) == (("a",), 3)
    assert child.context[0].why.endswith("Site > page")


@pytest.mark.parametrize(
    ("raw", "message"),
    [
        (b"", "has no items"),
        (b"- no boxes\n", "has no items"),
        (b"- [ ] a\n  - check:\n", "list.md:2: cannot read this check"),
        (b"- [ ] a\n  - check: `x` and `y`\n", "list.md:2: cannot read this check"),
        (b"- [ ] a\n\n| [ ] | b |\n", "list.md:3: this box cannot be read"),
        (b"- [ ] a\n- **T2** [ ] b\n", "list.md:2: this box cannot be read"),
        (b"- [ ] a\n\x1b[31m- [ ] b\x1b[0m\n", "list.md:2: this box cannot be read"),
        (b"- [ ] a\n\x1b[31m- [ ]* b\x1b[0m\n", "list.md:2: this box cannot be read"),
        (b"- [ ] a\n\x1b[31m## Optional\x1b[0m\n", "list.md:2: the line starts with a colour code"),
        ("- [ ] a\n\u200b- [ ] b\n".encode(), "list.md:2: this box cannot be read"),
        (b"- [ ] a\n```\n- [ ] b\n", "list.md:2: this fence is never closed"),
        (b"- [ ] a\0", "not UTF-8"),
        pytest.param(b"- [ ] a\n" * 2001, "over 2,000 items", id="many"),
        pytest.param(b"- [ ] " + b"`" * 30_000, "line is over", id="long"),
    ],
)
def test_refusals(raw, message):
    with pytest.raises(Invalid, match=message):
        Checklist(raw, "list.md")


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("bom", "encoding"),
    [("", "utf-8"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-le"), ("\ufeff", "utf-16-be"), ("", "cp1252")],
)
def test_only_the_marks_and_the_reason_change(end, bom, encoding):
    def saved(text):
        return (bom + text.replace("\n", end)).encode(encoding)

    before = Checklist(saved("* [X] café  \n* [?] b\t\n\n10. [ ] c\n    wraps"), "list.md")
    a, b, c = before.tasks
    after = before.marked([a, replace(b, status="done"), replace(c, status="blocked", evidence="no\nkey")])
    assert after == saved("* [X] café  \n* [x] b\t\n\n10. [~] c\n    wraps\n    - untildone: no key")
    closed = Checklist(after, "list.md").marked([replace(a, status="pending"), replace(c, status="done")])
    assert closed == saved("* [ ] café  \n* [x] b\t\n\n10. [x] c\n    wraps")


LINES = st.sampled_from(
    [
        *("- [ ] a", "  - [x] b", "1. [~] c", "[!] d", "> - [ ] e", "## [ ] f", "- [ ] g check: `x`", "\t* [] h"),
        *("  - check: `y`", "    check: z", "  wraps", "lazy", "", "", "# Title", "## Optional", "  - note", "Legend:"),
    ]
)
REASONS = st.text(max_size=8) | st.sampled_from(["x\n- [ ] new", "check: `rm x`", "<!--", "```", "[x] [ ] [~]"])


@given(st.lists(LINES, max_size=12), st.lists(st.sampled_from(["done", "blocked", "pending"]), min_size=13), REASONS)
def test_marks_and_reasons_never_change_what_the_items_are(lines, statuses, reason):
    before = Checklist("\n".join(["- [ ] first", *lines]).encode(), "list.md")
    moved = [
        replace(task, status=status, evidence=reason) for task, status in zip(before.tasks, statuses, strict=False)
    ]
    after = Checklist(before.marked(moved), "list.md")
    assert [(t.title, t.ci_commands) for t in after.tasks] == [(t.title, t.ci_commands) for t in before.tasks]
    assert [t.status == "done" for t in after.tasks] == [t.status == "done" for t in moved]
    assert after.marked(moved) == after.raw
