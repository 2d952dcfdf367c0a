"""Counting tests, with the real runners."""

import json

import pytest

from tests.gate.catalogue.case import Project
from tests.gate.catalogue.compiled import CARGO, GO, GO_TEST, LIB, RUST
from tests.gate.catalogue.javascript import JEST, NODE, VITEST, package
from tests.gate.catalogue.python import PYTEST, SUM, TEST, UNITTEST, ZERO
from tests.gate.catalogue.scripts import JUNIT
from untildone.gate.test_results import probed


def with_a_skip(project, path, text):
    return project.but(project.name, {path: project.files[path] + text})


# In each, one test passes, one is skipped, and the one called sum fails.
pytests = PYTEST.but(
    "", {TEST: f"import pytest\n{ZERO}{SUM}def test_later():\n    pytest.skip()\n"}, ["tests/test_other.py"]
)
unittests = with_a_skip(UNITTEST, TEST, "    def test_later(self):\n        self.skipTest('')\n")
node, jest, vitest = (
    with_a_skip(each, "calc.test.js", "test.skip('later', () => {});") for each in (NODE, JEST, VITEST)
)
go = GO.but("", {"calc_test.go": GO_TEST + "func TestLater(t *testing.T) { t.Skip() }\n"})
cargo = CARGO.but("", {LIB: RUST + "#[test]\n#[ignore]\nfn later() {}\n"})
junit = JUNIT.but(
    "", {"cases.txt": "0 0 0\n2 3 5\n9 9 18\n", "add.sh": "[ $1 = 9 ] && echo skip || echo $(($1 - $2))\n"}
)
RUNS = {
    "pytest": (pytests, "python -m pytest"),
    "pytest with xdist": (pytests, "python -m pytest -p xdist -n 1 -qq"),
    "pytest with no probe": (pytests, "env -u PYTHONPATH python -m pytest"),
    "pytest with only its JUnit file": (pytests, "env -u PYTHONPATH python -m pytest --junitxml out/r.xml >/dev/null"),
    "unittest": (unittests, "python -m unittest"),
    "unittest with no probe": (unittests, "python -E -m unittest"),
    "node:test": (node, "node --test --test-reporter tap"),
    "node:test with the spec reporter": (node, "node --test --test-reporter spec"),
    "Jest": (jest, "node_modules/.bin/jest"),
    "Jest with no probe": (jest.but("", {"package.json": package("NODE_OPTIONS= jest")}), "npm test"),
    "Vitest": (vitest, "npm test"),
    "Vitest with no probe": (vitest, "NODE_OPTIONS= node_modules/.bin/vitest run"),
    "go": (go, "go test ./..."),
    "go with JSON": (go, "go test -json ./..."),
    "cargo": (cargo, "cargo test"),
    "cargo, quiet": (cargo, "cargo test -q"),
    "JUnit": (junit, "sh run.sh"),
}
WRAPPED = ("pytest", "unittest", "node:test", "Jest", "Vitest", "go", "cargo", "JUnit")


def counted(repo, project, verify):
    ran = repo.run("check", "--json", "--verify", verify, env=project.create(repo))
    assert ran.code == 1, ran
    return ran.json["checks"][0]["tests"]


def figures(tests):
    return tests["passed"], tests["failed"], tests["skipped"]


@pytest.mark.parametrize("name", RUNS)
def test_the_runner_is_counted(repo, name):
    tests = counted(repo, *RUNS[name])
    assert figures(tests) == (1, 1, 1)
    assert name == "cargo, quiet" or any(word in tests["failing"][0].lower() for word in ("sum", "2+3"))


@pytest.mark.parametrize("name", WRAPPED)
def test_also_behind_make_and_a_script(repo, name):
    project, command = RUNS[name]
    wrapped = project.but("", {"Makefile": "test:\n\t@sh ci.sh\n", "ci.sh": command})
    assert figures(counted(repo, wrapped, "make test")) == (1, 1, 1)


def test_an_old_junit_file_is_not_counted_and_an_unknown_runner_is_said_to_be(repo):
    repo.commit({"old.xml": "<testsuite><testcase name='a'/></testsuite>", "t.pl": "exit !-f 'ok'"})
    ran = repo.wrap("touch ok", verify="perl t.pl")
    assert ran.code == 0 and ran.json["checks"][0]["tests"] is None
    assert "count is unavailable" in ran.err + repo.run("report").out


def test_failing_tests_fail_the_gate_whatever_the_exit_code(repo):
    UNITTEST.create(repo)
    ran = repo.run("check", "--json", "--verify", "python -m unittest || true")
    assert ran.code == 1 and ran.json["checks"][0]["summary"] == "exit 0 in spite of failing tests"


def test_the_figures_reach_the_prompt_and_count_as_progress(repo):
    tests = "".join(f"    def test_{n}(self):\n        assert calc.done > {n}\n" for n in range(4))
    repo.commit(
        {"calc.py": "done = 0\n", "test_calc.py": f"import calc, unittest\nclass T(unittest.TestCase):\n{tests}"}
    )
    ran = repo.wrap("echo done = $UNTILDONE_ITERATION > calc.py", "--stall-after", "1", verify="python -m unittest")
    assert ran.ending == (0, "done", 4) and "3 failed, 1 passed" in repo.prompts()[1]


def test_the_tests_see_the_users_environment_and_sitecustomize(repo):
    repo.commit(
        {
            "lib/sitecustomize.py": "import builtins\nbuiltins.mine = True\n",
            "test_env.py": "import os\ndef test_env():\n    assert mine and os.environ['PYTHONPATH'] == 'lib'\n",
        }
    )
    assert repo.run("check", "--verify", "pytest -q", env={"PYTHONPATH": "lib"}).code == 0


def test_checks_run_through_mise_where_the_project_uses_it(repo):
    project = Project("", {"mise.toml": "[env]\nGREETING = 'hello'\n"}, "", "", ("runners/conda/bin/mise",))
    env = project.create(repo)
    assert repo.wrap("echo hello > said", verify='grep "${GREETING:?}" said', env=env).ending == (0, "done", 1)


def test_the_probe_keeps_an_exit_code_that_is_set_at_exit(repo):
    repo.commit({"check.py": "import atexit, os\natexit.register(os._exit, 1)\n"})
    assert repo.run("check", "--verify", "python check.py").code == 1


def test_mochas_totals_are_read_from_its_output(repo):
    repo.commit({"printed": "  s\n    ✔ a\n    1) d\n\n\n  2 passing (6ms)\n  3 pending\n  1 failing\n"})
    tests = repo.run("check", "--json", "--verify", "cat printed; false").json["checks"][0]["tests"]
    assert (tests["passed"], tests["skipped"], tests["failed"]) == (2, 3, 1)


def test_a_suite_that_runs_twice_in_another_order_counts_each_test_once(tmp_path):
    tests = {"a.js": ["same", "same"], "b.js": ["other"]}
    files = [
        {"name": str(tmp_path / file), "assertionResults": [{"fullName": name, "status": "passed"} for name in names]}
        for file, names in tests.items()
    ]
    with (tmp_path / "record").open("w") as record:
        for number, order in enumerate((files, files[::-1])):
            (tmp_path / f"{number}.json").write_text(json.dumps({"testResults": order}))
            print(json.dumps({"began": "jest", "report": str(tmp_path / f"{number}.json")}), file=record)
    assert probed.read(tmp_path / "record", tmp_path)[0].tests.passed == 3
