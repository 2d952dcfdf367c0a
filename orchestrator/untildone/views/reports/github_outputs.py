"""A result as the outputs of a GitHub Actions step."""

from untildone.views import sanitize
from untildone.views.result import Result


def step_outputs(result: Result) -> str:
    """Return `name=value` lines. A value is one line, so an agent's text cannot add an output."""
    outputs = {
        "outcome": result.outcome,
        "exit-code": result.exit_code,
        "reason": result.reason,
        "need": result.need,
        "run": result.run,
        "iterations": result.iterations,
        "cost-usd": result.cost_usd,
        "pull-request": result.pull_request and result.pull_request.number,
        "pull-request-url": result.pull_request and result.pull_request.url,
        "issues": None,
    }
    lines = []
    for name, value in outputs.items():
        text = "" if value is None else sanitize.line(str(value), 2000)
        lines.append(f"{name}={text}\n")
    return "".join(lines)
