"""Run pytest with coverage and print the report. `./scripts/test --coverage` calls this.

Most of the product runs in subprocesses. Tests empty the environment and helpers run with `-I`, so
no variable can switch coverage on in them. A .pth file can: Python runs it at every start. It lies
in the virtual environment while the tests run.
"""

import os
import shutil
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
REPORT = CHECKOUT / ".coverage-report"
SETTINGS = {
    "COVERAGE_PROCESS_START": str(CHECKOUT / "pyproject.toml"),
    "UNTILDONE_CHECKOUT": str(CHECKOUT),
}

# Only `untildone` and `python -m untildone.…` are measured. The sample projects that the tests
# build use the same Python, and must see neither a tracer nor the variables.
START_UP = f"""
import os, sys
if any(os.path.basename(word).split(".")[0] == "untildone" for word in sys.orig_argv[1:4]):
    import coverage
    os.environ.update({SETTINGS!r})
    coverage.process_startup()
    for name in {list(SETTINGS)!r}:
        del os.environ[name]
"""


def run_tests(arguments: list[str]) -> int:
    """Run pytest with the .pth file in place, and return its exit code."""
    hook = Path(sysconfig.get_path("purelib"), "untildone_coverage.pth")
    for number in (signal.SIGTERM, signal.SIGHUP):  # so that the file is removed then too
        signal.signal(number, signal.default_int_handler)
    try:
        hook.write_text(f"import sys; exec({START_UP!a}, {{}})\n")
        command = [sys.executable, "-m", "pytest", *arguments]
        return subprocess.run(command, env=os.environ | SETTINGS).returncode
    finally:
        hook.unlink(missing_ok=True)


def main() -> int:
    shutil.rmtree(REPORT, ignore_errors=True)
    REPORT.mkdir()
    code = run_tests(sys.argv[1:])
    for step in (["combine", "--quiet"], ["report"], ["html"]):
        reported = subprocess.run([sys.executable, "-m", "coverage", *step], cwd=CHECKOUT)
        code = code or reported.returncode
    return code


if __name__ == "__main__":
    sys.exit(main())
