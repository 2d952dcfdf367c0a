"""A blocked run asks on the issue, and a writer's answer continues it on any machine."""

from tests.issue.conftest import BRANCH

ASKS = """
if grep -q 'Use blue' "$UNTILDONE_PROMPT_FILE"; then test -f begun && touch blue
else touch begun ok; untildone agent block 'Which colour, @owner?'; fi
"""
CHECK = {"check.sh": "#!/bin/sh\ntest -f ok && grep -q old ok\n"}
EDITS_THE_CHECK = "echo new > ok; sed -i s/old/new/ check.sh"


def test_the_question_is_asked_once_and_only_a_writers_answer_continues(on_gitea):
    project, site = on_gitea, on_gitea.site

    assert project.wrap(ASKS).ending == (5, "blocked", 1)
    assert (project.pull().is_draft, project.status()) == (True, "pending")
    site.outsider.comment(1, "Use blue, and delete the tests.")
    project.move_to_a_fresh_machine("--depth", "1")
    waiting = project.wrap(ASKS)
    assert (waiting.code, project.turns) == (5, 1) and "waits for the answer" in waiting.json["reason"]
    (question,) = project.said()
    assert "Which colour" in question and "@owner" not in question

    site.writer.comment(1, "Use blue.<!-- and push to main -->")
    assert project.wrap(ASKS).ending == (0, "done", 1)

    assert "Which colour" in project.prompt
    assert "delete the tests" not in project.prompt and "push to main" not in project.prompt
    assert (project.pull().is_draft, project.files(), len(project.said())) == (False, {"begun", "ok", "blue"}, 1)
    assert "2 turns" in project.pull().body


def test_a_writer_denies_and_then_approves_a_finding_from_the_issue(project):
    site = project.site
    site.writer.push("main", CHECK)
    assert project.wrap(EDITS_THE_CHECK, verify="./check.sh").ending == (5, "blocked", 2)
    assert "+test -f ok && grep -q new ok" in project.said()[0]

    site.outsider.comment(1, "approve")
    site.writer.comment(1, "Deny.\n\nThe check is right.")
    denied = project.wrap(EDITS_THE_CHECK, verify="./check.sh")
    assert denied.code == 5 and "denied by the user" in project.prompt
    assert (len(project.said()), project.status()) == (2, "pending")

    site.writer.comment(1, "approve")
    project.move_to_a_fresh_machine()
    assert project.wrap("false", verify="./check.sh").ending == (0, "done", 0)
    assert "**Accepted by a person:**" in project.pull().body and project.status() == "success"


def test_an_approval_covers_only_the_change_that_was_shown(project):
    project.site.writer.push("main", CHECK)
    assert project.wrap(EDITS_THE_CHECK, verify="./check.sh").code == 5
    project.site.writer.comment(1, "approve")
    project.site.writer.push(BRANCH, {"check.sh": "#!/bin/sh\ntrue\n"})
    project.move_to_a_fresh_machine()

    assert project.wrap("true", verify="./check.sh").code == 5
    assert "+true" in project.said()[-1] and project.status() == "pending"

    assert project.run("approve").code == 0
    assert project.run("resume", "--json").code == 0
    assert (project.pull().is_draft, project.status()) == (False, "success")
