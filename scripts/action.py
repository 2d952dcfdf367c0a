"""Turn action.yml's inputs into an `untildone` command and run it. No shell sees an input."""

import os
import secrets
import shlex
import signal
import subprocess
import sys

GATE = ("verify", "goal", "contract", "judge")
BUDGETS = ("max-iterations", "max-time", "max-cost")


def take(name):
    """Return an input, and hide it from the agent's environment: it may hold a hidden check."""
    return os.environ.pop("INPUT_" + name.upper().replace("-", "_"), "").strip()


def words(name):
    """Return an input, split as a shell would split it."""
    try:
        return shlex.split(take(name).replace("\\\n", " "))
    except ValueError as error:
        print(
            f"untildone: cannot read the input `{name}`: {error}. Check its quotes.",
            file=sys.stderr,
        )
        sys.exit(report_refusal(2))


def report_refusal(code):
    """Set the outputs after a usage error, for which untildone sets none. Return the code."""
    outputs = os.environ.get("GITHUB_OUTPUT")
    if code == 2 and outputs:
        with open(outputs, "a", encoding="utf-8") as file:
            file.write("outcome=invalid\nexit-code=2\n")
    return code


def options(names):
    """Return an option for each of these inputs that is set."""
    values = {name: take(name) for name in names}
    return [f"--{name}={value}" for name, value in values.items() if value]


def command():
    agent = words("agent")
    gate = options(GATE) + words("args")
    budgets = options(BUDGETS)
    if not agent:
        return ["untildone", "check", *gate]
    return ["untildone", "wrap", *budgets, *gate, "--", *agent]


def main():
    argv = command()
    token = secrets.token_hex(16)
    # What agents and tests print must not be read as workflow commands.
    print(f"::stop-commands::{token}", flush=True)
    child = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stderr=subprocess.STDOUT)
    for number in (signal.SIGINT, signal.SIGTERM):  # a cancelled job signals this process alone
        signal.signal(number, lambda *_: child.terminate())
    code = child.wait()
    print(f"\n::{token}::", flush=True)
    return report_refusal(code) if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(main())
