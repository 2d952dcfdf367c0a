"""Which mutants are made, what they do when they run, and what a run proves."""

import json
import subprocess

import pytest

from tests.gate.catalogue.case import runner_environment
from tests.support.tools import need
from untildone.core.gate_report import Check
from untildone.core.sensitivity import Mutant
from untildone.gate.checks import CheckRun
from untildone.gate.source.changes import compare
from untildone.gate.strict import without_change
from untildone.gate.strict.mutation import plan, survivors, trial
from untildone.gate.strict.mutation.switch import Marks
from untildone.gate.test_results import model


def planned(path, after, before=""):
    targets = plan.targets([compare(path, before, after)])
    return {each.function.name: [fault.describe() for fault in each.faults()] for each in targets}


def mutated(path, text, switch, number=0):
    (target,) = (each for each in plan.targets([compare(path, "", text)]) if each.function.short_name == "f")
    return target.faults()[number].text(switch)


WRONG, SKIPS = "returns a wrong value at line", "skips line"


@pytest.mark.parametrize(
    ("path", "before", "after", "faults"),
    [
        ("a.py", "", "def f(x):\n    return x\n", [f"{WRONG} 2"]),
        ("a.py", "", "def f(x):\n    print(x)\n    return 0\n", [f"{SKIPS} 2", f"{WRONG} 3 and {SKIPS} 2"]),
        ("a.py", "", "def f(x):\n    print('hi')\n    print(x)\n", [f"{SKIPS} 3", f"{SKIPS}s 2, 3"]),
        ("a.py", "", "def f(x):\n    y = x\n    y.n = 1\n    return y\n", [f"{SKIPS} 3", f"{WRONG} 4 and {SKIPS} 3"]),
        ("a.py", "", "def f(self):\n    return self\n", []),
        ("a.py", "", "def f(x):\n    log.info(x)\n    y = x\n", []),
        ("a.py", "", "def f(x):\n    raise NotImplementedError\n", []),
        (
            "a.py",
            "def f(x):\n    return x\n",
            "def f(x):\n    if x:\n        return -x\n    return x\n",
            [f"{WRONG} 3", f"{WRONG}s 3, 4"],
        ),
        ("a.py", "def f(x):\n    x += 1\n    return x\n", "def f(x):\n    x += 2\n    return x\n", [f"{WRONG} 3"]),
        ("a.py", "def f(x):\n    return x\n", "def f(x: int) -> int:\n    return x  # typed\n", None),
        ("a.py", "def g(x):\n    return x\n", "def f(x):\n    return x\n", None),
        ("examples/a.py", "", "def f(x):\n    return x\n", None),
        ("a.ts", "", "export const f = (x: number) => x;\n", [f"{WRONG} 1"]),
        ("a.js", "", "function f(o) {\n  o.n = 1;\n  [o].map(() => {\n    return 2;\n  });\n}\n", [f"{SKIPS}s 2, 3"]),
        ("a.go", "", "package a\nfunc f(o *T) {\n\to.n++\n\tpanic(1)\n}\n", [f"{SKIPS} 3"]),
        ("a_windows.go", "", "package a\nfunc f() int { return g() }\n", []),
        (
            "a.rs",
            "",
            "fn f(x: u8) -> u8 {\n    if x > 1 {\n        x\n    } else {\n        todo!()\n    }\n}\n",
            [f"{WRONG} 3"],
        ),
        ("a.rs", "", "const fn f(x: u8) -> u8 { x }\n", []),
        ("a.rs", "", "#[test]\nfn f() { g(); }\n", None),
    ],
)
def test_faults_are_made_in_what_the_change_produces(path, before, after, faults):
    assert planned(path, after, before).get("f") == faults


def test_a_repr_is_mutated_only_if_it_is_the_whole_change():
    text = "class A:\n    def __repr__(self):\n        return 'A'\n"
    assert list(planned("a.py", text)) == ["A.__repr__"]
    assert list(planned("a.py", f"{text}    def size(self):\n        return self.n\n")) == ["A.size"]


def test_new_and_public_functions_come_first():
    before = "def old(x):\n    return x\n"
    after = "def _own(x):\n    return -x\ndef old(x):\n    return x + 1\ndef new(x):\n    return x * 2\n"
    assert list(planned("a.py", after, before)) == ["new", "_own", "old"]


@pytest.mark.parametrize(("new_test_code", "is_left_out"), [("assert f(1) == 2", True), ("patch('a.helper')", False)])
def test_an_altered_function_is_tested_through_a_helper_that_only_it_calls(new_test_code, is_left_out):
    change = compare(
        "a.py", "def f(x):\n    return x\n", "def f(x):\n    return helper(x)\ndef helper(x):\n    return -x\n"
    )
    helper, caller = plan.targets([change])
    assert plan.is_tested_through(caller, helper, new_test_code) == is_left_out
    assert not plan.is_tested_through(helper, caller, new_test_code)


def python_function(text, switch, number=0):
    scope = {"__name__": __name__}
    exec(compile(mutated("a.py", text, switch, number).encode(), "a.py", "exec"), scope)
    return scope["f"]


@pytest.mark.parametrize(
    ("value", "wrong"),
    [
        (True, False),
        (4, 5),
        (-1.0, 1.0),
        ("Az 9", "Ba 1x"),
        ("/tmp/dir/a.txt", "/tmp/dir/b.uyux"),
        ("http://localhost:80", "http://localhost:80/x"),
        ([1, "a"], [2, "bx", "bx"]),
        ([], [None]),
        ((1, None), (2, None)),
        ({"n": 1}, {"n": 2}),
        (len, None),
    ],
)
def test_a_wrong_value_keeps_its_type_where_it_can(tmp_path, value, wrong):
    assert python_function("def f(x):\n    return x\n", tmp_path)(value) == wrong
    assert Marks.in_folder(tmp_path) == Marks(loaded=True, entered=True, reached=True, changed=True)


@pytest.mark.parametrize(
    "text",
    [
        "f = lambda x: x",
        "def f(x): return(x)",
        '\ufeff"""é😀"""\r\nfrom __future__ import annotations\r\n\r\ndef f(x):\r\n\t"""Doc."""\r\n\treturn x\r\n',
        "#!/usr/bin/env python\nclass A:\n    @staticmethod\n    def f(x):\n        for _ in 'a': return x\nf = A.f\n",
        "def f(x):\n    # why\n    yield from ()\n    yield x\ng, f = f, lambda x: next(g(x))\n",
    ],
)
def test_a_python_mutant_acts_only_while_its_switch_exists(tmp_path, text):
    assert python_function(text, tmp_path)(1) == 2
    assert python_function(text, tmp_path / "gone")(1) == 1


def test_a_fault_that_changes_nothing_says_so(tmp_path):
    assert python_function("def f(x):\n    return x\n", tmp_path)(None) is None
    assert Marks.in_folder(tmp_path) == Marks(loaded=True, entered=True, reached=True)


def test_a_loop_that_a_fault_keeps_going_ends(tmp_path):
    items = [1]
    python_function("def f(x):\n    while x:\n        x.pop()\n", tmp_path)(items)
    assert not items
    assert Marks.in_folder(tmp_path).spent


JAVASCRIPT = """#!/usr/bin/env node
const process = 1
async function f(seen) {
  "use strict"
  if (!seen) throw new Error()
  else seen.push(1)
  return(Promise.resolve({ n: 1, list: ["a"], ok: true }))
}
const seen = []
f(seen).then((value) => console.log(JSON.stringify([seen, value])))"""
GO = """package main

import (
	"errors"
	"fmt"
)

type point struct{ x int }

func f(seen *[]int, errors error) (p *point, names []string, err error) {
	*seen = append(*seen, 1)
	if errors == nil {
		return
	}
	return &point{1}, []string{"a"}, errors
}

func main() {
	var seen []int
	p, names, err := f(&seen, errors.New("bad"))
	fmt.Println(seen, *p, names, err)
}
"""
RUST = """#![deny(warnings)]
fn f<'a>(seen: &mut Vec<u8>, text: &'a str) -> Result<(Option<i32>, &'a str, Vec<bool>), ()> {
    seen.push(1);
    if text.is_empty() {
        return Err(());
    }
    match text.len() {
        1 => Ok((Some(1), text, vec![true, true])),
        _ => unreachable!(),
    }
}

fn main() {
    let mut seen = Vec::new();
    let value = f(&mut seen, "a");
    println!("{:?} {:?}", seen, value);
}
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "text", "build", "run", "wrong", "real"),
    [
        (
            "a.mjs",
            JAVASCRIPT,
            "true",
            "node a.mjs",
            json.dumps([[], {"n": 2, "list": ["bx", "bx"], "ok": False}], separators=(",", ":")),
            json.dumps([[1], {"n": 1, "list": ["a"], "ok": True}], separators=(",", ":")),
        ),
        ("a.go", GO, "go build a.go", "./a", "[] {2} [bx bx] <nil>", "[1] {1} [a] bad"),
        ("a.rs", RUST, "rustc a.rs", "./a", '[] Ok((Some(2), "bx", [false]))', '[1] Ok((Some(1), "a", [true, true]))'),
    ],
    ids=["javascript", "go", "rust"],
)
def test_what_was_built_from_a_mutant_is_harmless_without_the_switch(tmp_path, path, text, build, run, wrong, real):
    need("runners/conda/bin/go")
    switch = tmp_path / "the switch"
    switch.mkdir()
    (tmp_path / path).write_text(mutated(path, text, switch, 1))

    def output(command):
        env = {**runner_environment(), "HOME": str(tmp_path)}
        ran = subprocess.run(command, shell=True, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert ran.returncode == 0, ran.stderr
        return ran.stdout.strip()

    assert output(f"{build} && {run}") == wrong
    assert Marks.in_folder(switch)[1:] == (True, True, True, False)
    switch.rename(tmp_path / "gone")
    assert output(run) == real


def ran(status="pass", *, counted=True, timed_out=False, excused=(), **outcomes):
    results = (model.TestResult(name, outcome, whole_file=name == "file") for name, outcome in outcomes.items())
    check = Check("verify", status, "", timed_out=timed_out)
    return CheckRun(check, "test", model.TestResults(tuple(results), counted=counted), excused)


MADE = Marks(entered=True, reached=True, changed=True)


@pytest.mark.parametrize(
    ("run", "marks", "outcome"),
    [
        (ran("fail", a="fail"), MADE, "caught"),
        (ran("fail", counted=False), MADE, "caught"),
        (ran(a="pass", excused=("a", "known")), MADE, "caught"),
        (ran(a="pass", excused=("known",)), MADE, "survived"),
        (ran(a="pass"), Marks(), "survived"),
        (ran(a="pass"), Marks(entered=True, reached=True), "inconclusive"),
        (ran(a="pass"), MADE._replace(spent=True), "inconclusive"),
        (ran("fail", file="fail"), Marks(), "inconclusive"),  # it does not compile
        (ran("fail", a="fail"), Marks(entered=True), "inconclusive"),  # a flaky test
        (ran("fail", a="pass"), MADE, "inconclusive"),  # a linter, or a coverage threshold
        (ran("fail", a="fail", timed_out=True), MADE, "inconclusive"),
    ],
)
def test_only_a_fault_that_was_made_is_caught(run, marks, outcome):
    assert trial.read(run, ran(a="pass", excused=("known",)), marks).outcome == outcome


@pytest.mark.parametrize(
    ("run", "evidence", "tests"),
    [
        (ran("fail", old="pass", new="fail"), "strong", ("new",)),
        (ran(old="pass", new="pass", excused=("new",)), "strong", ("new",)),
        (ran("fail", file="fail"), "weak", ("new",)),
        (ran(old="pass", new="skip"), "weak", ("new",)),
        (ran(old="pass", new="pass"), "none", ()),
        (ran("fail", timed_out=True), "unknown", ()),
    ],
)
def test_a_test_that_cannot_load_without_the_change_is_weak_evidence(run, evidence, tests):
    outcome = without_change.read(run, ran(old="pass", new="pass"), {"old"})
    assert (outcome.evidence, outcome.tests) == (evidence, tests)


OLD = "def old(x):\n    return x\n"
WIDER = OLD.replace("n x", "n -x") + "def short(x):\n    return full(x, 1)\ndef full(x, y):\n    return x * y\n"


@pytest.mark.parametrize(
    ("name", "detail", "caught", "goal", "matters"),
    [
        ("full", trial.UNNOTICED, 1, "", True),
        ("full", trial.NEVER_CALLED, 2, "", False),
        ("full", trial.UNNOTICED, 4, "Add full()", True),
        ("short", trial.NEVER_CALLED, 0, "", True),
        ("short", trial.NEVER_CALLED, 1, "Add short()", False),
        ("old", trial.UNNOTICED, 0, "", True),
        ("old", trial.UNNOTICED, 1, "Fix old()", False),
        ("old", trial.NEVER_CALLED, 1, "", True),
    ],
)
def test_a_survivor_matters_unless_it_is_at_the_edge_of_tested_work(name, detail, caught, goal, matters):
    targets = {each.function.name: each for each in plan.targets([compare("a.py", OLD, WIDER)])}
    survivor = survivors.Survivor(Mutant(name, "a.py", 1, "", "survived", detail), targets[name])

    assert survivors.that_matter([survivor], caught, goal) == [survivor] * matters


def test_a_function_that_only_delegates_is_tried_after_other_new_ones():
    assert list(planned("a.py", WIDER, OLD)) == ["full", "short", "old"]


def test_a_go_method_that_returns_its_receiver_gets_its_effect_skipped():
    source = "package a\nfunc (r *R) With(n int) *R {\n r.n = n\n return r\n}\n"
    assert planned("a.go", source) == {"R.With": [f"{SKIPS} 3"]}
