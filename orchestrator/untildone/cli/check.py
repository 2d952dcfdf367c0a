"""`untildone check`."""

from pathlib import Path
from typing import Any

import click

from untildone.cli.options import SectionedCommand, given, json_option, key_options, quiet_option
from untildone.cli.output import show_result


@click.command(cls=SectionedCommand)
@key_options("What to prove", "The gate")
@click.option(
    "--base",
    metavar="REF",
    help="Guard a branch: its pass must hold on the proof where it left REF",
)
@click.option(
    "--receipt",
    metavar="FILE",
    help="Is this the tree that a done run proved? Runs the file's commands",
)
@json_option
@quiet_option
def check(
    contract: str | None,
    base: str | None,
    receipt: str | None,
    as_json: bool,
    quiet: bool,
    **options: Any,
) -> int:
    """Run the gate on the tree as it is. Exit 0 if it passes and 1 if it fails."""
    if receipt is not None:
        from untildone.cli.receipt import check_receipt

        return check_receipt(
            receipt, given({"contract": contract, "base": base, **options}), as_json, quiet
        )
    from untildone.announce import report_to_actions
    from untildone.commands.check import check as run_check
    from untildone.contract.load import load
    from untildone.views.result import result_of_check

    checked = run_check(
        Path.cwd(), *load(Path.cwd(), contract, given(options)), active=lambda _: None, base=base
    )
    report_to_actions(result := result_of_check(checked))
    return show_result(result, as_json=as_json, quiet=quiet)
