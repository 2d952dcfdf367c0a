"""`untildone check`."""

from typing import Any

import click

from untildone.cli.options import SectionedCommand, given, json_option, key_options, quiet_option
from untildone.errors import Invalid


@click.command(cls=SectionedCommand)
@key_options("What to prove", "The gate", "Isolation")
@click.option(
    "--base",
    metavar="REF",
    help="Guard a branch: it must also pass with the original tests, from where it left REF",
)
@click.option(
    "--receipt",
    metavar="FILE",
    help="Is this the tree that a done run proved? Runs the file's commands",
)
@click.option(
    "--annotations",
    metavar="FILE",
    help="Write the failures and findings as annotations for GitHub Actions; - is stdout",
)
@json_option
@quiet_option
def check(
    base: str | None,
    receipt: str | None,
    annotations: str | None,
    as_json: bool,
    quiet: bool,
    **options: Any,
) -> int:
    """Run the gate on the tree as it is. Exit 0 if it passes and 1 if it fails."""
    from untildone.commands.show_check import show_check, show_receipt_check

    keys = given(options)
    if receipt is None:
        return show_check(keys, base, annotations, as_json=as_json, quiet=quiet)
    hidden_verify = keys.pop("hidden_verify", None)
    if others := list(given({"base": base}) | keys):
        flag = "--" + others[0].replace("_", "-")
        cause = f"--receipt names the checks itself, so {flag} has no place beside it."
        raise Invalid(cause, "Leave one out.")
    return show_receipt_check(receipt, hidden_verify, annotations, as_json=as_json, quiet=quiet)
