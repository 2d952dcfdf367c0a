"""Let known failures fail without failing their runner, so the rest of a command still runs.

`sitecustomize.py` loads this into pytest and unittest. As a program it stands between `go test` or
cargo and a test binary, or in front of ctest. Like that file it keeps to Python 3.6 and the
standard library.
"""

import json
import os
import re
import subprocess
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Taken out of the environment, so that runners which the tests start excuse nothing.
FOLDER = os.environ.pop("UNTILDONE_EXCUSES", "")
REASON = "known failure"
LIBTEST_FAILED = 101
CTEST_FAILED = 8


class Excuses:
    """The tests that may fail, and the record of those that did."""

    def __init__(self) -> None:
        with open(os.path.join(FOLDER, "allowed.json"), encoding="utf-8") as file:
            allowed = json.load(file)
        self.ids = set(allowed["ids"])
        self.pattern = re.compile(allowed["pattern"])
        self.recorded = set()  # type: set[tuple[str, str]]

    def covers(self, test: str) -> bool:
        return test in self.ids or bool(self.pattern.match(test))

    def record(self, test: str, shown: str, part: str = "") -> None:
        """Record each part of a test once. `shown` is the outcome that the runner will report."""
        if (test, part) not in self.recorded:
            self.recorded.add((test, part))
            with open(os.path.join(FOLDER, "excused.jsonl"), "a", encoding="utf-8") as file:
                file.write(json.dumps({"id": test, "shown": shown}) + "\n")


def in_pytest(config: "Any") -> None:
    """Turn known failures into expected failures, before pytest counts them."""
    from _pytest.config import hookimpl

    excuses = Excuses()

    class Plugin:
        @hookimpl(hookwrapper=True)  # so that it comes before the session's own
        def pytest_runtest_logreport(self, report: "Any") -> "Any":
            is_a_crash = report.when not in ("setup", "call", "teardown")  # of an xdist worker
            if report.failed and not is_a_crash and excuses.covers(report.nodeid):
                # A shared fixture ends in some test's teardown, so that counts on its own.
                part = "teardown" if report.when == "teardown" else ""
                excuses.record(report.nodeid, "skip", part)
                report.outcome, report.wasxfail = "skipped", REASON
            yield

    config.pluginmanager.register(Plugin(), "untildone-known-failures")


def in_unittest(results: "Any") -> None:
    """Turn known failures into expected failures, before `results` counts them."""
    excuses, expect = Excuses(), results.addExpectedFailure

    def divert(method: str) -> None:
        original = getattr(results, method)

        def excusing(test: "Any", *details: "Any") -> "Any":
            error = details[-1] if details else None
            has_passed = method == "addSubTest" and error is None
            is_no_test = type(test).__module__ in ("unittest.loader", "unittest.suite")
            if has_passed or is_no_test or not excuses.covers(test.id()):
                return original(test, *details)
            excuses.record(test.id(), "fail")
            return expect(test, error) if error else None

        setattr(results, method, excusing)

    for method in ("addFailure", "addError", "addSubTest", "addUnexpectedSuccess"):
        divert(method)


def run_captured(argv: "list[str]") -> "tuple[int, bytes]":
    ended = subprocess.run(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    return exit_code(ended.returncode), ended.stdout


def run_shown(argv: "list[str]") -> "tuple[int, str]":
    """Run a program with its output passed on, and return that too, without colours."""
    chunks = []
    child = subprocess.Popen(argv, stdout=subprocess.PIPE)
    assert child.stdout
    for line in child.stdout:
        chunks.append(line)
        sys.stdout.buffer.write(line)
        sys.stdout.buffer.flush()
    text = b"".join(chunks).decode(errors="replace")
    return exit_code(child.wait()), re.sub(r"\x1b(?:\[[\d;]*m|\(B)|\x0f", "", text)


def exit_code(returncode: int) -> int:
    return 128 - returncode if returncode < 0 else returncode


def run_go_tests(argv: "list[str]") -> int:
    """Run a package's tests, and again without the known failures that it has met.

    The exit code is then the binary's own, also with -failfast, a panic or a TestMain.
    """
    excuses, package = Excuses(), ""
    skipped = []  # type: list[str]
    code, output = run_captured(argv)
    while code:
        failed = innermost_go_failures(output)
        package = package or (go_package() if failed else "")
        known = [name for name in failed if excuses.covers(package + ": " + name)]
        if not known or set(known) & set(skipped):
            break
        for name in known:
            excuses.record(package + ": " + name, "absent")
        skipped += known
        code, output = run_captured(with_go_skips(argv, skipped))
    for name in skipped:
        print(f"{REASON}, left out of this run: {name}", flush=True)
    sys.stdout.buffer.write(output)
    return code


def innermost_go_failures(output: bytes) -> "list[str]":
    """Return the failed tests, without those that have a failed subtest."""
    text = output.decode(errors="replace")
    names = sorted(set(re.findall(r"^\x16? *--- FAIL: (\S+) \([\d.]+s\)$", text, re.M)))
    parents = {name[:at] for name in names for at, mark in enumerate(name) if mark == "/"}
    return [name for name in names if name not in parents]


def go_package() -> str:
    listed = subprocess.run(["go", "list", "-e", "."], stdout=subprocess.PIPE)
    return listed.stdout.decode(errors="replace").strip()


def with_go_skips(argv: "list[str]", names: "list[str]") -> "list[str]":
    flag = "-test.skip="
    own = [word[len(flag) :] for word in argv if word.startswith(flag)][-1:]
    exact = [
        "/".join("^" + re.sub(r"[^\w]", escape_for_go, part) + "$" for part in name.split("/"))
        for name in names
    ]
    others = [word for word in argv[1:] if not word.startswith(flag)]
    return [argv[0], flag + "|".join(filter(None, own + exact)), *others]


def escape_for_go(found: "Any") -> str:
    return "\\x{" + format(ord(found.group()), "x") + "}"


def run_rust_tests(argv: "list[str]") -> int:
    """Run a libtest binary, and return 0 if it ran to its end and only known failures failed."""
    excuses = Excuses()
    code, text = run_shown(argv)
    summary = re.match(
        r"((?:    .+\n)+)\ntest result: FAILED\. (\d+) passed; (\d+) failed; (\d+) ignored.*\s*\Z",
        text.rpartition("\nfailures:\n")[2],
    )
    planned = re.search(r"^running (\d+) tests?$", text, re.M)
    if not (summary and planned):
        return code
    failed = [line.strip() for line in summary.group(1).splitlines()]
    known = list(filter(excuses.covers, failed))
    for name in known:
        excuses.record(name, "fail")
    ran_all = sum(map(int, summary.group(2, 3, 4))) == int(planned.group(1))
    is_only_known = len(known) == int(summary.group(3))
    return 0 if code == LIBTEST_FAILED and ran_all and is_only_known else code


def run_nextest_test(argv: "list[str]") -> int:
    """Run the one test that nextest asks for. No other test is lost if it crashes."""
    excuses, name = Excuses(), argv[argv.index("--exact") + 1]
    if not excuses.covers(name):
        return os.execvp(argv[0], argv)
    if subprocess.call(argv):
        excuses.record(name, "pass")
        print(f"\ntest result: {REASON}")
    return 0


def run_ctest(argv: "list[str]") -> int:
    """Run ctest, and return 0 if it ran every test and only known failures failed."""
    excuses = Excuses()
    code, text = run_shown([word for word in argv if word != "--stop-on-failure"])
    before, _, recap = text.rpartition("\nThe following tests FAILED:\n")
    failed = re.findall(r"^\t *\d+ - (.+) \([\w ]+\)(?: +\S.*)?$", recap, re.M) if before else []
    known = [name for name in failed if excuses.covers(name) and "_NOT_BUILT" not in name]
    for name in known:
        excuses.record(name, "fail")
    totals = re.findall(r"^\d+% tests passed, (\d+) tests failed out of", before, re.M)
    progress = re.findall(r"^ *(\d+)/(\d+) +Test +#", before, re.M)
    ran_all = bool(progress) and progress[-1][0] == progress[-1][1]
    is_only_known = totals[-1:] == [str(len(known))]
    return 0 if code == CTEST_FAILED and ran_all and is_only_known else code


def main(argv: "list[str]") -> int:
    if FOLDER and os.path.basename(argv[0]) == "ctest":
        return run_ctest(argv)
    if FOLDER and os.environ.get("NEXTEST") and "--exact" in argv:
        return run_nextest_test(argv)
    if FOLDER and argv[0].endswith(".test"):
        return run_go_tests(argv)
    if FOLDER and os.path.basename(os.path.dirname(argv[0])) == "deps":
        return run_rust_tests(argv)
    return os.execvp(argv[0], argv)  # `go run` and `cargo run` come this way too


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
