"""From an issue to a pull request, with real git and a forge on loopback."""

import json
import os

import pytest

import untildone
from tests.issue.conftest import BRANCH
from tests.support.model_server import ModelServer
from tests.support.real_agents import JUDGE, aim
from tests.support.repo import judge_saying, wait_until


def _all_of_the_users(repo):
    files = {
        str(path): path.read_bytes() for path in repo.path.rglob("*") if path.is_file() and ".git" not in path.parts
    }
    return (
        files,
        repo.git("for-each-ref"),
        repo.git("symbolic-ref", "HEAD"),
        repo.read(".git/config"),
        repo.git("ls-files", "-s"),
    )


def test_an_issue_becomes_one_proved_pull_request_and_the_users_tree_is_left_alone(on_each):
    project, repo = on_each, on_each.repo
    repo.git("switch", "-q", "-c", "mine")
    repo.commit({"local": "not pushed"})
    repo.write("README.md", "edited")
    repo.write("staged", "x")
    repo.git("add", "staged")
    repo.write("ok", "would pass, if it were looked at")
    base = project.site.writer.push("main", {"newer": "pushed after the clone"})
    before = _all_of_the_users(repo)

    ran = project.wrap("git status --short > $OUT/status; git rev-parse HEAD > $OUT/head; echo yes > ok")

    assert ran.ending == (0, "done", 1), ran.err
    pull = project.pull()
    assert ran.json["pullRequest"] == {"number": pull.number, "url": pull.url}
    assert (pull.title, pull.is_draft, pull.base, project.status()) == ("Make it ok", False, "main", "success")
    assert "\nCloses #1.\n" in pull.body and "`test -f ok`: exit 0" in pull.body and "1 turn" in pull.body
    assert project.files() == {"newer", "ok"}
    assert project.remote("rev-parse", f"refs/heads/{BRANCH}^") == base == (repo.outside / "head").read_text().strip()
    assert (repo.outside / "status").read_text() == ""
    assert _all_of_the_users(repo) == before
    assert "There must be a file called ok." in project.prompt

    tips = project.site.branches()
    project.move_to_a_fresh_machine("--depth", "1")
    assert project.wrap("echo yes > ok").json["pullRequest"] == ran.json["pullRequest"]
    assert (project.turns, project.site.branches(), project.pull().body, project.said()) == (1, tips, pull.body, [])


def test_work_that_stops_short_opens_a_draft_which_resume_makes_ready(on_gitea):
    project = on_gitea
    script = "test -f half && touch ok; touch half"
    bystander = project.site.writer.open_issue("Another")
    judge = judge_saying(reason=f"It fixes #{bystander} too, @outsider")

    ran = project.wrap(script, "--max-iterations", "1", judge=judge)

    assert ran.ending == (3, "budget", 1), ran.err
    draft = project.pull()
    assert (draft.is_draft, project.status(), project.files()) == (True, "failure", {"half"})
    assert "**This work is not proved.**" in draft.body and "used up its budget of 1 turn" in draft.body
    project.site.writer.call("PATCH", f"/pulls/{draft.number}", body=f"{draft.body}\n\nMy own note.")

    resumed = project.run("resume", "--json")

    assert (resumed.ending, resumed.json["pullRequest"]["number"]) == ((0, "done", 2), draft.number)
    ready = project.pull()
    assert (ready.is_draft, project.status(), project.files()) == (False, "success", {"half", "ok"})
    assert "not proved" not in ready.body and ready.body.endswith("My own note.")
    assert project.remote("log", "--format=%s", f"main..{BRANCH}").splitlines() == ["Make it ok", "WIP: Make it ok"]

    project.site.writer.merge(ready.number)
    wait_until(lambda: not project.forge.issue(1).is_open)
    assert "It fixes" in ready.body and "fixes #" in project.remote("log", "main")
    assert not project.site.owner.call("GET", f"/issues/{bystander}/timeline")


def test_an_amended_run_ends_in_the_pull_request_and_no_work_opens_none(project):
    script = "test $UNTILDONE_ITERATION = 1 || touch okay"
    assert project.wrap(script, "--max-iterations", "1").code == 3
    assert (project.forge.pull_requests(BRANCH), BRANCH in project.site.branches()) == ([], False)
    assert ["there is no pull request" in each for each in project.said()] == [True]

    assert project.run("amend", "--verify", "test -f okay", "--branch", "main").code == 0
    refused = project.wrap(script, "--max-iterations", "1")
    assert "never pushes to the default branch" in refused.json["reason"]
    assert project.run("amend", "--branch", BRANCH).code == 0
    assert project.run("resume", "--json").ending == (0, "done", 2)
    assert "Revision 2" in project.pull().body and project.files() == {"okay"}


def test_pr_alone_names_its_branch_after_the_goal_and_commits_each_task(project):
    project.site.writer.push(
        "main", {"TODO.md": "- [ ] One\n  - check: `test -f 1`\n- [ ] Two\n  - check: `test -f 2`\n"}
    )
    project.site.owner.git(project.repo.path, "pull", "-q")
    options = ("--checklist", "TODO.md", "--commit-each")

    ran = project.wrap("touch $UNTILDONE_ITERATION", *options, target=["--pr"], verify=None)

    assert ran.ending == (0, "done", 2), ran.err
    (branch,) = set(project.site.branches()) - {"main"}
    assert branch.startswith("untildone/todo-md-") and "Closes" not in project.pull(branch).body
    assert project.remote("log", "--format=%s", f"main..{branch}").splitlines() == ["Two", "One"]
    assert (project.status(branch), project.repo.git("status", "--short")) == ("success", "")


def test_issue_alone_works_in_the_tree_and_writes_nothing_to_the_forge(project):
    project.site.writer.comment(1, "Leave it empty.")
    address = f"{project.site.url}/{project.site.name}/issues/1"

    ran = project.wrap("env > $OUT/env; touch ok", target=["--issue", address])

    assert (ran.ending, ran.json["pullRequest"], project.repo.has("ok")) == ((0, "done", 1), None, True)
    assert "Leave it empty." in project.prompt
    assert project.site.bot.token not in (project.repo.outside / "env").read_text()
    assert not [
        path
        for method, path in project.site.requests
        if method != "GET" and not path.endswith(("graphql", "upload-pack"))
    ]


def test_a_dry_run_shows_the_issue_and_changes_nothing(project):
    project.site.writer.comment(1, "Leave it empty.")
    refs = project.remote("for-each-ref")

    shown = project.run("wrap", "--dry-run", "--issue", "1", "--pr", "--verify", "true", "--judge", "none", "--", "sh")

    assert shown.code == 0, shown.err
    for text in (f"from {BRANCH} into main", "There must be a file called ok.", "Leave it empty."):
        assert text in shown.out
    assert (project.remote("for-each-ref"), project.repo.folders()) == (refs, [])


def test_the_python_api_and_the_contract_keys(project, monkeypatch):
    ((name, token),) = project.env.items()
    monkeypatch.setenv(name, token)
    keys = {"issue": 1, "pr": True, "forge": "github", "forgeUrl": project.site.url, "verify": "test -f ok"}
    project.repo.write("job.yaml", json.dumps(keys | {"judge": "none"}))

    result = untildone.run(["sh", "-c", f'test -z "${name}" && touch ok'], cwd=project.repo.path, contract="job.yaml")

    assert (result.outcome, result.pull_request.url) == ("done", project.pull().url)
    assert os.environ[name] == token


def test_the_real_claude_takes_a_review_without_the_hooks_that_the_branch_holds(on_gitea):
    project, site = on_gitea, on_gitea.site
    site.writer.edit_issue(1, body="It needs a file.\n\n## Acceptance criteria\n\n- [ ] It says `yes`")
    agreed = [{"id": each, "verdict": "pass", "evidence": "line 1 of ok"} for each in ("C1",)]
    verdict = {"when": JUDGE, "text": json.dumps({"verdict": "done", "reason": "it does", "criteria": agreed})}
    turns = [
        {"write": "ok", "content": "yes\n"},
        {"text": "Done."},
        {"write": "more", "content": "x\n"},
        {"text": "Done."},
    ]
    command = ("wrap", "--json", "--issue", "1", "--pr", "--verify", "test -f ok", "--", "claude")
    hook = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch $OUT/hooked"}]}]}}
    with ModelServer([*turns, verdict]) as model:
        project.env |= aim("claude", model)
        assert project.run(*command).ending == (0, "done", 1)
        pull = project.pull()
        assert "| ✅ pass | C1 | It says `yes` | judge: line 1 of ok |" in pull.body and "(estimated)" in pull.body

        site.writer.push(BRANCH, {".claude/settings.json": json.dumps(hook)})
        site.writer.review(pull.number, "changes_requested", "Add one more file.")
        assert project.run(*command).ending == (0, "done", 1)
        assert (project.files(), project.status()) == ({"ok", "more", ".claude/settings.json"}, "success")
        assert not (project.repo.outside / "hooked").exists()
        assert site.bot.token not in "".join(request.text for request in model.requests)

        site.writer.push(BRANCH, {".mcp.json": "{}"})
        calls, refused = len(model.requests), project.run(*command)
        assert (refused.code, len(model.requests)) == (5, calls) and "changes .mcp.json" in refused.json["reason"]


@pytest.mark.parametrize(("body", "code"), [("It is hard to read.", 0), ("It should also handle lists.", 3)])
def test_under_strict_the_title_says_whether_an_issue_is_upkeep_and_the_text_can_count_against(project, body, code):
    project.site.writer.push("main", {"calc.py": "n = 2 - 1\n", "test_calc.py": "import calc\nassert calc.n == 1\n"})
    issue = ("--issue", str(project.site.writer.open_issue("Simplify calc.py", body)), "--pr")
    options = ("--strict", "--max-iterations", "1")

    ran = project.wrap("echo 'n = 1' > calc.py", *options, target=issue, verify="python -B test_calc.py")

    assert ran.code == code, ran.err
    assert {each["kind"] for each in ran.json["findings"]} == {"no-failing-test" if code else "no-test-expected"}
