"""`untildone doctor`."""

from pathlib import Path

import click

from untildone.cli.options import json_option
from untildone.cli.output import say


@click.command()
@click.option("--contract", metavar="FILE", help="The contract to read [default: the one here]")
@json_option
def doctor(contract: str | None, as_json: bool) -> int:
    """Check git, the agent CLIs, the state folder, the contract and the judge. Exit 1 if one would stop a run."""
    from untildone.commands.doctor import diagnose
    from untildone.store.codec import encode
    from untildone.system.secrets import redact
    from untildone.views.safe import line

    found = []
    for each in diagnose(Path.cwd(), contract):
        found.append(each)
        if not as_json:
            say(f"{each.status:7}{each.subject:10}{line(each.detail, 400)}")
            if each.remedy:
                say(f"{'':17}{line(each.remedy, 400)}")
    ready = all(each.status != "fail" for each in found)
    if as_json:
        say(redact(encode({"schema": 1, "ready": ready, "checks": found}).decode()))
    return 0 if ready else 1
