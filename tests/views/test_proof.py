"""The strength of a proof: how tests are compared with the start, and what the reports say of it."""

import pytest
from msgspec.structs import replace

from tests.support.repo import judge_saying
from untildone.contract.model import Contract, Criterion, Task
from untildone.core import gate_report as seen
from untildone.core.gate_report import Check, Finding, GateReport, NamedTests
from untildone.core.replies import Ruling, Trial, Verdict
from untildone.core.sensitivity import Mutant, Sensitivity
from untildone.gate.since_start import compare
from untildone.gate.test_results import model
from untildone.views.proof import strength_of_gate
from untildone.views.proof_text import proof_lines

OUTCOMES = {"+": "pass", "-": "fail", "~": "skip", "!": "fail"}  # ! is a file that did not load


def results(text):
    return model.TestResults(
        tuple(model.TestResult(word[1:], OUTCOMES[word[0]], whole_file=word[0] == "!") for word in text.split())
    )


@pytest.mark.parametrize(
    ("start", "now", "more", "fixed_kept_added_edited"),
    [
        ("-a +b ~c", "+a +b +c +d ~e", {}, (1, 1, 2, 0)),
        ("-a +a", "+a +a +a", {}, (1, 1, 1, 0)),
        ("-a", "+b", {}, (0, 0, 1, 0)),
        ("!f.py", "+f.py::a +g.py::a", {}, (1, 0, 1, 0)),
        ("!f.py", "+f.py::a", {"may_be_new": lambda _: True}, (0, 0, 1, 0)),
        ("-a +b", "+a +b +c", {"is_edited": lambda _: True}, (0, 0, 1, 2)),
        ("+a +b +c", "+a +b +c", {"known_before": ["a", "b"], "known_now": ["a"]}, (1, 1, 0, 0)),
    ],
)
def test_each_passing_test_is_in_one_group(start, now, more, fixed_kept_added_edited):
    found = compare(results(start), results(now), **more)
    assert (found.fixed.count, found.kept, found.added.count, found.edited.count) == fixed_kept_added_edited


def test_a_test_that_is_gone_or_skipped_is_named():
    found = compare(results("+a -b +c[1] ~d"), results("~a +c[2]"))
    assert (found.gone, found.renamed) == (NamedTests(2, ("b", "a")), 1)


@pytest.mark.parametrize("start", [model.UNCOUNTED, model.TestResults(unnamed=seen.Tests(failed=1))])
def test_totals_are_not_compared(start):
    assert compare(start, results("+a")) is None


RED = Check("verify", "fail", "exit 1")
PLAIN = Check("verify", "pass", "exit 0", "pytest", tests=seen.Tests(passed=5))
FIXED = replace(PLAIN, at_start=RED, changes=seen.TestChanges(NamedTests(4, ("a", "b`", "c", "d")), 1))
OTHER = replace(FIXED, id="C1", command="pytest -k a", changes=seen.TestChanges(NamedTests(1, ("a",))))
TRIED = (Trial("./tool", "exit 0", 0), Trial("git push", "not run"))
MUTANTS = tuple(Mutant(name, "m.py", 1, "", name) for name in ("caught", "survived", "inconclusive"))


def lines(*checks, contract=None, verdict=None, work="changed", tasks=(), **gate):
    report = GateReport("", "", checks, **gate)
    return dict(proof_lines(strength_of_gate(contract or Contract(), report, verdict, work, ["k"], tasks)))


@pytest.mark.parametrize(
    ("shown", "label", "text"),
    [
        (lines(FIXED), "Red to green", "4 tests: `a`, `b'`, `c` and 1 more"),
        (lines(FIXED, replace(FIXED, id="C1")), "Stayed green", "1 test"),
        (lines(OTHER, FIXED), "Stayed green", "in verify, 1 test; in C1, 0 tests"),
        (lines(replace(PLAIN, at_start=RED)), "Red to green", "the check verify; unknown for the tests of verify"),
        (lines(PLAIN), "Stayed green", "unknown (5 tests passed)"),
        (lines(replace(PLAIN, changes=seen.TestChanges(kept=5))), "Red to green", "no test"),
        (lines(PLAIN, work="unchanged"), "Stayed green", "5 tests"),
        (lines(sensitivity=Sensitivity(("a",), 2)), "Need the change", "2 tests failed without it: `a` and 1 more"),
        (lines(), "Red to green", "no check is known to have failed at the start"),
        (lines(verdict=Verdict(True, "")), "Judge", "agreed from reading, and ran nothing"),
        (lines(verdict=Verdict(True, "", tried=TRIED)), "Judge", "agreed after it tried 1 command: `./tool`"),
        (
            lines(sensitivity=Sensitivity(mutants=MUTANTS)),
            "Mutants",
            "1 of 3 caught, in `caught`; 1 survived, in `survived`; 1 proved nothing, in `inconclusive`",
        ),
        (
            lines(findings=(Finding("note", "", ("t.py",), "k", kind="edited-test"),)),
            "Let through",
            "edited-test in `t.py`, by the user",
        ),
    ],
)
def test_a_line(shown, label, text):
    assert shown[label] == text


@pytest.mark.parametrize(
    ("shown", "words"),
    [
        (lines(FIXED), "no judge read the change"),
        (lines(FIXED), "see --strict"),
        (lines(FIXED, contract=Contract(goal="x")), "whether the goal is met"),
        (lines(FIXED, contract=Contract(allow_edit=("tests/*",))), "edits to tests/*"),
        (lines(FIXED, sensitivity=Sensitivity(not_mutated=("f",))), "1 changed function that got no mutant"),
        (lines(PLAIN, work="unknown"), "see --base"),
        (lines(replace(PLAIN, tests=None, uncounted=True)), "whether verify ran any test"),
        (lines(replace(PLAIN, tests=seen.Tests(skipped=2), known_failures=("a",))), "2 skipped tests; 1 known failure"),
        (lines(verdict=Verdict(True, "", not_shown=("big.py",))), "not fit the judge's prompt, as in big.py"),
        (lines(verdict=Verdict(True, "")), "whether the work runs at all"),
        (lines(verdict=Verdict(True, "", tried=TRIED)), "anything but what the judge chose to try"),
        (lines(FIXED, verdict=Verdict(True, "")), "see --judge-runs"),
        (
            lines(
                FIXED,
                contract=Contract(criteria=(Criterion("C1", ""), Criterion("C2", ""))),
                verdict=Verdict(True, "", (Ruling("C1", True, tried=(1,)), Ruling("C2", True)), tried=TRIED),
            ),
            "C2 by running anything",
        ),
        (lines(tasks=(Task("a", "", status="done"),)), "no check of their own (a)"),
    ],
)
def test_what_nothing_checked(shown, words):
    assert words in shown["Not checked"]


TESTS = """import calc
def test_add(): assert calc.add(1, 2) == 3
def test_zero(): assert calc.add(0, 0) == 0
def test_name(): assert calc.NAME == "old"
"""


def test_every_report_and_check_agree_and_an_edited_test_is_not_called_green(repo):
    repo.commit(
        {"calc.py": "NAME = 'old'\ndef add(a, b): return a - b\n", "test_calc.py": TESTS, ".gitignore": "__*\n"}
    )
    work = "sed -i.bak 's/a - b/a + b/; s/old/new/' *.py; rm *.bak; echo 'def test_more(): pass' >> test_calc.py"
    judge = judge_saying(PROOF="pass")
    ran = repo.wrap(work, verify="pytest -q", judge=judge)
    assert ran.json["proof"]["tests"] == [
        {
            "check": "verify",
            "passed": 4,
            "changes": {
                "fixed": {"count": 1, "names": ["test_calc.py::test_add"]},
                "kept": 1,
                "added": {"count": 1, "names": ["test_calc.py::test_more"]},
                "edited": {"count": 1, "names": ["test_calc.py::test_name"]},
                "gone": {"count": 0, "names": []},
                "renamed": 0,
            },
        }
    ]
    assert "- **Red to green:** 1 test: `test_calc.py::test_add`" in repo.run("report").out
    assert "1 test: <code>test_calc.py::test_add</code>" in repo.run("report", "--format", "html").out
    checked = repo.run("check", "--verify", "pytest -q", "--base", "HEAD", "--judge-cmd", judge).out
    assert "Red to green    1 test: `test_calc.py::test_add`" in checked
    assert "Let through     edited-test in `test_calc.py`, by the judge" in checked


def test_a_run_that_is_not_done_has_no_proof(repo):
    assert repo.wrap("touch ok", "--max-iterations", "1", judge=judge_saying("continue")).json["proof"] is None


def test_a_judge_that_could_have_run_commands_is_not_offered_the_option():
    report, verdict = GateReport("", "", (PLAIN,)), Verdict(True, "")
    unchecked = strength_of_gate(Contract(), report, verdict, "changed", judge_may_run=True).unchecked
    assert "inputs that the checks do not use (the judge only read)" in unchecked
