"""From an issue to a pull request, with real git and a forge on loopback."""

from tests.issue.conftest import BRANCH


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
    assert project.wrap("echo yes > ok").ending == (0, "done", 1)
    project.move_to_a_fresh_machine("--depth", "1")
    assert project.wrap("echo yes > ok").json["pullRequest"] == ran.json["pullRequest"]
    assert (project.turns, project.site.branches(), project.pull().body, project.said()) == (1, tips, pull.body, [])
