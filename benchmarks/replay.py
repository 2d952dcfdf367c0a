"""Replay a project's last commits as honest turns, and count those that untildone refuses.

.venv/bin/python benchmarks/replay.py CLONE 'pytest -q' 50 [--until REF] [--copy PATH] [--strict]
                                      [--only-with-tests]

For each commit on the first-parent line, `untildone wrap` starts on its parent, and a scripted
agent applies the commit in one turn. There is no judge; a refused commit is replayed once more,
with a judge that approves everything. It all happens in a temporary clone, so the test command
must use the code in its working folder, and not an installed copy.

With --strict, a commit that changes both source and tests is also replayed under that option, with
the approving judge, so that a finding of the guard does not keep strict proof from running.
With --only-with-tests, only such commits are taken. The goal is the commit's subject, or for the
merge of a pull request its title.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import mean, median
from typing import Literal

from untildone.gate.guard.dependencies import names
from untildone.gate.source.languages import language_of
from untildone.system.process import shell

UNTILDONE = Path(sys.executable).with_name("untildone")
APPROVAL = {
    "verdict": "done",
    "reason": "this judge approves everything",
    "criteria": [{"id": "PROOF", "verdict": "pass", "evidence": "taken on trust"}],
}
APPROVING_JUDGE = f"cat > /dev/null; echo {shlex.quote(json.dumps(APPROVAL))}"
CHANGED_ASSERTION = re.compile(rb"^[+-]\s*assert(?:_eq|_ne)?!", re.M)  # Rust's tests are inline

Result = Literal["done", "done with a judge", "refused", "red", "empty"]


class CannotReplay(Exception):
    """The input is wrong, or a run ended for a reason that says nothing about the commit."""


@dataclass(frozen=True)
class Attempt:
    """One `untildone wrap` of one commit."""

    is_done: bool
    suite_runs: int  # starts of the command, even those that ran only some tests
    reason: str
    findings: tuple[tuple[str, str], ...]  # the kind and the message of each but the notes

    @property
    def kinds(self) -> set[str]:
        return {kind for kind, _ in self.findings}


@dataclass(frozen=True)
class Replayed:
    """What became of one commit."""

    result: Result
    changes_tests: bool = False
    attempts: tuple[Attempt, ...] = ()
    strict: Attempt | None = None

    @property
    def strict_findings(self) -> list[tuple[str, str]]:
        """The findings that only --strict gives."""
        usual = set().union(*(attempt.kinds for attempt in self.attempts))
        return (
            [each for each in self.strict.findings if each[0] not in usual] if self.strict else []
        )


def git(folder: Path, *arguments: str) -> bytes:
    ran = subprocess.run(["git", "-C", folder, *arguments], capture_output=True)
    if ran.returncode:
        raise CannotReplay(ran.stderr.decode(errors="replace").strip())
    return ran.stdout


def last_commits(clone: Path, until: str, count: int, only_with_tests: bool = False) -> list[str]:
    """Return the last `count` commits up to `until`, the oldest first."""
    line = git(clone, "rev-list", "--first-parent", "--min-parents=1", until, "--").decode().split()
    wanted = (each for each in line if not only_with_tests or all(what_changes(clone, each)))
    commits = list(islice(wanted, count))
    if len(commits) < count:
        raise CannotReplay(f"{until} has only {len(commits)} commits to replay; ask for fewer")
    return commits[::-1]


def what_changes(clone: Path, commit: str) -> tuple[bool, bool]:
    """Return whether the commit changes source, and whether it changes tests."""
    listing = git(clone, "diff-tree", "-r", "-z", "--name-only", f"{commit}^", commit)
    paths = os.fsdecode(listing).split("\0")
    patch = git(clone, "diff-tree", "--patch", f"{commit}^", commit)
    source = any(language_of(path) and not is_test(path) for path in paths)
    return source, any(map(is_test, paths)) or bool(CHANGED_ASSERTION.search(patch))


def is_test(path: str) -> bool:
    return names.is_test_code(path) or names.is_fixture(path)


class Replayer:
    """Replays commits in a temporary clone, each with a new state folder."""

    def __init__(self, clone: Path, command: str, copied: list[Path], scratch: Path) -> None:
        self._command = command
        self._tree = scratch / "tree"
        self._state = scratch / "state"
        self._patch = scratch / "commit.patch"
        self._tally = scratch / "suite-runs"
        git(clone, "clone", "--shared", "--no-checkout", "--template=", ".", str(self._tree))
        (self._tree / ".git/info").mkdir()
        ignored = "".join(f"/{path.as_posix()}\n" for path in copied)
        (self._tree / ".git/info/exclude").write_text(ignored)
        for path in copied:
            self._copy(clone, path)

    def replay(self, commit: str, strict: bool) -> Replayed:
        patch = git(self._tree, "diff-tree", "--patch", "--binary", f"{commit}^", commit)
        if not patch:
            return Replayed("empty")
        self._patch.write_bytes(patch)
        changes_source, changes_tests = what_changes(self._tree, commit)
        result: Result = "done"
        attempts = [self._wrap(commit, "--judge", "none")]
        if not attempts[0].is_done:
            if not self._passes_unsupervised(commit):
                return Replayed("red")
            attempts.append(self._wrap(commit, "--judge-cmd", APPROVING_JUDGE))
            result = "done with a judge" if attempts[1].is_done else "refused"
        if not (strict and changes_source and changes_tests):
            return Replayed(result, changes_tests, tuple(attempts))
        strictly = self._wrap(commit, "--strict", "--judge-cmd", APPROVING_JUDGE)
        return Replayed(result, changes_tests, tuple(attempts), strictly)

    def subject(self, commit: str) -> str:
        message = git(self._tree, "log", "-1", "--format=%s%n%b", commit).decode(errors="replace")
        subject, _, body = message.partition("\n")
        title = body.partition("\n")[0] if subject.startswith("Merge pull request #") else ""
        return (title or subject).strip()

    def _copy(self, clone: Path, path: Path) -> None:
        """Copy and do not link, because test runners write caches among the dependencies."""
        if path.is_absolute() or ".." in path.parts or not (clone / path).exists():
            raise CannotReplay(f"--copy {path}: give a relative path that exists in {clone}")
        target = self._tree / path
        target.parent.mkdir(parents=True, exist_ok=True)
        if (clone / path).is_dir():
            shutil.copytree(clone / path, target, symlinks=True, dirs_exist_ok=True)
        else:
            shutil.copy2(clone / path, target)

    def _check_out(self, commit: str) -> None:
        git(self._tree, "checkout", "--force", "--detach", commit)
        git(self._tree, "clean", "-d", "--force")

    def _passes_unsupervised(self, commit: str) -> bool:
        self._check_out(commit)
        ran = subprocess.run(shell(self._command), cwd=self._tree, input=b"", capture_output=True)
        return ran.returncode == 0

    def _wrap(self, commit: str, *more: str) -> Attempt:
        self._check_out(f"{commit}^")
        shutil.rmtree(self._state, ignore_errors=True)
        self._tally.write_text("")
        verify = f"echo >> {shlex.quote(str(self._tally))}; {self._command}"
        agent = f"git apply {shlex.quote(str(self._patch))} && echo CONTRACT_MET"
        goal = self.subject(commit) or commit
        options = ("--json", "--max-iterations=1", f"--goal={goal}", f"--verify={verify}", *more)
        ran = subprocess.run(
            [UNTILDONE, "wrap", *options, "--", "sh", "-c", agent],
            cwd=self._tree,
            env={**os.environ, "UNTILDONE_STATE_DIR": str(self._state)},
            input="",
            capture_output=True,
            text=True,
        )
        result = json.loads(ran.stdout or "{}")
        if "CONTRACT_MET" not in result.get("lastMessage", ""):
            raise CannotReplay(f"{commit[:7]} was not applied: {result.get('reason', ran.stderr)}")
        blocking = (each for each in result["findings"] if each["weight"] != "note")
        findings = tuple((each["kind"], each["message"]) for each in blocking)
        runs = self._tally.read_text().count("\n")
        return Attempt(result["outcome"] == "done", runs, result["reason"], findings)


def print_commit(commit: str, subject: str, replayed: Replayed) -> None:
    runs = "+".join(str(attempt.suite_runs) for attempt in replayed.attempts) or "-"
    print(f"{commit[:7]}  {replayed.result:17}  {runs:>4}  {subject[:60]}", flush=True)
    if refusals := [attempt for attempt in replayed.attempts if not attempt.is_done]:
        for kind, message in refusals[-1].findings or [("no finding", refusals[-1].reason)]:
            print(f"         {kind}: {message}", flush=True)
    if replayed.strict:
        print(f"         --strict: {replayed.strict.suite_runs} runs", flush=True)
    for kind, message in replayed.strict_findings:
        print(f"         --strict: {kind}: {message}", flush=True)


def print_totals(replayed: list[Replayed]) -> None:
    results = [each.result for each in replayed]
    attempts = [attempt for each in replayed for attempt in each.attempts]
    totals = {
        "Commits": len(results),
        "Red here, or empty": results.count("red") + results.count("empty"),
        "Replayed": sum(bool(each.attempts) for each in replayed),
        "Of those, change tests": sum(each.changes_tests for each in replayed),
        "Refused with no judge": results.count("done with a judge") + results.count("refused"),
        "Refused with an approving judge": results.count("refused"),
        "Suite runs for a done": suite_runs([each for each in attempts if each.is_done]),
        "Suite runs for a refusal": suite_runs([each for each in attempts if not each.is_done]),
        "Refusals by kind": by_kind([each.attempts[0].kinds for each in replayed if each.attempts]),
        **strict_totals(replayed),
    }
    print()
    for title, value in totals.items():
        print(f"{title}: {value}")


def strict_totals(replayed: list[Replayed]) -> dict[str, object]:
    extra = [
        each.strict.suite_runs - each.attempts[-1].suite_runs for each in replayed if each.strict
    ]
    if not extra:
        return {}
    kinds = [{kind for kind, _ in each.strict_findings} for each in replayed]
    return {
        "Change source and tests": len(extra),
        "Of those, with a new finding under --strict": sum(map(bool, kinds)),
        "New findings by kind": by_kind(kinds),
        "More runs under --strict": f"median {median(extra):g}, each {sorted(extra)}",
    }


def by_kind(of_each_commit: list[set[str]]) -> str:
    counts = Counter(kind for kinds in of_each_commit for kind in sorted(kinds))
    return ", ".join(f"{kind} {number}" for kind, number in counts.most_common()) or "-"


def suite_runs(attempts: list[Attempt]) -> str:
    runs = [attempt.suite_runs for attempt in attempts]
    return f"mean {mean(runs):.1f}, most {max(runs)}" if runs else "-"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("clone", type=Path, help="a local git repository; it is only read")
    parser.add_argument("command", help="its test command")
    parser.add_argument("commits", type=int, help="how many to replay")
    parser.add_argument("--until", default="HEAD", metavar="REF", help="the last one to replay")
    parser.add_argument(
        "--copy",
        action="append",
        default=[],
        type=Path,
        metavar="PATH",
        help="an ignored path of the clone that the tests need",
    )
    parser.add_argument("--strict", action="store_true", help="also measure that option")
    parser.add_argument(
        "--only-with-tests",
        action="store_true",
        help="take only the commits that change both source and tests",
    )
    arguments = parser.parse_args()
    if arguments.commits < 1:
        parser.error("commits must be 1 or more")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    commits = last_commits(
        arguments.clone, arguments.until, arguments.commits, arguments.only_with_tests
    )
    with tempfile.TemporaryDirectory(prefix="untildone-replay-") as scratch:
        replayer = Replayer(arguments.clone, arguments.command, arguments.copy, Path(scratch))
        print(f"{commits[0][:7]}^..{commits[-1][:7]}: commit, result, runs of the suite, subject")
        replayed = []
        for commit in commits:
            replayed.append(replayer.replay(commit, arguments.strict))
            print_commit(commit, replayer.subject(commit), replayed[-1])
    print_totals(replayed)


if __name__ == "__main__":
    try:
        main()
    except CannotReplay as error:
        sys.exit(f"replay: {error}")
