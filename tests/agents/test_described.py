"""A CLI that the user describes in agents.yaml."""

import json

import pytest

from tests.support.fake_cli import arguments_of_call, install, printing, wrap_cli
from untildone.agents.descriptions import read_descriptions
from untildone.errors import Invalid

ACME = """\
acme:
  programs: [acme, "@acme/cli"]
  arguments: [run, --output, json]
  permissions: [--allow, edit]
  prompt: [--message, "{prompt}"]
  judge: [--read-only]
  resume: [--session, "{conversation}"]
  env: {ACME_COLOR: off}
  loginRemedy: Run `acme login`.
  events:
    text: {path: content.*.text, when: {type: message}}
    conversation: session
    tokens: {path: [usage.in, usage.out], add: true}
    cost: total_cost
    error: {path: message, when: {failed: true}}
"""


@pytest.fixture
def describe(tmp_path, monkeypatch):
    monkeypatch.setenv("UNTILDONE_CONFIG_DIR", str(tmp_path))

    def write(content):
        (tmp_path / "agents.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / "agents.yaml"

    return write


def saying(text):
    usage = {"usage": {"in": 100, "out": 10}}
    message = {"type": "message", "content": [{"text": text[:3]}, {"text": text[3:]}]}
    tool = {"type": "tool", "content": [{"text": "Invalid API key"}], "message": "Invalid API key"}
    return printing({"session": "s1"}, {**usage, "total_cost": 1}, message, tool, {**usage, "total_cost": 2})


def test_works_resumes_and_judges(repo, describe):
    describe(ACME)
    verdict = saying('{"verdict": "done", "reason": "fine"}')
    acme = install(repo, "acme", f"echo $ACME_COLOR > a; {saying('One.')}", f"touch ok; {saying('Two.')}", verdict)

    ran = wrap_cli(repo, [acme, "run", "--model", "big", "--message", "make it"], "--session", "resume", judge=None)

    assert ran.ending == (0, "done", 2), ran.err
    first, second, judge = (" ".join(arguments_of_call(repo, number)) for number in (1, 2, 3))
    assert first.startswith("run --output json --allow edit --model big --message You are working")
    assert second.startswith("run --output json --allow edit --model big --session s1 --message You are working")
    assert judge.startswith("run --output json --read-only --model big --message You are an independent judge")
    assert (repo.state().contract.goal, repo.state().last_reply.message, repo.read("a")) == ("make it", "Two.", "off\n")
    assert (ran.json["costUsd"], repo.state().budget.spend.usage.tokens) == (6, 660)
    assert "added --allow edit" in ran.err


def test_the_users_flags_win(repo, describe):
    describe(ACME)
    assert wrap_cli(repo, [install(repo, "acme", "touch ok"), "--output=text", "--allow", "all"]).code == 0
    assert arguments_of_call(repo, 1)[:5] == ["run", "--output=text", "--allow", "all", "--message"]


@pytest.mark.parametrize(
    ("message", "ending", "need"),
    [
        ("401 bad key", (6, "agent_error", 0), "acme login"),
        ("Usage limit reached, resets in 9h", (75, "limited", 0), "again in"),
    ],
)
def test_errors(repo, describe, message, ending, need):
    describe(ACME)
    ran = wrap_cli(repo, install(repo, "acme", printing({"failed": True, "message": message})))
    assert ran.ending == ending
    assert need in ran.out


def test_with_no_login_remedy_the_general_one_is_given(repo, describe):
    describe(ACME.replace("  loginRemedy: Run `acme login`.\n", ""))
    ran = wrap_cli(repo, install(repo, "acme", printing({"failed": True, "message": "401 bad key"})))
    assert (ran.ending, "Log the agent in" in ran.out) == ((6, "agent_error", 0), True)


def test_an_error_that_it_gets_over_is_none(repo, describe):
    describe(ACME)
    acme = install(repo, "acme", f"{printing({'failed': True, 'message': '529'})}; {saying('CONTRACT_BLOCKED: why?')}")
    assert wrap_cli(repo, acme).ending == (5, "blocked", 1)
    assert repo.state().last_reply.fault is None


def test_one_object_over_several_lines_on_a_terminal(repo, describe):
    describe("\ufeffacme:\r\n  pty: yes\r\n  events:\r\n    text: answer\r\n".encode("utf-16-le"))
    answer = printing(json.dumps({"answer": "CONTRACT_BLOCKED: why?"}, indent=2))
    assert wrap_cli(repo, [install(repo, "acme", f"test -t 0 && {answer}"), "make it so"]).ending == (5, "blocked", 1)
    assert repo.state().contract.goal == "make it so"


def test_with_no_judge_arguments_it_cannot_be_its_own_judge(repo, describe):
    describe("acme:\n  arguments: [run]\n")
    assert wrap_cli(repo, install(repo, "acme", "touch ok"), judge="same").ending == (2, "invalid", 0)


def test_the_tree_describes_nothing(repo):
    repo.commit(dict.fromkeys(("agents.yaml", ".until-done/agents.yaml", ".config/untildone/agents.yaml"), ACME))
    assert wrap_cli(repo, install(repo, "acme", "touch ok")).code == 0
    assert arguments_of_call(repo, 1) == [""]


def test_a_mistake_is_refused_before_any_turn(repo, describe):
    file = describe("acme:\n  argments: [run]\n")
    ran = wrap_cli(repo, install(repo, "acme", "touch ok"))
    assert ran.ending == (2, "invalid", 0)
    assert f"{file}:2: acme has the unknown key 'argments'" in ran.json["reason"]
    assert repo.count("calls") == 0


@pytest.mark.parametrize(
    ("content", "line", "cause", "remedy"),
    [
        ("- acme\n", 1, "must map each CLI", "indent"),
        ("acme: run\n", 1, "needs a mapping", ""),
        ("acme:\n  arguments: run --json\n", 2, "arguments must be a list", "For example"),
        ("acme:\n  prompt:\n    - -m\n    - {prompt}\n", 4, "prompt", "quotes"),
        ("acme:\n  prompt: [-m]\n", 2, "must hold {prompt}", "Add"),
        ("acme:\n  resume: ['{conversation}']\n", 1, "no conversation id", "under `events`"),
        ("acme:\n  events:\n    cost: cost\n", 3, "has no text", "Add `text:`"),
        ("acme:\n  events:\n    text: $.a[0]\n", 3, "events > text cannot read the path", "dots"),
        ("acme:\n  events:\n    text: {when: {a: b}}\n", 3, "has no path", "Add `path:`"),
        ("acme:\n  pty: maybe\n", 2, "true or false", ""),
        ("acme:\n  pty: no\nother:\n  programs: acme\n", 3, "both name the program acme", "Keep one"),
        ("acme:\n  pty: no\n  pty: no\n", 3, "repeated", "Keep one"),
    ],
)
def test_mistakes_name_the_file_the_line_and_the_remedy(describe, content, line, cause, remedy):
    file = describe(content)
    with pytest.raises(Invalid) as refusal:
        read_descriptions(file)
    assert refusal.value.cause.startswith(f"{file}:{line}: ")
    assert cause in refusal.value.cause
    assert remedy in refusal.value.remedy


def test_a_file_of_comments_describes_nothing(describe):
    assert read_descriptions(describe("# later\n")) == ()
