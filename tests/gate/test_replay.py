"""benchmarks/replay.py, on a made-up history."""

import subprocess
import sys

from tests.support.tools import CHECKOUT

TEST = "import unittest, calc, dependency\nclass T(unittest.TestCase):\n    def test_n(self): assert calc.n == {}\n"


def replay(repo, *arguments):
    argv = [sys.executable, CHECKOUT / "benchmarks/replay.py", repo.path, f"{sys.executable} -Bm unittest", *arguments]
    return subprocess.run(argv, capture_output=True, text=True)


def files(repo):
    return {path: path.read_bytes() for path in repo.path.rglob("*") if path.is_file()}


def test_strict_is_measured_on_commits_that_change_source_and_tests(repo):
    repo.commit({"dependency.py": "", "calc.py": "n = 1\n", "test_calc.py": TEST.format(1)})
    repo.commit({"calc.py": "n = 2 - 1\n", "test_calc.py": TEST.format(1) + "    def test_more(self): pass\n"})
    repo.commit({"README": "a change to neither"})

    totals = replay(repo, "1", "--strict", "--only-with-tests").stdout.split("\n\n")[1]

    assert "Change source and tests: 1\nOf those, with a new finding under --strict: 1\n" in totals
    assert "New findings by kind: no-failing-test 1\nMore runs under --strict: median 1," in totals


def test_commits_are_sorted_by_what_it_takes_to_accept_them(repo):
    repo.write("dependency/__init__.py")
    repo.commit({".gitignore": "dependency\n", "calc.py": "n = 1\n", "test_calc.py": TEST.format(1)})
    repo.commit({"README": "a change to no test"})
    repo.commit({"calc.py": "n = 2\n", "test_calc.py": TEST.format(2)})
    repo.commit()
    repo.commit({"calc.py": "n = 3\n"})
    repo.commit({"test_calc.py": TEST.format(2).replace("    def", "    @unittest.skip('')\n    def")})
    before = files(repo)

    ran = replay(repo, "5", "--copy", "dependency")

    assert (ran.returncode, ran.stderr) == (0, "")
    commits, totals = ran.stdout.split("\n\n")
    results = [line.split("  ")[1] for line in commits.splitlines()[1:] if not line.startswith(" ")]
    assert results == ["done", "done with a judge", "empty", "red", "refused"]
    assert commits.splitlines()[1].split()[2] == "2"  # runs of the suite: at the start, and after the turn
    assert "Replayed: 3\nOf those, change tests: 2\n" in totals
    assert "Refused with no judge: 2\nRefused with an approving judge: 1\n" in totals
    assert files(repo) == before
    assert "ask for fewer" in replay(repo, "50").stderr
    assert "--copy absent: give a relative path" in replay(repo, "1", "--copy", "absent").stderr
