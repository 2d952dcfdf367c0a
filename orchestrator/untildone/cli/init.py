"""`untildone init`."""

import click

from untildone.cli.options import json_option


@click.command()
@click.argument("kind", required=False)
@click.option("--goal", default="", metavar="TEXT", help="What to achieve")
@click.option(
    "--verify",
    default="",
    metavar="CMD",
    help="The verify command [default: proposed from the repository]",
)
@click.option(
    "--measure",
    default="",
    metavar="CMD",
    help="For optimize: prints the metric [default: time the tests]",
)
@click.option(
    "--direction", type=click.Choice(["lower", "higher"]), help="For optimize: which way is better"
)
@click.option(
    "--checklist", default="", metavar="FILE", help="For punchlist: the items [default: TODO.md]"
)
@click.option(
    "--output",
    "-o",
    default="CONTRACT.md",
    metavar="FILE",
    help="Where to write it [default: CONTRACT.md]",
)
@click.option("--yes", "-y", is_flag=True, help="Take the proposals without asking")
@click.option("--list", "only_list", is_flag=True, help="List the kinds")
@json_option
def init(
    kind: str | None,
    output: str,
    direction: str | None,
    yes: bool,
    only_list: bool,
    as_json: bool,
    **options: str,
) -> None:
    """Write a contract for this repository, from a starter. Runs and overwrites nothing.

    KIND is fix-tests (the default), feature, bugfix, migration, lint, research, optimize,
    punchlist or bughunt.

    \b
      untildone init
      untildone init feature --goal 'export invoices as CSV'
    """
    from untildone.commands.init import list_kinds, write_contract

    if only_list:
        list_kinds(as_json)
    else:
        options["direction"] = direction or ""
        write_contract(kind, output, options, yes=yes, as_json=as_json)
