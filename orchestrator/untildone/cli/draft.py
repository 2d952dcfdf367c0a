"""`untildone draft`, and what `approve` and `deny` do with a draft."""

import os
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

LONGEST_INTENT = 20_000
_NOT_FOR_A_DRAFT = ("contract", "plan")


class _DraftCommand(SectionedCommand):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Options may stand on either side of the intent, so only `--` says where the agent starts."""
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
    """Have the agent, read-only, draft a contract and a plan. Once you approve them, the loop starts.

    \b
      untildone draft "export invoices as CSV" -- claude
      untildone draft "make the parser twice as fast" --max-cost 5 -- codex
    """
    from untildone.cli.drafting import Drafting
    from untildone.commands.draft.pending import Draft, DraftStore
    from untildone.commands.steering import refuse_inside_any_run
    from untildone.contract import keys
    from untildone.contract.model import Contract
    from untildone.store.folders import Project
    from untildone.system import git
    from untildone.system.text import plain

    refuse_inside_any_run()
    wanted = plain(" ".join(intent)).strip()
    if not wanted or not agent or len(wanted) > LONGEST_INTENT:
        cause = f"A draft needs an intent of up to {LONGEST_INTENT:,} characters, then `--` and the agent."
        raise Invalid(cause, 'For example: untildone draft "export invoices as CSV" -- claude')
    if output and not output.lower().endswith((".yaml", ".yml")):
        raise Invalid(
            f"A drafted contract is YAML, and {output} would not be read as that.",
            "End it in .yaml.",
        )
    if no_tdd and options["tdd"]:
        raise Invalid("Both --tdd and --no-tdd are given.", "Keep one.")
    keys.convert(typed := given(options) | ({"tdd": False} if no_tdd else {}))
    fields = {key.field: value for name, value in typed.items() if (key := keys.key_named(name))}
    # The contract's file will be in the tree, where the agent could read a hidden check.
    own = {
        name: fields.pop(name)
        for name in Contract.__struct_fields__
        if name in fields and name != "hidden_verify"
    }
    project = Project(git.tree_root(Path.cwd()))
    asked = Draft(
        wanted, agent, "/".join(Path.cwd().relative_to(project.root).parts), own, fields, output
    )
    return Drafting(DraftStore(project), as_json, quiet).begin(asked, answers, yes=yes, fresh=fresh)


def answer_pending(approved: bool, as_json: bool) -> int | None:
    """The exit code, or None if no draft waits here."""
    from untildone.cli.drafting import Drafting
    from untildone.commands.draft.pending import DraftStore
    from untildone.core.decide import awaited
    from untildone.store.folders import Project
    from untildone.store.runs import Run
    from untildone.system import git

    drafts = DraftStore(Project(git.tree_root(Path.cwd())))
    if not (waiting := drafts.find()) or os.environ.get("UNTILDONE_RUN"):
        return None
    has_questions = waiting.awaits_answers and not drafts.project.runs()
    if has_questions and approved:
        raise Invalid(
            "The draft waits for answers.",
            "Run the same `untildone draft` again, with --answer TEXT for each.",
        )
    if not (waiting.awaits_approval or has_questions):
        return None
    for folder in filter(
        None, map(drafts.project.latest, {run.lane for run in drafts.project.runs()})
    ):
        if awaited(Run.open(folder).state):
            remedy = f"For the run, add its name: {folder.lane}. For the draft, run the same `untildone draft` again."
            raise Invalid(f"Both a draft and the run {folder.name} wait for you.", remedy)
    return Drafting(drafts, as_json, quiet=False).answer(approved)
