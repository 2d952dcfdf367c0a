"""Text on its way from the forge to a prompt, and from a run to the forge."""

import re

import pytest
from markdown_it import MarkdownIt

from untildone.contract.model import Contract
from untildone.contract.readers.issue import read_issue
from untildone.core.accepted_edits import AcceptedEdit
from untildone.core.criteria import CriterionStatus
from untildone.core.gate_report import Check
from untildone.core.outcome import Outcome
from untildone.core.parts.budget import Spend
from untildone.system.references import JOINER, without_references
from untildone.views.reports import pull_request
from untildone.views.result import Result

ACTIVE = (
    "@writer fixes #2 and owner/other#3, GH-4, !5 ![x](http://127.0.0.1:9/a.png) <img src=x> [a](b) "
    "http://127.0.0.1:9/o/r/issues/6 www.example.com a@example.com :tada: [[Wiki]] $x$ | **b** [skip ci] ``` </sub>"
)


@pytest.mark.parametrize(
    "markdown",
    [
        "seen <!-- SECRET --> text",
        "seen\n\n<!--\nSECRET\n\nSECRET\n-->",
        "seen\n\n<!-- never closed\n\nSECRET",
        "> seen <!-- SECRET\n> SECRET -->",
        "- seen\n  <!-- SECRET -->",
        "seen \\`<!-- SECRET -->\\`",
        "seen\n\n[//]: # (SECRET)",
        'seen [a](http://b "SECRET") [](http://SECRET) ![SECRET](c.png)',
        'seen <span title="a > SECRET">x</span> <SECRET-and-much-more-than-a-tag>',
        "<div title='SECRET'>seen<?php SECRET ?><![CDATA[SECRET]]><script>SECRET</script></div>",
        "| seen |\n|---|\n| a | SECRET |",
        "```sh SECRET\nseen\n```",
        "seen\n\n[^unused]: SECRET words",
    ],
)
def test_what_the_page_hides_is_left_out(markdown):
    text = read_issue(markdown).text
    assert "seen" in text and "SECRET" not in text


def test_invisible_characters_are_left_out():
    assert read_issue("a\u200bb\U000e0041&#xE0042;\u202ec").text == "abc"


@pytest.mark.parametrize(
    "markdown",
    [
        "Keep `<!-- this -->` and Vec<String>",
        "```html\n<!-- this -->\n```",
        "# Title\n\n1. one\n   - **two**\n2. [three](http://x)\n\n> four",
    ],
)
def test_what_the_page_shows_stays(markdown):
    assert read_issue(markdown).text == markdown


@pytest.mark.parametrize(
    ("markdown", "criteria"),
    [
        ("## Acceptance criteria\n- [ ] One\n- [x] Two\n## Notes\n- Three", ("One", "Two")),
        ("## Done when\nAll of:\n### API\n1. One\n   - and more\n# Next\n- Two", ("One - and more",)),
        ("**Definition of done:**\n- One\n\nBy the way:\n- Two", ("One",)),
        ("- [x] I have searched the issues\n- [ ] I will send a pull request", ()),
        ("## Done when\n<!--\n- One\n-->\n- Two", ("Two",)),
    ],
)
def test_criteria_are_the_items_under_their_heading(markdown, criteria):
    assert read_issue(markdown).criteria == criteria


def test_a_commit_message_reads_the_same_and_refers_to_nothing():
    text = without_references(f"{ACTIVE}\nCo-authored-by: A\nskip-checks: true")
    assert text.replace(JOINER, "").startswith(ACTIVE)
    assert not re.search(r"@\w|[#!]\d|GH-\d|/issues/\d|\[skip ci|Co-authored|skip-checks", text)


def _result(rows, text=ACTIVE):
    return Result(
        outcome=Outcome.STALLED,
        exit_code=4,
        reason=text,
        criteria=[CriterionStatus(f"C{n}", text, "pass" if n else "fail", text) for n in reversed(range(rows))],
        checks=[Check("verify", "fail", text, output=text * 100)],
        accepted_edits=[AcceptedEdit("judge", text, (), text, text * 100)] * rows,
        known_failures=[text] * rows,
    )


def test_no_text_of_a_run_takes_effect_in_the_body():
    body = pull_request.body(_result(2), Contract(ACTIVE), "abc", Spend(), 1, 65_536)
    html = MarkdownIt("commonmark").enable("table").render(body)
    assert re.findall(r"@\w|[#!]\d|GH-\d", body) == ["#1"]
    assert "<a " not in html and "<img" not in html and html.count("</sub>") == 1
    assert not re.search(r"://|www\.|:tada:|\[\[", re.sub(r"(?s)<pre>.*?</pre>", "", html))


@pytest.mark.parametrize("room", [65_536, 12_000, 1500])
def test_the_body_fits_and_keeps_the_verdict_and_the_issue(room):
    body = pull_request.body(_result(2000), Contract(), "abc", Spend(), 7, room)
    assert len(body) <= room and "not proved" in body and "Closes #7." in body
    assert room < 2000 or ("| ❌ fail | C0 |" in body and "Left out: " in body)
