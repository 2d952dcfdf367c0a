"""How many real commits get a finding from the rules of --strict that only read the change.

.venv/bin/python benchmarks/strict_history.py COMMITS CLONE...

It takes the last COMMITS commits of each clone that change both source and tests, with no merges,
and runs no test. A commit's subject stands for the goal.
"""

import subprocess
import sys
from collections import Counter
from functools import partial

from untildone.gate.guard.dependencies import names
from untildone.gate.source.changes import compare
from untildone.gate.source.languages import language_of
from untildone.gate.strict import fitted, lost_tests, placeholders
from untildone.gate.strict.change import Change, is_generated

MOST_FILES = 30  # a larger commit is no agent's job


class Clone:
    def __init__(self, path):
        self.path = path
        self._blobs = subprocess.Popen(
            ["git", "-C", path, "cat-file", "--batch"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )

    def git(self, *arguments):
        return subprocess.check_output(["git", "-C", self.path, *arguments], errors="replace")

    def read(self, commit, path):
        self._blobs.stdin.write(f"{commit}:{path}\n".encode())
        self._blobs.stdin.flush()
        size = self._blobs.stdout.readline().split()[-1]
        if not size.isdigit():
            return ""
        return self._blobs.stdout.read(int(size) + 1)[:-1].decode(errors="surrogateescape")

    def tests(self, commit):
        paths = self.git("ls-tree", "-r", "--name-only", commit).splitlines()
        return {path: self.read(commit, path) for path in paths if is_test(path)}

    def changes(self):
        """Yield each commit that changes source and tests, the newest first."""
        log = self.git("log", "--no-merges", "--no-renames", "--name-only", "--format=%x00%h %s")
        for entry in log.split("\0")[1:]:
            header, *paths = filter(None, entry.split("\n"))
            commit, _, subject = header.partition(" ")
            code = [path for path in paths if language_of(path)]
            may_hold_tests = any(is_test(path) or path.endswith(".rs") for path in paths)
            if len(paths) > MOST_FILES or all(map(is_test, code)) or not may_hold_tests:
                continue
            pairs = (
                (path, self.read(f"{commit}^", path), self.read(commit, path)) for path in code
            )
            files = filter(None, (compare(*pair, is_test(pair[0])) for pair in pairs))
            kept = tuple(each for each in files if not is_generated(each))
            change = Change(kept, subject, partial(self.tests, commit))
            changes_inline_tests = (each.is_test for file in kept for each in file.changed)
            if any(map(is_test, paths)) or any(changes_inline_tests):
                yield commit, change


def is_test(path):
    return names.is_test_code(path) or names.is_fixture(path)


def findings(change):
    yield from (("fitted-to-tests", sign.describe()) for sign in fitted.signs(change))
    yield from (("placeholder", sign.describe()) for sign in placeholders.signs(change))
    yield from (("lost-test", test.title) for _, test in lost_tests.emptied(change.files))


def main(most, *paths):
    totals = Counter()
    for path in paths:
        commits, flagged = [], 0
        for _, (commit, change) in zip(range(int(most)), Clone(path).changes(), strict=False):
            found = dict(reversed(list(findings(change))))
            commits.append(commit)
            flagged += bool(found)
            totals.update(list(found))
            for kind, message in found.items():
                print(f"    {commit} {kind}: {message}", flush=True)
        span = f"{commits[-1]}..{commits[0]}" if commits else ""
        print(f"{path} {span}: {flagged} of {len(commits)}", flush=True)
        totals.update(commits=len(commits), flagged=flagged)
    print(dict(totals))


if __name__ == "__main__":
    main(*sys.argv[1:])
