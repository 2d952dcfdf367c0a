"""A result as the outputs of a GitHub Actions step."""

from untildone.views.result import Result
from untildone.views.safe import line


def step_outputs(result: Result) -> str:
    """Each value is one line, so nothing that an agent says can start another output."""
    outputs = {
        "outcome": result.outcome,
        "exit-code": result.exit_code,
        "reason": result.reason,
        "need": result.need,
        "run": result.run,
        "iterations": result.iterations,
        "cost-usd": result.cost_usd,
    }
    return "".join(
        f"{name}={'' if value is None else line(str(value), 2000)}\n"
        for name, value in outputs.items()
    )
