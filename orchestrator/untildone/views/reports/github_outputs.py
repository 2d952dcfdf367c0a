"""A result as the outputs of a GitHub Actions step."""

from collections.abc import Mapping

from untildone.views import sanitize
from untildone.views.result import Result


def step_outputs(result: Result | None, changes: Mapping[str, object] | None = None) -> str:
    """Return `name=value` lines. A value is one line, so an agent's text cannot add an output."""
    pull = result and result.pull_request
    outputs = {
        "outcome": result and result.outcome,
        "exit-code": result and result.exit_code,
        "reason": result and result.reason,
        "need": result and result.need,
        "run": result and result.run,
        "iterations": result and result.iterations,
        "cost-usd": result and result.cost_usd,
        "pull-request": pull and pull.number,
        "pull-request-url": pull and pull.url,
        "issues": None,
        **(changes or {}),
    }
    lines = []
    for name, value in outputs.items():
        text = sanitize.line(str(value), 2000) if isinstance(value, str) else value
        lines.append(f"{name}={'' if text is None else text}\n")
    return "".join(lines)
