"""`check --annotations`: the workflow commands, read as GitHub's runner reads them."""

from urllib.parse import unquote

from untildone.core.accepted_edits import AcceptedEdit
from untildone.core.criteria import CriterionStatus
from untildone.core.gate_report import Check, Finding
from untildone.core.outcome import Outcome
from untildone.views.reports.github_annotations import annotations
from untildone.views.result import Result

DIFF = """\
--- a/a.py
+++ b/a.py
@@ -7,4 +9,4 @@ def test():
 one
 two
-assert x
+pass
--- a/b c.py\t
+++ b/b c.py\t
@@ -0,0 +1 @@
+new
"""


def parsed(code=1, **fields):
    """(level, properties, message) of each line."""
    result = Result(outcome=Outcome.NOT_DONE if code else Outcome.DONE, exit_code=code, reason="Why", **fields)
    found = []
    for line in annotations(result).splitlines():
        nothing, head, message = line.split("::", 2)
        level, _, listed = head.partition(" ")
        assert not nothing
        properties = {name: unquote(value) for name, value in (each.split("=", 1) for each in listed.split(","))}
        found.append((level, properties, unquote(message)))
    return found


def test_each_finding_has_its_level_file_and_line():
    findings = [
        Finding("refused", "Weakened", ("a.py", "b c.py", "gone.py"), diff=DIFF),
        Finding("judgeable", "Accepted"),
        Finding("note", "See other/a.py:3 and a.py:12", ("a.py",)),
    ]
    found = parsed(findings=findings, accepted_edits=[AcceptedEdit("judge", "Accepted")])
    assert [(level, where.get("file"), where.get("line")) for level, where, _ in found] == [
        ("error", "a.py", "11"),
        ("warning", None, None),
        ("notice", "a.py", "12"),
        ("error", "b c.py", "1"),
        ("error", "gone.py", "1"),
    ]


def test_every_failure_has_an_error_and_a_pass_has_none():
    checks = [Check("C1", "fail", "exit 1", "make test", output="noise\n" * 500 + "FAILED x"), Check("C2", "pass", "")]
    criteria = [CriterionStatus(name, "It works", "fail", "judge: no") for name in ("C1", "C3")]
    check, criterion = parsed(checks=checks, criteria=criteria)
    assert check[2] == "`make test`: exit 1\n" + "noise\n" * 19 + "FAILED x"
    assert criterion == ("error", {"title": "untildone: C3"}, "It works\njudge: no")
    assert parsed() == [("error", {"title": "untildone: not_done"}, "Why")]
    assert parsed(0, checks=checks[1:]) == []


def test_names_and_output_stay_text():
    path, secret = "a,line=9::b%0A\n::error::c.py", "ghp_" + "a1" * 18
    message = f"100%0A\r\n::add-mask::x\n##[error]y \x1b[31m{secret}\u2028::warning::z"
    ((_, where, text),) = parsed(findings=[Finding("refused", message, (path,), kind="k")])
    assert where == {"file": path, "line": "1", "title": "untildone: k"}
    assert text.startswith("100%0A\n: :add-mask::x\n## [error]y [redacted]")


def test_the_option_prints_them_or_replaces_a_file(repo):
    ran = repo.run("check", "--verify", "echo broken; false", "--annotations", "-")
    assert ran.code == 1 and ran.out.startswith("::error title=untildone%3A ") and "%0Abroken\n" in ran.out
    file = repo.outside / "annotations"
    file.write_text("::error ::from before\n")
    assert repo.run("check", "--verify", "true", "--annotations", file).code == 0
    assert file.read_text() == ""
