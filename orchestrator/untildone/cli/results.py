"""`untildone results`."""

from pathlib import Path

import click

from untildone.cli.options import json_option, run_argument
from untildone.cli.output import say
from untildone.errors import Invalid


@click.command()
@run_argument
@click.option("--csv", "as_csv", is_flag=True, help="For a spreadsheet")
@json_option
def results(name: str | None, as_csv: bool, as_json: bool) -> None:
    """Show the measurements of an optimize or research run."""
    from untildone.store.codec import encode
    from untildone.store.folders import Project
    from untildone.store.runs import Run
    from untildone.views import results_table, safe

    if as_csv and as_json:
        raise Invalid("--csv and --json each choose the format.", "Keep one.")
    folder = Project.around(Path.cwd()).find(name)
    state = Run.open(folder).state
    if not state.contract.measures:
        remedy = (
            "Only --mode optimize and --mode research measure; `untildone ls` lists the other runs."
        )
        raise Invalid(
            f"The run {folder.name} is a {state.contract.kind} loop, and has no measurements.",
            remedy,
        )
    rows, metric = results_table.rows_of(folder), results_table.metric_of(state)
    if as_json:
        say(
            safe.inert_json(
                encode({"schema": 1, "run": folder.id, "metric": metric, "results": rows}).decode()
            )
        )
    elif as_csv:
        say(results_table.as_csv(rows).removesuffix("\n"))
    else:
        say("\n".join(results_table.table(rows, metric)) or "Nothing has been measured yet.")
