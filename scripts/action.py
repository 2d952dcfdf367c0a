"""The step of action.yml that turns its inputs into an `untildone` command. No input passes through a shell."""

import os
import secrets
import shlex
import signal
import subprocess
import sys

GATE = ("verify", "goal", "contract", "judge")
BUDGETS = ("max-iterations", "max-time", "max-cost")


def take(name):
    """Also out of the environment, where the agent would see it: `args` may hold a hidden check."""
    return os.environ.pop("INPUT_" + name.upper().replace("-", "_"), "").strip()


def words(name):
    try:
        return shlex.split(take(name).replace("\\\n", " "))
    except ValueError as error:
        print(
            f"untildone: cannot read the input `{name}`: {error}. Check its quotes.",
            file=sys.stderr,
        )
        sys.exit(report_refusal(2))


def report_refusal(code):
    """A command line that cannot be read ends before untildone writes any output."""
    if code == 2 and (outputs := os.environ.get("GITHUB_OUTPUT")):
        with open(outputs, "a", encoding="utf-8") as file:
            file.write("outcome=invalid\nexit-code=2\n")
    return code


def options(names):
    return [f"--{name}={value}" for name in names if (value := take(name))]


def command():
    agent, gate, budgets = words("agent"), options(GATE) + words("args"), options(BUDGETS)
    return (
        ["untildone", "wrap", *budgets, *gate, "--", *agent]
        if agent
        else ["untildone", "check", *gate]
    )


def main():
    argv, token = command(), secrets.token_hex(16)
    print(
        f"::stop-commands::{token}", flush=True
    )  # what agents and tests print is text, not workflow commands
    child = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stderr=subprocess.STDOUT)
    for number in (signal.SIGINT, signal.SIGTERM):  # a cancelled job signals this process alone
        signal.signal(number, lambda *_: child.terminate())
    code = child.wait()
    print(f"\n::{token}::", flush=True)
    return report_refusal(code) if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(main())
