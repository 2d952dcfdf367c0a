"""`untildone judge`."""

import click


@click.command()
@click.argument("spec", required=False, metavar="[same|none|PROVIDER/MODEL|clear]")
def judge(spec: str | None) -> None:
    """Show the default judge, save one, or clear it."""
    from untildone.commands.default_judge import set_default_judge

    set_default_judge(spec)
