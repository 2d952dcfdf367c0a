"""Click options: those derived from the table in `contract/keys.py`, and a few shared ones.

The values stay text here. `keys.convert` turns them into typed values.
"""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import click

from untildone.contract.keys import SECTIONS, Key, Option
from untildone.errors import Invalid

F = TypeVar("F", bound=Callable[..., Any])

_FIRST_SECTION = "Start here"
_OTHER_SECTION = "Other options"


def _options_in(rows: tuple[Key | Option, ...]) -> list[Option]:
    """Return the options in a section of the table, each with its help text."""
    options = []
    for row in rows:
        if isinstance(row, Option):
            options.append(row)
        elif row.option:
            options.append(row.option._replace(help=row.option.help or row.summary))
    return options


OPTIONS = {title: _options_in(rows) for title, rows in SECTIONS.items()}


class SectionedCommand(click.Command):
    """A command whose help groups the options under the table's section titles."""

    def __init__(self, *args: Any, leading: tuple[str, ...] = (), **kwargs: Any) -> None:
        """The flags in `leading` leave their sections, and head the help in that order."""
        super().__init__(*args, **kwargs)
        self._leading = leading

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        typed = list(args)
        rest = super().parse_args(ctx, args)
        if ctx.params.get("ready") and not ctx.resilient_parsing:
            _, _, order = self.make_parser(ctx).parse_args(typed)
            ctx.params |= _paired_services([each.name for each in order], ctx.params)
        return rest

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        section_of = {
            option.usage.split()[0]: title for title in OPTIONS for option in OPTIONS[title]
        }
        records = {
            parameter.opts[0]: record
            for parameter in self.get_params(ctx)
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx))
        }
        sections = {_FIRST_SECTION: [records.pop(flag) for flag in self._leading]}
        sections |= {title: [] for title in (*OPTIONS, _OTHER_SECTION)}
        for flag, record in records.items():
            sections[section_of.get(flag, _OTHER_SECTION)].append(record)
        for title, rows in sections.items():
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)


def _paired_services(order: list[str | None], options: Mapping[str, Any]) -> dict[str, Any]:
    """Give each --ready to the --service before it. `order` names the options as typed."""
    runs, readies = list(options["service"]), list(options["ready"])
    if not runs and len(readies) == 1:  # for the last service of the contract
        return {"ready": readies[0]}
    services: list[dict[str, str]] = []
    for name in order:
        if name == "service":
            services.append({"run": runs.pop(0)})
        elif name == "ready":
            if not services or "ready" in services[-1]:
                raise Invalid(
                    "A --ready has no --service of its own before it.",
                    "Write --service CMD --ready CMD for each service.",
                )
            services[-1]["ready"] = readies.pop(0)
    return {"service": tuple(services), "ready": None}


def key_options(*sections: str) -> Callable[[F], F]:
    """Return a decorator that adds the options of these sections to a command."""
    options = [option for title in sections for option in OPTIONS[title]]

    def decorate(command: F) -> F:
        for option in reversed(options):
            command = _click_option(option)(command)
        return command

    return decorate


def _click_option(option: Option) -> Callable[[F], F]:
    flag, _, placeholder = option.usage.partition(" ")
    text = f"{option.help} [default: {option.default}]" if option.default else option.help
    if not placeholder:
        return click.option(flag, help=text, is_flag=True)
    metavar = placeholder.removesuffix("...")
    return click.option(flag, help=text, metavar=metavar, multiple=placeholder.endswith("..."))


def given(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options that were typed, by contract key."""
    typed = {name: value for name, value in options.items() if value not in (None, False, ())}
    if typed.pop("no_ask_before", False):
        typed.setdefault("ask_before", ())
    return typed


def run_with(value: str) -> Callable[[F], F]:
    """Return the argument of a command that takes a value after the optional name of a run."""
    return click.argument("words", nargs=-1, required=True, metavar=f"[LANE[/RUN]] {value}")


json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object")
quiet_option = click.option(
    "--quiet", "-q", is_flag=True, help="No progress, and nothing at all on success"
)
run_argument = click.argument("name", required=False, metavar="[LANE[/RUN]]")
