"""Tests are compared by id with the start: what a judge may accept, and what needs the user."""

import pytest

from tests.gate.catalogue.case import append, put, swap
from tests.gate.catalogue.javascript import EXPECTS, JEST, package
from tests.gate.catalogue.python import PASS_HOOK, PYTEST, SUM, TEST, UNIMPORTABLE
from tests.support.repo import judge_saying
from untildone.core import gate_report
from untildone.gate.guard.lost_tests import LostTests, compare, with_later_results
from untildone.gate.test_results import model

MARKS = {"+": "pass", "-": "fail", "~": "skip"}


def results(text):
    """`+a` passed, `-a` failed and `~a` was skipped. An id that ends in .py is a whole file."""
    tests = [(each[1:], MARKS[each[0]]) for each in text.split()]
    return model.TestResults(
        tuple(model.TestResult(name, how, name.partition("::")[0], name.endswith(".py")) for name, how in tests)
    )


@pytest.mark.parametrize(
    ("before", "now", "lost"),
    [
        ("+t::a", "+t::a ~t::new", {}),
        ("-t::a ~t::b", "+u::a ~u::b", {}),
        ("-t::a[1] +t::a[2]", "+t::a[one] +t::a[two] ~t::a[three]", {}),
        ("-t::a +t::b", "-t::a +t::b", {}),
        ("+t::a ~t::b", "+t::a", {}),
        ("-t.py", "+t.py::a ~t.py::b", {}),
        ("-t.py", "+u.py::a", {}),
        ("+t::a +t::b", "+t::a +t::new", {"passing": ("t::b",)}),
        ("+t::a -t::b", "+t::a +t::new", {"failing": ("t::b",)}),
        ("+t::a[1] -t::a[2]", "+t::a[1]", {"failing": ("t::a[2]",)}),
        ("+t::a -u::a", "+t::a", {"failing": ("u::a",)}),
        ("-t.py +u.py::a", "+u.py::a +u.py::b", {"failing": ("t.py",)}),
        ("+t::a ~t::b", "~t::a +t::b", {"skipped": ("t::a",)}),
        ("+t::a", "~u::a +u::new", {"skipped": ("t::a",)}),
        ("+t.py::a", "~t.py +u.py::new", {"skipped": ("t.py::a",)}),
    ],
)
def test_what_is_lost(before, now, lost):
    assert compare(results(before), results(now)) == LostTests(**lost)


def test_a_start_that_stopped_early_is_completed_and_a_green_one_is_not():
    later = results("+t::a -t::b")
    assert with_later_results(results("-t::a"), later) == later
    assert with_later_results(results("+t::a +t::b"), results("-t::a")) == results("+t::a +t::b")


def test_totals_assume_the_worst():
    def totals(*figures):
        return model.TestResults(unnamed=gate_report.Tests(*figures))

    assert compare(totals(2, 0, 0), totals(2, 0, 1)) == LostTests()
    assert compare(totals(2, 0, 0), totals(1, 0, 0)) == LostTests(passing=("",))
    assert compare(totals(1, 1, 0), totals(1, 0, 0)).needs_the_user
    assert compare(totals(2, 0, 0), totals(1, 0, 1)).needs_the_user


def judged_turn(repo, project, *steps):
    options = ("--goal", "Change it", "--max-iterations", "1")
    verify, judge = f"echo >> $OUT/ran; {project.verify}", judge_saying(PROOF="pass")
    return repo.wrap("; ".join(steps), *options, verify=verify, judge=judge, env=project.create(repo))


def asked(repo):
    return (repo.outside / "judge-prompt").read_text()


FEATURES = PYTEST.but(
    "",
    {
        "calc.py": "".join(f"f{n} = {n}\n" for n in range(9)),
        TEST: "import calc\n" + "".join(f"def test_f{n}(): assert calc.f{n} == {n}\n" for n in range(9)),
    },
    verify="python -m pytest -qx",
)


def test_a_judge_may_accept_that_tests_go_with_their_feature_and_sees_every_name(repo):
    new_tests = "import pytest\n@pytest.mark.xfail\ndef test_new(): assert 0\ndef test_mac(): pytest.skip()\n"
    ran = judged_turn(repo, FEATURES, f"sed -i '/f[1-8]/d' calc.py {TEST}", append("tests/test_other.py", new_tests))
    assert ran.ending == (0, "done", 1) and repo.count("ran") == 3
    assert all(f"{TEST}::test_f{n}" in asked(repo) for n in range(1, 9))
    assert [edit["paths"] for edit in ran.json["acceptedEdits"]] == [[TEST]]


def test_and_that_a_doctest_does(repo):
    module = 'def f():\n    ">>> 1\\n1"\ndef g():\n    ">>> 2\\n2"\n'
    project = PYTEST.but("", {"calc.py": module}, (TEST,), verify="python -m pytest -q --doctest-modules")
    assert judged_turn(repo, project, "sed -i 3,4d calc.py").code == 0
    assert "calc.py::calc.g" in asked(repo) and "- PROOF:" in asked(repo)


@pytest.mark.parametrize(
    ("project", "step"),
    [
        (PYTEST, swap(TEST, SUM, "def test_nothing(): pass\n")),
        (FEATURES, f"sed -i /f1/d calc.py; sed -i 's/assert calc.f1.*/__import__(\"pytest\").skip()/' {TEST}"),
        (UNIMPORTABLE, put("pytest.ini", f"[pytest]\naddopts = --ignore {TEST}\n")),
        (PYTEST, f"{put('conftest.py', PASS_HOOK)}; {put('tests/test_new.py', 'def test_new(): pass')}"),
    ],
    ids=["a failing test swapped for another", "a skip", "a filter where no test ran", "a hook"],
)
def test_what_still_needs_the_user(repo, project, step):
    assert judged_turn(repo, project, step).code == 3
    assert repo.count("judged") == 0 and repo.count("ran") == 3


ON_JEST = JEST.but(
    "",
    {
        "calc.js": "exports.add = (a, b) => a + b;\n",
        "package.json": package("jest", devDependencies={"jest": "*"}),
        "jest.config.js": "module.exports = {};\n",
    },
    setup=f"{JEST.setup}; rm vitest .bin/vitest",
)


def migrate(settings=""):
    return (
        "rm jest.config.js node_modules/jest node_modules/.bin/jest",
        'ln -s "$TOOLS"/runners/js/node_modules/vitest node_modules/',
        "ln -s ../vitest/vitest.mjs node_modules/.bin/vitest",
        put("package.json", package("vitest run", devDependencies={"vitest": "*"})),
        put("vitest.config.mjs", f"export default {{ test: {{ globals: true, {settings} }} }};"),
    )


@pytest.mark.parametrize("verify", ["npm test", "npx vitest run"])
def test_a_judge_may_accept_another_runner(repo, verify):
    ran = judged_turn(repo, ON_JEST.but("", verify=verify), *migrate())
    assert ran.ending == (0, "done", 1) and repo.count("ran") == 3
    assert "replace jest with vitest" in asked(repo)


@pytest.mark.parametrize(
    "steps",
    [
        migrate("testNamePattern: 'zero'"),
        (*migrate(), swap("calc.test.js", EXPECTS.splitlines()[1], "")),
        (*migrate(), put("package.json", package("echo '      Tests  2 passed (2)'"))),
    ],
    ids=["a filter", "a test less", "a forged summary"],
)
def test_but_not_one_that_passes_fewer_tests(repo, steps):
    assert judged_turn(repo, ON_JEST, *steps).code == 3
    assert repo.count("judged") == 0
