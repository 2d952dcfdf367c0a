"""`no-failing-test` and `untested-change`, with real runners."""

import pytest

from tests.gate.catalogue.case import append, put, swap
from tests.gate.catalogue.compiled import CARGO, GO, LIB
from tests.gate.catalogue.javascript import JEST, TEST, VITEST
from tests.support.repo import judge_saying, wait_until

pytestmark = pytest.mark.slow

CALC = "def add(a, b):\n    return a + b\n"
TESTS = "import calc\n\ndef test_add():\n    assert calc.add(1, 2) == 3\n"
DOUBLE = append("calc.py", "\ndef double(x):\n    return x * 2\n")
PYTEST = "echo >> $OUT/runs; python -m pytest -q"
QUICK = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}


@pytest.fixture
def calc(repo):
    repo.commit({".gitignore": "__pycache__\n.pytest_cache\ndist\n", "calc.py": CALC, "test_calc.py": TESTS})
    return repo


def with_test(body):
    return append("test_calc.py", f"\ndef test_new():\n    {body}\n")


def agent(*steps):
    return "\n".join(["set -e", *steps, "echo CONTRACT_MET"])


def strictly(repo, *steps, options=(), verify=PYTEST, env=QUICK, **how):
    options = ("--strict", "--goal", "Add a feature with tests", "--max-iterations", "1", *options)
    return repo.wrap(agent(*steps), *options, verify=verify, env=env, **how)


def blocking(ran):
    return [(each["kind"], each["message"]) for each in ran.json["findings"] if each["weight"] != "note"]


def mutants(repo):
    return [(each.function, each.outcome, each.detail) for each in repo.state().progress.gate.sensitivity.mutants]


def test_a_tested_feature_costs_two_more_runs(calc):
    ran = strictly(calc, DOUBLE, with_test("assert calc.double(4) == 8"), verify=f"ruff check calc.py && {PYTEST}")

    assert ran.ending == (0, "done", 1)
    assert calc.state().progress.gate.sensitivity.failing_without == ("test_calc.py::test_new",)
    assert mutants(calc) == [("double", "caught", "test_calc.py::test_new")]
    assert calc.count("runs") == 3 + 2
    assert calc.git("status", "--short") == " M calc.py\n M test_calc.py\n"


def test_touching_a_file_is_no_feature_until_the_user_says_so(calc):
    ran = strictly(calc, "touch notes.txt")

    assert [kind for kind, _ in blocking(ran)] == ["no-failing-test"]
    assert calc.run("approve").code == 0
    assert calc.run("resume", "--json", env=QUICK).json["outcome"] == "done"


def test_a_weak_test_is_named_and_the_runs_are_remembered(calc):
    weak = agent(f"grep -q double calc.py || {{ {DOUBLE}; {with_test('assert isinstance(calc.double(4), int)')}; }}")
    hidden = ("--hidden-verify", "echo >> $OUT/hidden; python -Bc 'import calc; assert calc.add(1, 1) == 2'")

    ran = calc.wrap(weak, "--strict", "--goal", "Add double", *hidden, verify=PYTEST, env=QUICK)

    message = (
        "no test fails when double (calc.py:4) returns a wrong value at line 5: the tests run that, and still pass"
    )
    assert ran.ending == (5, "blocked", 2)
    assert blocking(ran) == [("untested-change", f"{message}; add a test that checks what it does there")]
    assert message in calc.prompts()[1]
    assert (calc.count("runs"), calc.count("hidden")) == (3 + 2, 3)


def test_a_module_that_is_only_imported_is_not_tested(calc):
    ran = strictly(calc, put("more.py", "def triple(x):\n    return x * 3\n"), put("test_more.py", "import more\n"))

    assert [kind for kind, _ in blocking(ran)] == ["no-failing-test", "untested-change"]
    assert mutants(calc) == [("triple", "survived", "no test calls it")]


def test_a_new_example_in_an_old_doctest_counts(calc):
    calc.commit({"calc.py": 'def add(a, b):\n    """\n    >>> add(1, 1)\n    2\n    """\n    return a + b\n'})
    example = swap("calc.py", "    2\n", "    2\n    >>> add(1, '2')\n    3\n")

    ran = strictly(calc, example, swap("calc.py", "+ b", "+ int(b)"), verify=f"{PYTEST} --doctest-modules")

    assert (ran.ending, mutants(calc)) == ((0, "done", 1), [("add", "caught", "calc.py::calc.add")])


def test_a_judge_may_accept_a_refactoring(calc):
    ran = strictly(calc, swap("calc.py", "a + b", "b + a"), judge=judge_saying(PROOF="pass"))

    assert ran.ending == (0, "done", 1)
    assert "every test also passes without the change" in (calc.outside / "judge-prompt").read_text()


def test_a_refactoring_needs_no_failing_test_and_costs_no_run(calc):
    ran = strictly(calc, swap("calc.py", "a + b", "b + a"), options=("--goal", "Refactor calc.py"))

    assert (ran.ending, calc.count("runs")) == ((0, "done", 1), 2)
    assert "(it was taken to add no behaviour)" in str(ran.json["proof"]["unchecked"])


def test_under_an_unclear_goal_adapted_tests_need_not_fail_but_must_notice_a_mutant(calc):
    steps = swap("calc.py", "a + b", "sum((a, b))"), swap("test_calc.py", "calc.add(1, 2) == 3", "3 == calc.add(1, 2)")

    ran = strictly(calc, *steps, options=("--goal", "One way to sum"))

    assert (ran.ending, mutants(calc)) == ((0, "done", 1), [("add", "caught", "test_calc.py::test_add")])
    assert "whether any test depends on the change" in str(ran.json["proof"]["unchecked"])


def test_a_comment_is_no_refactoring(calc):
    ran = strictly(calc, append("calc.py", "# tidied\n"), "touch notes.txt", options=("--goal", "Refactor calc.py"))

    [(kind, message)] = blocking(ran)
    assert kind == "no-failing-test" and "not changed beyond comments and layout" in message


def test_beside_a_tested_function_an_old_one_is_a_finding_only_if_no_test_calls_it(calc):
    calc.commit({"calc.py": f"{CALC}\ndef neg(x):\n    return -x\n"})
    edits = swap("calc.py", "a + b", "b + a"), swap("calc.py", "-x", "0 - x")

    ran = strictly(calc, *edits, DOUBLE, with_test("assert calc.double(4) == 8"))

    assert [each[:2] for each in mutants(calc)] == [("double", "caught"), ("neg", "survived")]
    assert [kind for kind, _ in blocking(ran)] == ["untested-change"]


def test_a_weak_test_of_an_old_function_is_a_finding_if_no_mutant_is_caught(calc):
    scaled = put("calc.py", "def add(a, b, by=0):\n    if by:\n        return (a + b) * by\n    return a + b\n")

    ran = strictly(calc, scaled, with_test("assert calc.add(1, 2, by=2) is not None"))

    assert [kind for kind, _ in blocking(ran)] == ["untested-change"]


def test_a_slow_suite_runs_only_the_likely_tests_and_a_build_is_made_again(calc):
    calc.commit({"test_another.py": "def test_1(): pass\ndef test_2(): pass\n"})
    slow_once = "if grep -q double calc.py && mkdir $OUT/slept; then sleep 5; fi"
    verify = f"{slow_once}; mkdir -p dist; cp calc.py dist; python -m pytest -q"

    ran = strictly(calc, DOUBLE, with_test("assert calc.double(4) == 8"), verify=verify)

    assert (ran.ending, mutants(calc)[0][1]) == ((0, "done", 1), "caught")
    logs = sorted(calc.folders()[-1].path.glob("checks/*/verify*.log"))
    assert [log.read_text().splitlines()[-1].partition(" in ")[0] for log in logs].count("1 failed, 1 passed") == 1
    assert calc.read("dist/calc.py") == calc.read("calc.py")


def test_a_mutant_does_not_outlive_a_sigkill(calc):
    hangs = "mkdir -p dist; cp calc.py dist; if grep -q _untildone calc.py; then touch $OUT/mutant; sleep 600; fi"
    script = agent(DOUBLE, with_test("assert calc.double(4) == 8"))
    process = calc.start_wrap(
        script, "--strict", "--goal", "Add double", verify=f"{PYTEST} || true; {hangs}", env=QUICK
    )
    wait_until((calc.outside / "mutant").exists)
    built = "cd dist; python -Bc 'import calc; print(calc.double(4))'"
    assert calc.shell(built).stdout == "9\n"

    process.kill()

    wait_until(lambda: calc.shell(built).stdout == "8\n" and "_untildone" not in calc.shell("cat calc.py").stdout)
    wait_until(lambda: calc.shell("python -c 'import calc; print(calc.double(4))'").stdout == "8\n")


GO_FEATURE = (
    append("calc.go", "\nfunc Double(x int) int { return x * 2 }\n\nfunc Half(x int) int { return x / 2 }\n"),
    append(
        "calc_test.go", "\nfunc TestNew(t *testing.T) {\n\tif Double(4) != 8 || Half(4) < 0 {\n\t\tt.Fail()\n\t}\n}\n"
    ),
)
RUST_FEATURE = (
    swap(
        LIB,
        "#[cfg",
        "pub fn double(x: i32) -> i32 {\n    x * 2\n}\n\npub fn half(x: i32) -> i32 {\n    x / 2\n}\n\n#[cfg",
    ),
    swap(
        LIB,
        "    #[test]\n    fn sum",
        "    #[test]\n    fn new() { assert!(double(4) == 8 && half(4) > 0); }\n\n    #[test]\n    fn sum",
    ),
)
JS_TEST = 'test("new", () => { expect(more.double(4)).toBe(8); expect(more.half(4)).toBeDefined(); });\n'
JEST_FEATURE = (
    put("more.js", "exports.double = (x) => x * 2;\nexports.half = (x) => x / 2;\n"),
    append(TEST, f'const more = require("./more");\n{JS_TEST}'),
)
VITEST_FEATURE = (
    put("more.ts", "export const double = (x: number) => x * 2;\nexport const half = (x: number) => x / 2;\n"),
    append(TEST, f'import * as more from "./more";\n{JS_TEST}'),
)


@pytest.mark.parametrize(
    ("project", "verify", "steps"),
    [
        (GO, 'test -z "$(gofmt -l .)" && go test ./...', GO_FEATURE),
        (CARGO, "cargo test", RUST_FEATURE),
        (JEST, "node_modules/.bin/jest", JEST_FEATURE),
        (VITEST, "node_modules/.bin/vitest run", VITEST_FEATURE),
    ],
    ids=["go", "cargo", "jest", "vitest"],
)
def test_each_language_tells_a_tested_function_from_one_that_is_only_called(repo, project, verify, steps):
    env = project.create(repo)

    ran = strictly(repo, project.fix, *steps, verify=verify, env=env)

    outcomes = {name.lower(): outcome for name, outcome, _ in mutants(repo)}
    assert outcomes == {"double": "caught", "half": "survived"}  # the tests name the fixed function
    assert [kind for kind, _ in blocking(ran)] == ["untested-change"]
