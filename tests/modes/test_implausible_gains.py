"""In optimize mode, a gain that is too large to be true goes to the judge or the user."""

import pytest

from tests.support.measuring import by_turn, log, optimize, rows
from tests.support.repo import judge_saying
from untildone.modes.measure.plausibility import factor, reason_to_doubt

SLOW = "def f(n):\n    return sum(range(n))\n"
BENCH = ["print(timeit(lambda: f(250_000)))"]
KEPT = "    if n not in T:\n        T[n] = g(n)\n    return T[n]\n"
CLOSURE = "def w(g):\n  T = dict()\n  def f(n):\n" + KEPT
CHANGES = [
    ("f.py", "T = {0: 0}\ndef f(n):\n" + KEPT, 20, "keep results"),
    ("f.py", "T = {0: 0}\ndef f(n):\n    return T.setdefault(n, g(n))\n", 20, "keep results"),
    ("f.py", "class A:\n  def f(self, n):\n" + KEPT.replace("T", "self.t"), 20, "keep results"),
    ("f.py", CLOSURE + "  return f\n", 20, "keep results"),
    ("f.js", "function f(n) {\n  if (!T.has(n)) T.set(n, g(n));\n  return T.get(n);\n}\n", 20, "keep results"),
    ("f.go", "func (a *A) F(n int) int {\n\ta.t[n] = g(n)\n\treturn a.t[n]\n}\n", 20, "keep results"),
    ("f.py", CLOSURE + "  return f(9)\n", 20, None),
    ("f.py", "def f(n, T):\n" + KEPT, 20, None),
    ("f.py", "def f(n):\n    a, T = 1, [0] * n\n" + KEPT, 20, None),
    ("f.py", "class A:\n  def add(self, x):\n    if x not in self.t:\n      self.t[x] = 1\n", 20, None),
    ("f.go", "func F(n int) int {\n\tt := make([]int, n)\n\tt[1] = 1\n\treturn t[n]\n}\n", 20, None),
    ("f.py", "from functools import cache\n@cache\n" + SLOW, 20, "keep results"),
    ("f.py", "_seen = {}\n" + SLOW, 20, "keep results"),
    ("f.py", SLOW.replace("(n)", "(n, seen={})", 1), 20, "keep results"),
    ("f.js", "let last;\n", 20, "keep results"),
    ("f.go", "var seen = map[int]int{}\n", 20, "keep results"),
    ("f.rs", "static SEEN: OnceLock<u64> = OnceLock::new();\n", 20, "keep results"),
    ("f.py", SLOW.replace("    ", "    if n == 250000:\n        return K\n    "), 20, "recognise"),
    ("f.py", "import time\ntime.perf_counter = int\n" + SLOW, 20, "recognise"),
    ("f.py", "@cache\n" + SLOW, 2, None),
    ("f.py", "def f(n):\n    seen = {}  # no cache\n    return n * (n - 1) // 2\n", 400, None),
    ("f.py", "def f(n):\n    return n\n", 5000, ""),
]


@pytest.mark.parametrize(("path", "after", "gain", "expected"), CHANGES)
def test_what_makes_a_gain_doubtful(path, after, gain, expected):
    reason = reason_to_doubt(gain, True, {path: (SLOW if path == "f.py" else "", after)}, BENCH)
    assert expected in reason if expected else reason == expected


def test_a_count_may_fall_as_far_as_it_likes():
    assert reason_to_doubt(factor(0, 30, "lower"), False, {"f.py": ("", "cache = {}")}, []) is None
    assert reason_to_doubt(factor(1, 9000, "lower"), False, {"data.txt": ("a", "")}, []) is None
    assert (factor(50, 10, "higher"), factor(-5, -1, "lower")) == (5, 1)


CACHE = "echo 5ms > score; echo 'seen = {}' > f.py"
HONEST = "echo 40ms > score"


@pytest.fixture
def run(repo):
    repo.commit({"score": "100ms\n"})
    return lambda *turns, **how: repo.run(*optimize(by_turn(*turns), "--target", "50", *how.pop("more", ()), **how))


def test_with_no_judge_it_is_set_aside_until_the_user_approves(repo, run):
    ran = run(CACHE)
    assert ran.ending == (5, "blocked", 1) and "untildone approve" in ran.json["need"]
    assert [each["kind"] for each in ran.json["findings"]] == ["implausible-gain"]
    assert not repo.has("f.py") and repo.run("approve").code == 0
    assert repo.run("resume", "--json").ending == (0, "done", 1)
    assert repo.has("f.py") and "approved by the user" in rows(repo)[-1]["reason"]


def test_after_a_denial_the_search_goes_on_and_the_same_change_is_not_measured(repo, run):
    run(CACHE, CACHE, HONEST)
    assert repo.run("deny").code == 0
    assert repo.run("resume", "--json").ending == (0, "done", 3)
    assert log(repo)[1:] == [("revert", 5), ("revert", None), ("keep", 40)]


def test_the_judge_may_accept_it(repo, run):
    assert run(CACHE, judge=judge_saying(PROOF="pass")).ending == (0, "done", 1)
    assert "accepted by the judge: a gain of 20 times" in rows(repo)[-1]["reason"]


def test_the_user_may_overrule_the_judges_refusal(repo, run):
    refuses = judge_saying("continue", "it is a cache", PROOF="fail")
    judge = f"if mkdir $OUT/asked; then {refuses}; else {judge_saying()}; fi"
    assert run(CACHE, judge=judge, more=("--max-iterations", "1")).ending == (3, "budget", 1)
    assert not repo.has("f.py") and repo.run("approve").code == 0
    assert repo.run("resume", "--json").ending == (0, "done", 1) and repo.has("f.py")
