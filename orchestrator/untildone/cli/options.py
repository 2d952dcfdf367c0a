"""The options that stand for contract keys. Their values stay text until `contract/keys.py` reads them."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import click

from untildone.contract.kinds import MODES

F = TypeVar("F", bound=Callable[..., Any])

# section: (flag and placeholder, help). "..." marks an option that may be repeated.
OPTIONS: dict[str, tuple[tuple[str, str], ...]] = {
    "What to prove": (
        ("--verify CMD", "The proof: a shell command that must exit 0"),
        ("--goal TEXT", "What to achieve [default: the agent's prompt]"),
        ("--criterion TEXT...", "One more item of the definition of done"),
        ("--contract FILE", "A YAML or Markdown contract; options override its keys"),
        ("--judge SPEC", "same, none or PROVIDER/MODEL"),
        ("--judge-cmd CMD", "Any command as judge: prompt on stdin, verdict on stdout"),
    ),
    "Budgets": (
        ("--max-iterations N", "Agent turns [default: 20, or 3 for each task]"),
        ("--max-time D", "For the whole run: 90s, 30m, 2h [default: 8h]"),
        ("--max-cost USD", "Estimated dollars, the judge's included"),
        ("--max-tokens N", "Tokens, the judge's included"),
        ("--max-wait D", "Total wait for usage limits [default: 6h; 15m in CI]"),
        ("--stall-after N", "Turns without progress; 0 turns stall detection off [default: 5]"),
        ("--timeout D", "One turn [default: 60m]"),
    ),
    "The gate": (
        ("--protect GLOB...", "Files that never change"),
        ("--allow-edit GLOB...", "Tests and runner settings that may change"),
        ("--scope GLOB...", "All that may change"),
        ("--hidden-verify CMD", "A check that the agent is never shown"),
        ("--confirm N", "Passes in a row needed [default: 1]"),
        (
            "--verify-timeout D",
            "One check [default: 60m, then 3 times its first run and at least 10m]",
        ),
        ("--judge-timeout D", "One verdict [default: 10m]"),
    ),
    "The agent": (
        ("--session fresh|resume", "A new context each turn, or the same one [default: fresh]"),
        ("--fallback CMD...", "Another agent, for while the first is limited"),
        (
            "--ask-before TEXT...",
            "An operation that needs your approval [default: push, merge, publish]",
        ),
        ("--no-ask-before", "Clear that list"),
        ("--sandbox", "Make locked files and the state read-only to the agent (Linux)"),
        ("--pty", "Give the agent a terminal"),
    ),
    "Plans and checklists": (
        ("--mode MODE", f"{', '.join(MODES)} [default: dev]"),
        ("--plan FILE", "A task graph"),
        ("--tdd", "Prove test-first order for the plan's tasks"),
        ("--checklist FILE", "The items of punchlist mode"),
    ),
    "Measuring": (
        ("--measure CMD", "Prints the metric"),
        ("--measure-time CMD", "Its wall time is the metric"),
        ("--direction lower|higher", "Which way is better"),
        ("--target X", "Done at this value"),
        ("--metric NAME", "Which METRIC line to read"),
        ("--metric-regex REGEX", "Read the metric with this pattern"),
        ("--metric-path PATH", "Read the metric at this JSON path"),
        ("--samples N", "The most samples of each side"),
        ("--min-effect X", "The least gain worth keeping: 2% or 0.5"),
        ("--sweep KEY=a,b,c...", "An axis of the research grid"),
    ),
    "Side by side": (
        ("--lane NAME", "A named loop with its own runs [default: main]"),
        ("--worktree", "Work in an isolated copy of the tree"),
        ("--branch NAME", "Bring the result back as this branch"),
        ("--setup CMD", "Makes a new copy usable"),
        ("--share PATH...", "An ignored path to link into each copy"),
        ("--copy PATH...", "An ignored path to copy into each copy"),
        ("--jobs N", "Tasks at once [default: 1]"),
        ("--race N", "Competing attempts [default: 1]"),
        ("--rival CMD...", "Another agent for the race"),
    ),
    "Starting and ending": (
        ("--skip-if-green", "Take no turn if the checks already pass"),
        ("--commit", "Commit the run's own changes when it is done"),
        ("--notify CMD", "Gets the result JSON on stdin at every new ending"),
    ),
}


class SectionedCommand(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        section_of = {
            spec.split()[0]: title for title, specs in OPTIONS.items() for spec, _ in specs
        }
        sections: dict[str, list[tuple[str, str]]] = {
            title: [] for title in (*OPTIONS, "Other options")
        }
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                sections[section_of.get(parameter.opts[0], "Other options")].append(record)
        for title, records in sections.items():
            if records:
                with formatter.section(title):
                    formatter.write_dl(records)


def key_options(*sections: str) -> Callable[[F], F]:
    """Add the options of these sections to a command."""

    def decorate(command: F) -> F:
        for spec, summary in reversed([option for title in sections for option in OPTIONS[title]]):
            flag, _, placeholder = spec.partition(" ")
            kind: dict[str, Any] = {"is_flag": True}
            if placeholder:
                kind = {
                    "metavar": placeholder.removesuffix("..."),
                    "multiple": placeholder.endswith("..."),
                }
            command = click.option(flag, help=summary, **kind)(command)
        return command

    return decorate


def given(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that were typed, by contract key."""
    typed = {name: value for name, value in options.items() if value not in (None, False, ())}
    if typed.pop("no_ask_before", False):
        typed.setdefault("ask_before", ())
    return typed


def run_with(value: str) -> Callable[[F], F]:
    """For a command that takes a value after the optional name of a run."""
    return click.argument("words", nargs=-1, required=True, metavar=f"[LANE[/RUN]] {value}")


json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object")
quiet_option = click.option(
    "--quiet", "-q", is_flag=True, help="No progress, and nothing at all on success"
)
run_argument = click.argument("name", required=False, metavar="[LANE[/RUN]]")
