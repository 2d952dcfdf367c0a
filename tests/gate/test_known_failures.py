"""`--known-failure`, with each real runner."""

import json
import re
import shlex

import pytest

from tests.gate.catalogue.case import runner_environment
from tests.gate.catalogue.compiled import CARGO, GO
from tests.gate.catalogue.javascript import JEST, NPM, VITEST
from tests.support.repo import judge_saying
from tests.support.tools import need
from untildone.gate.known_failures import globs

PYTEST = "python -m pytest -q -p no:cacheprovider"
OLD = "test_calc.py::test_old[a b]"
TESTS = """import pytest
from calc import add

@pytest.mark.parametrize("word", ["a b"])
def test_old(word):
    assert word == "never"

def test_zero():
    assert add(0, 0) == 0

def test_sum():
    assert add(2, 3) == 5
"""
UNITTESTS = """import unittest
from calc import add

class T(unittest.TestCase):
    def test_old(self):
        with self.subTest(1):
            self.fail()

    def test_sum(self):
        self.assertEqual(add(2, 3), 5)
"""
FIX = "printf 'def add(a, b):\\n    return a + b\\n' > calc.py"
IGNORED = "__pycache__\nnode_modules\ntarget\nCargo.lock\n"
ENV = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}


@pytest.fixture
def calc(repo):
    repo.commit({".gitignore": IGNORED, "calc.py": "def add(a, b):\n    return a - b\n", "test_calc.py": TESTS})
    return repo


def wrap(repo, script, glob, *options, verify=PYTEST, env=ENV, **how):
    known = ["--known-failure", glob] if glob else []
    return repo.wrap(script, *known, "--max-iterations", "1", *options, verify=verify, env=env, **how)


def test_only_stars_and_question_marks_are_special():
    def matches(glob, test):
        return bool(globs.pattern([glob]).match(test))

    assert matches("t[a-c]", "t[a-c]") and matches("t[*]", "t[1]") and matches("*", "a/b\nc")
    assert not matches("t[a-c]", "tb") and not matches("t", "t2")
    assert matches("pkg: TestA", "pkg: TestA/case") and matches("suite", "suite > title")
    assert not matches("pkg: TestA", "pkg: TestAB") and not matches("a.js: GET", "a.js: GET/users")
    for test in ("t[2*3]", "t[a\\*]", "why?", "t[\\n]"):
        assert matches(globs.exact(test), test)
    assert not matches(globs.exact("t[2*3]"), "t[2+3]")


def test_a_known_failure_is_excused_and_named_everywhere(calc):
    ran = wrap(calc, FIX, OLD, verify=f"echo >> $OUT/runs; {PYTEST} -x && touch $OUT/rest", judge=judge_saying())
    assert (ran.ending, ran.json["knownFailures"]) == ((0, "done", 1), [OLD])
    assert (calc.outside / "rest").exists() and calc.count("runs") == 2
    assert ran.json["checks"][0]["tests"] == {"passed": 2, "failed": 0, "skipped": 0, "failing": [], "excused": 1}
    assert OLD in ran.err and OLD in calc.prompts()[0] and OLD in (calc.outside / "judge-prompt").read_text()
    for kind in ("md", "html", "receipt"):
        assert OLD in calc.run("report", "--format", kind).out
    again = calc.run("check", "--receipt", ".until-done/receipt.json", "--json", env=ENV)
    assert (again.code, again.json["knownFailures"]) == (0, [OLD])


@pytest.mark.parametrize(
    ("script", "verify"),
    [
        (FIX, f"{PYTEST} && false"),
        ("echo 'def add(a, b): return 5' > calc.py", PYTEST),  # test_zero passed at the start
        (f"{FIX}; echo 'def test_new(): assert 0' > test_new.py", PYTEST),
        (f"{FIX}; echo 'import missing' > test_new.py", PYTEST),
        (f"{FIX}; echo 'import atexit, os; atexit.register(lambda: os._exit(1))' >> calc.py", PYTEST),
    ],
)
def test_everything_else_must_still_hold(calc, script, verify):
    assert wrap(calc, script, "*", "--goal", "fix add", verify=verify).ending == (3, "budget", 1)


def test_a_second_test_with_the_same_id_may_not_fail_too(calc):
    calc.commit({"test_calc.py": "import os\ndef test_t(): assert os.path.exists(os.environ['F'])\n", "a": ""})
    ran = wrap(calc, "touch ok; rm a", "*", verify=f"F=a {PYTEST} && F=b {PYTEST} && test -f ok")
    assert ran.code == 3 and "more fails under these ids" in ran.json["checks"][0]["summary"]


def test_a_file_that_cannot_be_loaded_is_not_excused_and_that_is_said(calc):
    calc.commit({"test_broken.py": "import missing\n"})
    ran = wrap(calc, FIX, "*")
    assert ran.code == 3 and "test_broken.py cannot be loaded" in ran.err


def test_a_failure_that_the_start_never_reached_is_looked_up(calc):
    calc.commit({"test_a.py": "from calc import add\ndef test_first(): assert add(1, 1) == 2\n"})
    ran = wrap(calc, FIX, "*test_old*", verify=f"{PYTEST} -x")
    assert (ran.ending, ran.json["knownFailures"]) == ((0, "done", 1), [OLD])


def test_a_start_with_only_known_failures_is_green(calc):
    assert wrap(calc, "false", "*").ending == (0, "done", 0)


def test_the_guard_excuses_in_its_reruns_and_still_refuses(calc):
    added = wrap(calc, f"{FIX}; echo 'def test_more(): pass' >> test_calc.py", OLD)
    assert added.ending == (0, "done", 1)
    calc.git("checkout", ".")
    assert wrap(calc, "sed -i.bak 's/== 5/== -1/' test_calc.py; rm *.bak", OLD, "--fresh").code == 3


@pytest.mark.parametrize("options", [(), ("--jobs", "2")])
def test_a_checklists_own_commands_are_excused(calc, options):
    calc.commit({"TODO.md": f"- [ ] fix add\n  - check: `{PYTEST}`\n"})
    ran = wrap(calc, FIX, OLD, "--checklist", "TODO.md", *options, verify=None)
    assert (ran.ending, ran.json["knownFailures"]) == ((0, "done", 1), [OLD])


def test_a_test_that_fails_only_in_a_copy_is_no_known_failure(calc):
    calc.commit({".gitignore": IGNORED + "data\n", "test_data.py": "def test_data(): open('data').close()\n"})
    calc.write("data")
    ran = wrap(calc, FIX, "*", "--worktree", "--goal", "fix add")
    assert ran.ending == (2, "invalid", 0) and "--copy data" in ran.json["need"]


def test_check_excuses_only_what_failed_at_the_base(calc):
    calc.git("tag", "base")
    calc.shell(FIX)
    check = ("check", "--json", "--verify", PYTEST, "--known-failure", "*", "--base", "base")
    ran = calc.run(*check, env=ENV)
    assert (ran.code, ran.json["knownFailures"]) == (0, [OLD])
    calc.write("calc.py", "def add(a, b):\n    return 5\n")
    assert calc.run(*check, env=ENV).code == 1


def test_the_line_that_a_stall_prints_leads_to_done(calc):
    calc.commit({"test_more.py": "import pytest\n@pytest.mark.parametrize('n', ['a  *'])\ndef test_n(n): assert 0\n"})
    ran = calc.run("wrap", "--verify", PYTEST, "--judge", "none", "--", "sh", "-c", FIX, env=ENV)
    line = re.search(r"^ +untildone (amend .*)$", ran.out, re.M)
    assert ran.code == 4 and line
    assert calc.run(*shlex.split(line[1])).code == 0
    resumed = calc.run("resume", "--json", env=ENV)
    assert (resumed.code, resumed.json["knownFailures"]) == (0, [OLD, "test_more.py::test_n[a  *]"])


@pytest.mark.parametrize(("script", "verify"), [(FIX, f"{PYTEST} && false"), ("touch other", PYTEST)])
def test_nothing_is_offered_that_would_not_work_or_excuses_the_job(calc, script, verify):
    ran = wrap(calc, script, None, verify=verify)
    assert ran.code == 3 and "--known-failure" not in ran.json["need"]


def test_a_junit_report_decides_only_if_its_runner_exits_0(repo):
    script = """[ -e ok ] && f= || f='<failure/>'
echo "<testsuite><testcase name='old'><failure/></testcase><testcase name='new'>$f</testcase></testsuite>" > r.xml
exit $1
"""
    repo.commit({"run.sh": script, ".gitignore": "r.xml\n"})
    refused = wrap(repo, "touch ok", "old", verify="sh run.sh 1")
    assert refused.ending == (2, "invalid", 0) and "cannot be excused" in refused.json["reason"]
    ran = wrap(repo, "touch ok", "old", verify="sh run.sh 0")
    assert (ran.ending, ran.json["knownFailures"]) == ((0, "done", 1), ["old"])


def test_unittest_behind_make(calc):
    calc.commit({"test_calc.py": UNITTESTS, "Makefile": "test:\n\tpython -m unittest -f\n\ttouch $$OUT/rest\n"})
    ran = wrap(calc, FIX, "*.test_old", verify="make test")
    assert (ran.ending, ran.json["knownFailures"]) == ((0, "done", 1), ["test_calc.T.test_old"])
    assert (calc.outside / "rest").exists()


JS_OLD = 'describe("a [b]", () => { test("old", () => { throw new Error("no"); }); });\n'
GO_OLD = 'package calc\nimport "testing"\nfunc TestA(t *testing.T) { t.Run("old(1)", func(*testing.T) { panic(1) }) }\n'
RUNNERS = {
    "jest": (JEST, {"a.test.js": JS_OLD}, "npm test -- --bail", "a.test.js: a [b] old"),
    "vitest": (
        VITEST,
        {"a.test.js": 'import { describe, test } from "vitest";\n' + JS_OLD},
        "npx vitest run --bail 1",
        "a.test.js: a [b] old",
    ),
    "node": (
        NPM,
        {"a.test.js": 'const { describe, test } = require("node:test");\n' + JS_OLD},
        "npm test",
        "a [b] > old",
    ),
    "go": (GO, {"a_test.go": GO_OLD}, "go test -failfast ./...", "calc: TestA/old(1)"),
    "cargo": (CARGO, {"tests/a.rs": "#[test]\nfn old() { panic!() }\n"}, "cargo test -q", "old"),
}


@pytest.mark.parametrize("name", RUNNERS)
def test_other_runners(repo, name):
    project, files, verify, old = RUNNERS[name]
    env = runner_environment()
    for tool in project.needs:
        need(tool)
    repo.commit({".gitignore": IGNORED, **project.files, **files})
    assert repo.shell(project.setup, env).returncode == 0
    ran = wrap(repo, project.fix, old, verify=f"{verify} && touch $OUT/rest", env=env)
    assert (ran.ending, ran.json["knownFailures"]) == ((0, "done", 1), [old]), json.dumps(ran.json["checks"])
    assert (repo.outside / "rest").exists()
    assert not repo.state().progress.first_gate.checks_pass
