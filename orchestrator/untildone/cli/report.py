"""`untildone report`."""

from pathlib import Path

import click

from untildone.cli.options import run_argument
from untildone.cli.output import say
from untildone.errors import Invalid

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
    from untildone.store.folders import Project
    from untildone.views.report import render

    folder = Project.around(Path.cwd()).find(name)
    document = render(folder, kind or _BY_SUFFIX.get(Path(output or "").suffix.lower(), "md"))
    if output in (None, "-"):
        return say(document.removesuffix("\n"))
    try:
        (target := Path(str(output)).expanduser()).parent.mkdir(parents=True, exist_ok=True)
        target.write_text(document, encoding="utf-8")
    except OSError as error:
        raise Invalid(
            f"Cannot write {output}: {error.strerror}.", "Give --output a file that you can write."
        ) from None
    return None
