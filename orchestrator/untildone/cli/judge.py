"""`untildone judge`."""

import sys

import click

from untildone.cli.output import say


@click.command()
@click.argument("spec", required=False, metavar="[same|none|PROVIDER/MODEL|clear]")
def judge(spec: str | None) -> None:
    """Show the default judge, save one, or clear it."""
    from untildone.contract import keys
    from untildone.contract.defaults import save_judge, saved_judge
    from untildone.gate.judge.choose import lack_of

    if spec == "clear":
        save_judge(None)
    elif spec is not None:
        chosen = str(keys.convert({"judge": spec})["judge"])
        if "/" in chosen and (
            lack := lack_of(chosen)
        ):  # saved all the same: the key may be set only where runs start
            say(f"untildone: {lack}", sys.stderr)
        save_judge(chosen)
    say(
        saved_judge()
        or "No default judge is saved: an agent CLI that untildone knows is its own (same)."
    )
