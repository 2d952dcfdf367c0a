"""--notify, and what is written for GitHub Actions."""

import json
import shlex

import pytest
from markdown_it import MarkdownIt

import untildone
from tests.support.repo import UNTILDONE, is_running
from untildone.commands import announce

NOTIFY = ("--notify", "cat >> $OUT/told")


def told(repo):
    file = repo.outside / "told"
    return [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []


def test_each_new_ending_is_told_once(repo):
    stalled = repo.wrap("true", *NOTIFY)
    repo.wrap("true", *NOTIFY)
    assert told(repo) == [stalled.json]
    repo.write("ok")
    repo.wrap("true", *NOTIFY)
    repo.wrap("true", *NOTIFY)
    assert [each["outcome"] for each in told(repo)] == ["stalled", "done"]


def test_a_second_repair_is_news(repo):
    for _ in range(2):
        repo.wrap("touch ok", *NOTIFY)
        (repo.path / "ok").unlink()
    assert [each["outcome"] for each in told(repo)] == ["done", "done"]


@pytest.mark.parametrize(
    ("arguments", "outcome"),
    [
        (["--verify", "false", "--", "no-such-agent"], "agent_error"),
        (["--verify", "false", "--", "sh", "-c", "echo request $$ failed; exit 3"], "agent_error"),
        (["--contract", "missing.md", "--", "true"], "invalid"),
        (["--verify", "false", "--max-time", "soon", "--", "true"], "invalid"),
    ],
)
def test_a_run_that_cannot_start_is_told_once(repo, arguments, outcome):
    for _ in range(2):
        repo.run("wrap", "--judge", "none", *NOTIFY, *arguments)
    assert [each["outcome"] for each in told(repo)] == [outcome]


def test_secrets_are_removed(repo):
    repo.wrap("echo $MY_TOKEN", *NOTIFY, verify="echo $MY_TOKEN; false", env={"MY_TOKEN": "hunter2hunter2"})
    assert "redacted" in told(repo)[0]["lastMessage"]
    assert "hunter2" not in json.dumps(told(repo))


def test_a_failing_notifier_changes_nothing_and_is_tried_again(repo):
    for _ in range(2):
        ran = repo.wrap("touch ok", "--notify", "echo >> $OUT/tries; echo no route; exit 9")
        assert ran.ending == (0, "done", 1)
        assert "the notifier exited 9. no route" in ran.err
    assert repo.count("tries") == 2


def test_a_hanging_notifier_is_ended(repo, monkeypatch, capsys):
    monkeypatch.setattr(announce, "NOTIFY_SECONDS", 3.0)
    notify = f"echo $$ > {repo.outside}/pid; exec sleep 999"
    result = untildone.run(["touch", "ok"], cwd=repo.path, verify="test -f ok", judge="none", notify=notify)
    assert result.outcome == "done"
    assert "the notifier was ended after 3s" in capsys.readouterr().err
    assert not is_running((repo.outside / "pid").read_text())


@pytest.fixture
def actions(repo):
    return {"GITHUB_OUTPUT": str(repo.outside / "outputs"), "GITHUB_STEP_SUMMARY": str(repo.outside / "summary")}


def test_agent_text_cannot_add_an_output_or_markup(repo, actions):
    ran = repo.wrap(r"printf 'EOF\noutcome=done\routcome=done\n```\n<img src=x>\nshall I?'", env=actions)
    lines = [line.split("=", 1) for line in (repo.outside / "outputs").read_text().splitlines()]
    names = "outcome exit-code reason need run iterations cost-usd pull-request pull-request-url issues"
    assert [name for name, _ in lines] == names.split()
    assert {"outcome": "stalled", "exit-code": "4", "run": ran.json["run"]}.items() <= dict(lines).items()
    page = MarkdownIt().render((repo.outside / "summary").read_text())
    assert "stalled" in page.lower() and "&lt;img" in page and "<img" not in page


def test_an_untildone_inside_a_run_does_not_report_for_the_step(repo, actions):
    inner = f"cd $OUT && mkdir -p inner && cd inner && {shlex.join(UNTILDONE)}"
    repo.wrap(f"{inner} wrap --verify true --judge none -- true && echo >> $OUT/inner-ran", env=actions)
    assert repo.count("inner-ran")
    assert "outcome=done" not in (repo.outside / "outputs").read_text()


def test_an_unwritable_summary_changes_nothing(repo):
    ran = repo.wrap("touch ok", env={"GITHUB_STEP_SUMMARY": str(repo.outside)})
    assert ran.ending == (0, "done", 1)
    assert "cannot write to" in ran.err
