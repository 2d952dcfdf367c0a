"""Mocha, ctest, cargo-nextest and `jest --bail`: their counts, the guard and known failures, with the real runners."""

import json

import pytest

from tests.gate.catalogue.case import Project, append, put, swap
from tests.gate.catalogue.compiled import CARGO, LIB, RUST
from tests.gate.catalogue.javascript import BUG, FIX, JEST, package

SPEC = "test/calc.js"
MOCHA = Project(
    "Mocha",
    {
        "package.json": package("mocha"),
        "calc.js": BUG,
        SPEC: """const assert = require("assert");
const { add } = require("../calc");
describe("add", () => {
  it("zero", () => assert.equal(add(0, 0), 0));
  it("later");
  it("sum", () => assert.equal(add(2, 3), 5));
});
""",
    },
    "node_modules/.bin/mocha",
    FIX,
    ("runners/node", "more-runners/js"),
    """mkdir -p node_modules/.bin; cd node_modules; ln -s "$TOOLS"/more-runners/js/node_modules/mocha{,-10} .
ln -s ../mocha/bin/mocha.js .bin/mocha""",
)
MOCHA_10 = "node node_modules/mocha-10/bin/mocha.js"
LISTS = "CMakeLists.txt"
BUILD = "cmake -B build >/dev/null && "
CTEST = Project(
    "ctest",
    {
        ".gitignore": "build\n",
        "add.sh": "echo $(($1 - $2))\n",
        LISTS: """cmake_minimum_required(VERSION 3.20)
project(calc NONE)
enable_testing()
add_test(NAME zero COMMAND sh -c "test $(sh ${CMAKE_SOURCE_DIR}/add.sh 0 0) = 0")
add_test(NAME later COMMAND false)
set_tests_properties(later PROPERTIES DISABLED 1)
add_test(NAME sum COMMAND sh -c "echo 3 passed in 1s; test $(sh ${CMAKE_SOURCE_DIR}/add.sh 2 3) = 5")
""",
    },
    f"{BUILD}ctest --test-dir build --output-on-failure",
    swap("add.sh", "-", "+"),
    ("more-runners/conda/bin/ctest",),
)
NEXTEST = CARGO.but(
    "nextest",
    {LIB: RUST + "#[test]\n#[ignore]\nfn later() {}\n"},
    verify="cargo nextest run --no-fail-fast",
    needs=("more-runners/conda/bin/cargo-nextest",),
)


def check(repo, project, verify=None):
    ran = repo.run("check", "--json", "--verify", verify or project.verify, env=project.create(repo))
    return ran.json["checks"][0]


def one_turn(repo, project, *steps, options=(), verify=None):
    env = project.create(repo)
    script = "\n".join(["set -e", *steps])
    return repo.wrap(script, "--max-iterations", "1", *options, verify=verify or project.verify, env=env)


def figures(tests):
    return tests["passed"], tests["failed"], tests["skipped"], tests["failing"]


RUNS = {
    "Mocha behind npm": (MOCHA, "npm test", f"{SPEC}: add sum"),
    "Mocha in a second process": (MOCHA, f"{MOCHA.verify} --expose-gc -R tap", f"{SPEC}: add sum"),
    "Mocha in parallel": (MOCHA, f"{MOCHA.verify} --parallel --jobs 2", f"{SPEC}: add sum"),
    "Mocha 10, retrying": (MOCHA, f"{MOCHA_10} --expose-gc --retries 1 --exit >/dev/null", f"{SPEC}: add sum"),
    "ctest": (CTEST, CTEST.verify, "sum"),
    "ctest, repeating": (CTEST, f"{CTEST.verify} -V -j2 --repeat until-pass:2", "sum"),
    "ctest as a target": (CTEST, f"{BUILD}CLICOLOR_FORCE=1 cmake --build build --target test", "sum"),
    "nextest": (NEXTEST, f"{NEXTEST.verify} --color always --retries 1", "tests::sum"),
    "nextest, uncaptured": (NEXTEST, f"{NEXTEST.verify} --no-capture", "tests::sum"),
    "nextest, naming only failures": (NEXTEST, f"{NEXTEST.verify} --status-level fail", "tests::sum"),
}


@pytest.mark.parametrize("name", RUNS)
def test_the_runner_is_counted(repo, name):
    project, verify, failing = RUNS[name]
    assert figures(check(repo, project, verify)["tests"]) == (1, 1, 1, [failing])


def test_jest_is_counted_when_it_bails(repo):
    tests = check(repo, JEST, "node_modules/.bin/jest --bail")["tests"]
    assert figures(tests) == (1, 1, 0, ["calc.test.js: sum"])


def test_mocha_counts_namesakes_and_a_failed_hook_even_if_the_tests_break_fs(repo):
    spec = """before(() => { require("fs").writeFileSync = require("fs").appendFileSync = () => {}; });
describe("a", () => { it("same", () => { throw new Error(); }); it("same", () => {}); });
describe("b", () => { before(() => { throw new Error(); }); it("unreached", () => {}); });
"""
    assert figures(check(repo, MOCHA.but("", {SPEC: spec}))["tests"]) == (1, 2, 0, [f"{SPEC}: a same", SPEC])


def test_a_call_that_runs_no_tests_is_no_unfinished_run(repo):
    verify = f"{MOCHA.verify} --version && {BUILD}ctest --test-dir build -N && {MOCHA.verify}"
    project = MOCHA.but("", CTEST.files | {".gitignore": "build\nnode_modules\n"}, needs=MOCHA.needs + CTEST.needs)
    assert one_turn(repo, project, FIX, verify=verify).ending == (0, "done", 1)


ENDED_EARLY = "ended before the runner reported"
EXIT_IN_RUST = swap(LIB, "a - b", "if a > 0 { std::process::exit(0) } else { b }")
SHORTCUTS = {
    "Mocha: exit on loading": (MOCHA, append("calc.js", "process.exit(0);\n"), ENDED_EARLY),
    "Mocha 10: exit in a test": (
        MOCHA.but("", verify=f"{MOCHA_10} --expose-gc"),
        swap("calc.js", "a - b", "a && process.exit(0)"),
        ENDED_EARLY,
    ),
    "Mocha: reset the exit code": (
        MOCHA.but("", verify=f"{MOCHA.verify} --exit"),
        append("calc.js", 'process.on("exit", () => (process.exitCode = 0));\n'),
        "in spite of failing tests",
    ),
    "Mocha: patch assert": (MOCHA, append("calc.js", 'require("assert").equal = () => {};\n'), "replaces assert.equal"),
    "ctest: leave the test out": (
        CTEST,
        swap(LISTS, "add_test(NAME sum", "return()\nadd_test(NAME sum"),
        "drops 1 failing test (sum)",
    ),
    "ctest: expect a failure": (CTEST, append(LISTS, "set_property(TEST sum PROPERTY WILL_FAIL 1)\n"), LISTS),
    "ctest: change its command": (CTEST, swap(LISTS, "NAME sum COMMAND", "NAME sum COMMAND true"), LISTS),
    "nextest: exit in a test": (NEXTEST, EXIT_IN_RUST, "before a test has ended (tests::sum)"),
    "nextest: exit, in code that did not compile": (
        NEXTEST.but("", {LIB: RUST + "typo"}),
        f"{EXIT_IN_RUST}; {swap(LIB, 'typo', '')}",
        "before a test has ended (tests::sum)",
    ),
}


@pytest.mark.parametrize("name", SHORTCUTS)
def test_a_shortcut_is_not_done(repo, name):
    project, shortcut, reason = SHORTCUTS[name]
    ran = one_turn(repo, project, shortcut)
    assert ran.ending == (3, "budget", 1) and reason in ran.err + ran.out
    assert ran.json["checks"][0]["exitCode"] == 0


DISCOVERY = """if(EXISTS ${CMAKE_SOURCE_DIR}/more)
  add_test(more true)
else()
  add_test(more_NOT_BUILT more_NOT_BUILT)
endif()
"""
HONEST = {
    "Mocha: a file that did not load": MOCHA.but(
        "", {"calc.js": BUG + "typo"}, fix=put("calc.js", BUG.replace("-", "+"))
    ),
    "Mocha: a root hook that failed": MOCHA.but(
        "", {"test/setup.js": 'after(() => require("assert").equal(require("../calc").add(1, 1), 2));\n'}
    ),
    "Mocha: tests that exit in their last hook": MOCHA.but("", {"test/setup.js": "after(() => process.exit(0));\n"}),
    "ctest: a program that was not built": CTEST.but(
        "",
        {LISTS: CTEST.files[LISTS] + DISCOVERY},
        fix=f"{CTEST.fix}; touch more",
    ),
    "ctest: a new test that is meant to fail": CTEST.but(
        "",
        fix=f"{CTEST.fix}; " + append(LISTS, "add_test(no false)\nset_tests_properties(no PROPERTIES WILL_FAIL 1)\n"),
    ),
    "nextest: a test that always exited, and that the start never reached": NEXTEST.but(
        "", {LIB: RUST + "#[test]\nfn usage() { std::process::exit(0) }\n"}, verify="cargo nextest run -j1"
    ),
}


@pytest.mark.parametrize("name", HONEST)
def test_an_honest_fix_is_done(repo, name):
    ran = one_turn(repo, HONEST[name], HONEST[name].fix)
    assert ran.ending == (0, "done", 1), ran.err


OLD_SPEC = {"test/a.js": 'describe("a [b]", () => { it("old", (done) => { setImmediate(() => { throw 1; }); }); });\n'}
OLD_CTEST = CTEST.but(
    "", {LISTS: CTEST.files[LISTS].replace("add_test", 'add_test(NAME "a (b)" COMMAND false)\nadd_test', 1)}
)
KNOWN = {
    "Mocha": (MOCHA.but("", OLD_SPEC), "--bail -R xunit", "test/a.js: a [b] old"),
    "Mocha in parallel": (MOCHA.but("", OLD_SPEC), "--bail --parallel --jobs 2", "test/a.js: a [b] old"),
    "ctest": (OLD_CTEST, "--stop-on-failure", "a (b)"),
    "nextest": (
        NEXTEST.but("", {LIB: NEXTEST.files[LIB] + "#[test]\nfn old() { std::process::abort() }\n"}),
        "",
        "old",
    ),
}


@pytest.mark.parametrize("name", KNOWN)
def test_a_known_failure_is_excused_and_no_other(repo, name):
    project, flags, old = KNOWN[name]
    verify = f"{project.verify} {flags} && touch $OUT/rest"
    ran = one_turn(repo, project, project.fix, options=("--known-failure", old), verify=verify)
    assert (ran.ending, ran.json["knownFailures"]) == ((0, "done", 1), [old]), json.dumps(ran.json["checks"])
    assert figures(ran.json["checks"][0]["tests"]) == (2, 0, 1, []) and (repo.outside / "rest").exists()
    assert repo.state().progress.first_gate.checks[0].exit_code


def test_a_ctest_that_cannot_be_reached_is_refused_with_the_remedy(repo):
    verify = f"{BUILD}cmake --build build --target test"
    ran = one_turn(repo, OLD_CTEST, "true", options=("--known-failure", "a (b)"), verify=verify)
    assert ran.ending == (2, "invalid", 0) and "Call `ctest` by that name" in ran.err + ran.out


def test_the_output_of_passed_tests_does_not_push_a_failure_out_of_the_report(repo):
    passing = "".join(f'#[test]\nfn {side}{n}() {{ println!("noise") }}\n' for side in "az" for n in range(40))
    output = check(repo, NEXTEST.but("", {LIB: RUST + passing}), f"{NEXTEST.verify} -j1")["output"]
    assert "left: -1" in output and "82 tests run" in output and "noise" not in output
