"""`untildone init`."""

import json
import os
import shlex
from pathlib import Path

import click

from untildone.cli.options import json_option
from untildone.cli.output import say
from untildone.errors import Invalid


@click.command()
@click.argument("kind", required=False)
@click.option("--goal", default="", metavar="TEXT", help="What to achieve")
@click.option(
    "--verify", default="", metavar="CMD", help="The proof [default: proposed from the repository]"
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
    **given: str,
) -> None:
    """Write a contract for this repository, from a ready one. Runs nothing, and overwrites nothing.

    KIND is fix-tests (the default), feature, bugfix, migration, lint, research, optimize, punchlist or bughunt.

    \b
      untildone init
      untildone init feature --goal 'export invoices as CSV'
    """
    from untildone.contract.files import contracts_in, write_new
    from untildone.contract.load import load_in_full
    from untildone.contract.starters import (
        FIRST_CHECKLIST,
        STARTERS,
        Fitting,
        fitted,
        starter_named,
    )
    from untildone.contract.survey import propose_tests
    from untildone.views.contract import loaded_text
    from untildone.views.terminal import can_ask

    if only_list:
        say(
            json.dumps({name: each.summary for name, each in STARTERS.items()})
            if as_json
            else _menu()
        )
        return
    cwd, asks = Path.cwd(), can_ask() and not yes
    _require_room(cwd, output)
    kind = starter_named(kind) if kind else _choose_kind() if asks else "fix-tests"
    _refuse_unused(kind, {**given, "direction": direction or ""})
    if asks and STARTERS[kind].question and not given["goal"]:
        given["goal"] = click.prompt(STARTERS[kind].question, "", show_default=False, err=True)
    given["verify"], because = (
        (given["verify"].strip(), "") if given["verify"] else _verify(cwd, kind, asks)
    )
    given["checklist"] = given["checklist"] or (_checklist(cwd) if kind == "punchlist" else "")
    tests = propose_tests(cwd)
    text = fitted(
        kind, Fitting(tests=tests.command if tests else "", direction=direction or "", **given)
    )
    loaded = load_in_full(cwd, output, {}, source=text)
    files = {output: text}
    if given["checklist"] and not os.path.lexists(cwd / given["checklist"]):
        files[given["checklist"]] = FIRST_CHECKLIST
    for name, content in files.items():
        write_new(cwd / name, name, content)
    if as_json:
        say(
            json.dumps(
                {
                    "kind": kind,
                    "files": list(files),
                    "verifyCommand": loaded.contract.verify_command,
                }
            )
        )
        return
    option = "" if contracts_in(cwd) == [output] else f" --contract {shlex.quote(output)}"
    prompt = (
        f' "{STARTERS[kind].question} Say it here."'
        if STARTERS[kind].question and not given["goal"]
        else ""
    )
    say(f"{loaded_text(loaded)}\n\nWrote {' and '.join(files)}.{because}")
    say(f"Make it your own, then run:\n  untildone wrap{option} -- claude{prompt}")


def _menu() -> str:
    from untildone.contract.starters import STARTERS

    return "\n".join(f"  {name:<10} {starter.summary}" for name, starter in STARTERS.items())


def _choose_kind() -> str:
    from untildone.contract.starters import STARTERS

    kinds = click.Choice(list(STARTERS), case_sensitive=False)
    return str(
        click.prompt(
            f"{_menu()}\nWhich kind of job?", "fix-tests", type=kinds, show_choices=False, err=True
        )
    )


def _require_room(cwd: Path, output: str) -> None:
    from untildone.contract.files import contracts_in

    if not output.lower().endswith(".md"):
        raise Invalid(
            f"The ready contracts are Markdown, and {output} would not be read as that.",
            "End it in .md.",
        )
    rivals = contracts_in(cwd) if output == "CONTRACT.md" else []
    if taken := (output if os.path.lexists(cwd / output) else next(iter(rivals), None)):
        raise Invalid(
            f"{taken} is here already, and stays as it is.", "Edit it, or give --output OTHER.md."
        )


def _refuse_unused(kind: str, given: dict[str, str]) -> None:
    from untildone.contract.starters import STARTERS

    used = {
        "measure": kind == "optimize",
        "direction": kind == "optimize",
        "checklist": kind == "punchlist",
    }
    for option, is_used in (used | {"verify": bool(STARTERS[kind].verify)}).items():
        if given[option] and not is_used:
            raise Invalid(
                f"A {kind} contract has no use for --{option}.",
                "Leave it out, or choose another kind.",
            )
    if given["measure"] and not given["direction"]:
        raise Invalid(
            "Nothing says which way is better.", "Give --direction lower or --direction higher."
        )


def _verify(cwd: Path, kind: str, asks: bool) -> tuple[str, str]:
    """The command, and a sentence on where it came from."""
    from untildone.contract.defaults import read_defaults
    from untildone.contract.starters import STARTERS
    from untildone.contract.survey import Proposal, propose_lint, propose_tests

    if not (wanted := STARTERS[kind].verify):
        return "", ""
    usual = [
        Proposal(each["verify_command"], "your defaults")
        for each in read_defaults(cwd)
        if "verify_command" in each
    ]
    proposal = propose_lint(cwd) if wanted == "lint" else usual[-1] if usual else propose_tests(cwd)
    if asks:
        question = f"Verify command (from {proposal.because})" if proposal else "Verify command"
        default = proposal.command if proposal else "" if wanted == "tests if any" else None
        return click.prompt(question, default, show_default=bool(default), err=True).strip(), ""
    if proposal:
        return (
            proposal.command,
            f" The verify command comes from {proposal.because}, and has not been run.",
        )
    if wanted == "tests if any":
        return "", " No tests were found, so it has no verify command: add one if you can."
    raise Invalid(
        f"Nothing here shows how to run the {'linter' if wanted == 'lint' else 'tests'}.",
        "Give --verify CMD.",
    )


def _checklist(cwd: Path) -> str:
    from untildone.contract.starters import CHECKLISTS

    return next((name for name in CHECKLISTS if (cwd / name).is_file()), CHECKLISTS[0])
