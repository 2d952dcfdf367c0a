"""`untildone draft`."""

from pathlib import Path
from typing import Any

import click

from untildone.cli.options import (
    OPTIONS,
    SectionedCommand,
    given,
    json_option,
    key_options,
    quiet_option,
)
from untildone.errors import Invalid

_LONGEST_INTENT = 20_000
_NOT_FOR_A_DRAFT = ("contract", "plan")


class _DraftCommand(SectionedCommand):
    """Takes options on either side of the intent, so only `--` marks where the agent starts."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        cut = args.index("--") if "--" in args else len(args)
        rest = super().parse_args(ctx, args[:cut])
        ctx.params["agent"] = tuple(args[cut + 1 :])
        return rest

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        return [each for each in super().get_params(ctx) if each.name not in _NOT_FOR_A_DRAFT]


@click.command(cls=_DraftCommand)
@click.argument("intent", nargs=-1, metavar='"INTENT" -- AGENT [ARGS]...')
@key_options(*OPTIONS)
@click.option(
    "--yes", "-y", is_flag=True, help="Approve the draft unseen, with every command in it"
)
@click.option(
    "--answer",
    "answers",
    multiple=True,
    metavar="TEXT",
    help="Answers the agent's questions, in order",
)
@click.option("--no-tdd", is_flag=True, help="Do not prove test-first order")
@click.option(
    "--output",
    "-o",
    default="",
    metavar="FILE",
    help="Where the contract goes [default: contract.yaml]",
)
@click.option("--fresh", is_flag=True, help="Draft again, even if this intent has a draft")
@json_option
@quiet_option
def draft(
    intent: tuple[str, ...],
    agent: tuple[str, ...],
    answers: tuple[str, ...],
    output: str,
    yes: bool,
    no_tdd: bool,
    fresh: bool,
    as_json: bool,
    quiet: bool,
    **options: Any,
) -> int:
    """Have the agent, read-only, draft a contract and a plan.

    Once you approve them, the loop starts.

    \b
      untildone draft "export invoices as CSV" -- claude
      untildone draft "make the parser twice as fast" --max-cost 5 -- codex
    """
    from untildone.commands.draft.dialogue import DraftDialogue, new_draft
    from untildone.commands.draft.store import DraftStore
    from untildone.commands.steering import refuse_inside_any_run
    from untildone.store.folders import Project
    from untildone.system.text import plain

    refuse_inside_any_run()
    text = plain(" ".join(intent)).strip()
    if not text or not agent or len(text) > _LONGEST_INTENT:
        raise Invalid(
            f"A draft needs an intent of up to {_LONGEST_INTENT:,} characters, "
            "then `--` and the agent.",
            'For example: untildone draft "export invoices as CSV" -- claude',
        )
    if output and not output.lower().endswith((".yaml", ".yml")):
        cause = f"A drafted contract is YAML, and {output} would not be read as that."
        raise Invalid(cause, "End it in .yaml.")
    keys = given(options)
    if no_tdd:
        if keys.get("tdd"):
            raise Invalid("Both --tdd and --no-tdd are given.", "Keep one.")
        keys["tdd"] = False
    project = Project.around(Path.cwd())
    asked = new_draft(project, text, agent, keys, output)
    dialogue = DraftDialogue(DraftStore(project), as_json=as_json, quiet=quiet)
    return dialogue.begin(asked, answers, yes=yes, fresh=fresh)
