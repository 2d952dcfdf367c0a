"""`untildone results`."""

from pathlib import Path

from untildone.commands.console import say
from untildone.errors import Invalid
from untildone.store.folders import Project
from untildone.store.runs import Run
from untildone.views import measurements
from untildone.views.result import SCHEMA, to_json


def show_results(name: str | None, *, as_csv: bool, as_json: bool) -> None:
    """Print a run's measurements as a table, as CSV or as JSON."""
    folder = Project.around(Path.cwd()).find(name)
    state = Run.open(folder).state
    if not state.contract.measures:
        raise Invalid(
            f"The run {folder.name} is a {state.contract.kind} loop, and has no measurements.",
            "Only --mode optimize and --mode research measure; "
            "`untildone ls` lists the other runs.",
        )
    rows = measurements.measurement_rows(folder)
    metric = measurements.metric_summary(state)
    if as_json:
        say(to_json({"schema": SCHEMA, "run": folder.id, "metric": metric, "results": rows}))
    elif as_csv:
        say(measurements.as_csv(rows).removesuffix("\n"))
    else:
        say("\n".join(measurements.table_lines(rows, metric)) or "Nothing has been measured yet.")
