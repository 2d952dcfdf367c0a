"""`untildone report`."""

from pathlib import Path

import click

from untildone.cli.options import run_argument

_FORMATS = ("md", "html", "json", "junit", "receipt")
_BY_SUFFIX = {".html": "html", ".htm": "html", ".json": "json", ".xml": "junit"}


@click.command()
@run_argument
@click.option(
    "--format",
    "kind",
    type=click.Choice(_FORMATS, case_sensitive=False),
    help="[default: by FILE, else md]",
)
@click.option("--output", "-o", metavar="FILE", help="Write to this file and not to stdout")
def report(name: str | None, kind: str | None, output: str | None) -> None:
    """Report on a run, also a live or crashed one. A done run has a receipt too.

    \b
      untildone report --format html --output report.html
      untildone report --format receipt > receipt.json
    """
    from untildone.commands.report import write_report

    suffix = Path(output or "").suffix.lower()
    write_report(name, kind or _BY_SUFFIX.get(suffix, "md"), output)
