import json

import pytest
from defusedxml import ElementTree
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tests.support.repo import judge_saying
from tests.support.runs import SECRET, assert_inert, long_run, nasty_run
from untildone.commands.exports import write_exports
from untildone.views import sanitize
from untildone.views.reports import markdown_syntax

GFM = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [*"\\`*_[]()<>|~&#!-+=:.1a \n", "::", "##[", "```", "\x1b[", "\x9b", "\u2028", "<b>", "&lt;", "http://"]
tricky = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


def kinds_in(markdown):
    return {each.type for token in GFM.parse(markdown) for each in (token, *(token.children or ()))}


def test_other_programs_text_stays_text_in_every_view(repo):
    ran = nasty_run(repo)
    assert ran.ending == (3, "budget", 2)
    shown = {kind: repo.run("report", "--format", kind, env=SECRET).out for kind in ("md", "html", "json", "junit")}
    shown |= {words: repo.run(*words.split(), env=SECRET).out for words in ("status --detail", "diff", "diff 1")}
    shown["wrap --json"] = ran.out
    shown["distilled"] = repo.read(".until-done/distilled.md")
    for name, text in shown.items():
        assert "END-OF-NASTY" in text, name
        assert_inert(text)
    for text in (ran.err, *(repo.run(command, env=SECRET).out for command in ("log", "status", "ls"))):
        assert_inert(text)

    for name in ("md", "distilled"):
        assert not kinds_in(shown[name]) & {"html_block", "html_inline", "image", "link_open"}
    failure = ElementTree.fromstring(shown["junit"]).find(".//testcase[@name='verify: the verify command passes']/*")
    assert "::error::at the start" in failure.text
    assert "##[error]old style" in json.loads(shown["json"])["checks"][0]["output"]


@given(tricky)
def test_any_text_reads_the_same_in_markdown(raw):
    expected = sanitize.line(raw)
    for document in (f"- {markdown_syntax.text(raw)}", markdown_syntax.table(("a",), [(markdown_syntax.text(raw),)])):
        inline = [token for token in GFM.parse(document) if token.type == "inline"][-1:]
        assert [(each.type, each.content) for token in inline for each in token.children] == (
            [("text", expected)] if expected else []
        )
    assert kinds_in(markdown_syntax.prose(raw)) <= {
        "paragraph_open",
        "paragraph_close",
        "inline",
        "text",
        "code_inline",
    }
    assert [token.type for token in GFM.parse(markdown_syntax.block(raw) + "\n\n---")] == ["fence", "hr"]


@given(tricky)
def test_no_workflow_command_survives(raw):
    assert_inert(sanitize.escape_ci(sanitize.clean(raw)))
    assert_inert(document := sanitize.escape_json(json.dumps(raw, ensure_ascii=False)))
    assert json.loads(document) == raw


def test_a_secret_is_not_saved_by_a_cut_or_a_colour(monkeypatch):
    monkeypatch.setenv("MY_API_KEY", "abcdefgh12345678")
    assert "abcd" not in sanitize.line("key abcdefgh12345678", 12)
    assert "5678" not in sanitize.line("abcdefgh\x1b[0m12345678")


def test_junit_is_all_green_only_when_the_run_is_done(repo):
    def suite():
        return ElementTree.fromstring(repo.run("report", "--format", "junit").out).find("testsuite").attrib

    assert repo.wrap("true", "--goal", "more than the checks", verify="true").json["outcome"] == "stalled"
    assert (suite()["tests"], suite()["failures"]) == ("2", "1")
    repo.wrap("touch ok")
    assert (suite()["failures"], suite()["errors"], suite()["skipped"]) == ("0", "0", "0")


@pytest.mark.parametrize(("name", "start"), [("r.html", "<!doctype"), ("new/r.xml", "<?xml"), ("r.txt", "# Done")])
def test_the_output_files_name_chooses_the_format(repo, name, start):
    repo.wrap("touch ok")
    assert repo.run("report", "--output", name).out == ""
    assert repo.read(name).startswith(start)
    refused = repo.run("report", "--output", f"{name}/below")
    assert (refused.code, "Cannot write" in refused.err) == (2, True)


def test_every_ending_is_distilled(repo):
    contract = "goal: Ship it\ndoneCriteria: [it is polite]\nverify: test -f ok\n"
    repo.commit({"contract.yaml": contract + "surfaces: [{kind: logs, location: var/app.log}]\n"})
    agent = "untildone agent note 'the cache must be warm'; touch ok"
    repo.wrap(agent, "--max-iterations", "1", verify=None, judge=judge_saying("continue", "too curt", C1="fail"))
    sections = dict(part.split("\n", 1) for part in repo.read(".until-done/distilled.md").split("\n## ")[1:])
    expected = {
        "Problem": "Ship it",
        "Shape of the solution": "Files changed: ok",
        "Learnings": "the cache must be warm",
        "Gotchas": "too curt",
        "Useful surfaces": "var/app.log",
        "Follow-ups": "C1 (fail)",
    }
    assert list(sections) == list(expected)
    assert all(text in sections[heading] for heading, text in expected.items())
    assert repo.git("status", "--porcelain") == "?? ok\n"


def test_a_long_runs_markdown_stays_short_and_keeps_its_first_lessons(repo):
    write_exports(long_run(repo, 300))
    distilled = repo.read(".until-done/distilled.md")
    assert "- lesson 3\n" in distilled
    assert "- lesson 300\n" in distilled
    assert len(distilled.splitlines()) < 120
    assert "Left out: 251 earlier rows" in repo.run("report").out


def test_a_tree_that_cannot_take_the_exports_changes_no_outcome(repo):
    assert repo.wrap("touch ok .until-done").ending == (0, "done", 1)


def test_the_closing_report_names_the_gap_the_evidence_and_the_way_on(repo):
    ran = repo.run("wrap", "--verify", "echo boom; false", "--judge", "none", "--", "sh", "-c", "echo Which port?")
    head, evidence, output, facts, need = ran.out.split("\n\n")
    assert head.startswith("STALLED: 2 turns in a row")
    assert evidence == "  fail  verify  `echo boom; false`: exit 1"
    assert output.endswith("  | boom")
    assert facts.endswith("Files changed: none\nVerify it yourself: echo boom; false")
    assert need.startswith("To finish:\n  The agent asked: Which port?")
