"""Turn action.yml's inputs into an `untildone` command and run it. No shell sees an input."""

import os
import re
import secrets
import shlex
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

GATE = ("verify", "goal", "contract", "judge")
BUDGETS = ("max-iterations", "max-time", "max-cost")
ANNOTATION = re.compile(rb"^::(?:error|warning|notice) [^\r\n]*\n", re.MULTILINE)


def take(name):
    """Return an input, and hide it from the agent's environment: it may hold a hidden check."""
    return os.environ.pop("INPUT_" + name.upper().replace("-", "_"), "").strip()


def words(name):
    """Return an input, split as a shell would split it."""
    try:
        return shlex.split(take(name).replace("\\\n", " "))
    except ValueError as error:
        refuse(f"cannot read the input `{name}`: {error}. Check its quotes.")


def refuse(message):
    print(f"untildone: {message}", file=sys.stderr)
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


def wants_pull_request():
    value = take("pr").lower()
    if value not in ("", "true", "false"):
        refuse("the input `pr` must be true or false.")
    return value == "true"


def command(annotations):
    agent = words("agent")
    gate = options(GATE) + words("args")
    budgets = options(BUDGETS)
    label, issue = options(["label"]), options(["issue"])
    pr = ["--pr"] if wants_pull_request() else []
    if label:
        work = [*budgets, *gate, "--", *agent] if agent else [*gate, "--list"]
        return ["untildone", "queue", *label, *issue, *work]
    if agent:
        return ["untildone", "wrap", *issue, *pr, *budgets, *gate, "--", *agent]
    if issue or pr:
        refuse("the inputs `issue` and `pr` need an `agent` to do the work.")
    return ["untildone", "check", f"--annotations={annotations}", *gate]


def forge_token():
    """Return the token as the variable that untildone reads, and keeps from what it starts."""
    name = "GITEA_TOKEN" if os.environ.get("GITEA_ACTIONS") else "GH_TOKEN"
    token = take("token")
    return {name: token} if token else {}


def run(argv):
    token = forge_token()
    marker = secrets.token_hex(16)
    # What agents and tests print must not be read as workflow commands.
    print(f"::stop-commands::{marker}", flush=True)
    child = subprocess.Popen(
        argv, env=os.environ | token, stdin=subprocess.DEVNULL, stderr=subprocess.STDOUT
    )
    for number in (signal.SIGINT, signal.SIGTERM):  # a cancelled job signals this process alone
        signal.signal(number, lambda *_: child.terminate())
    code = child.wait()
    print(f"\n::{marker}::", flush=True)
    return code


def main():
    with tempfile.TemporaryDirectory() as folder:
        annotations = Path(folder, "annotations")
        code = run(command(annotations))
        if annotations.is_file():  # a check could have written it, so nothing else is let through
            sys.stdout.buffer.writelines(ANNOTATION.findall(annotations.read_bytes()))
    return report_refusal(code) if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(main())
