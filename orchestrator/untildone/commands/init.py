"""`untildone init`: writing a first contract from one of the starter contracts."""

import json
import os
import shlex
from pathlib import Path

import click

from untildone.commands.console import say
from untildone.commands.questions import can_ask
from untildone.commands.user_files import create_new_file
from untildone.contract.defaults import read_defaults
from untildone.contract.files import contracts_in
from untildone.contract.hints import hints_for
from untildone.contract.load import load_in_full
from untildone.contract.starters import (
    CHECKLISTS,
    FIRST_CHECKLIST,
    STARTERS,
    Fitting,
    fitted,
    starter_named,
)
from untildone.contract.survey import DetectedCommand, detect_lint, detect_tests
from untildone.errors import Invalid
from untildone.system.text import plain
from untildone.views.terminal.contract import loaded_text
from untildone.views.terminal.draft import guard_text

_DEFAULT_KIND = "fix-tests"
_KIND_WITHOUT_TESTS = "feature"  # a judge can decide it


def list_kinds(as_json: bool) -> None:
    """Print the kinds of starter contract."""
    summaries = {name: starter.summary for name, starter in STARTERS.items()}
    say(json.dumps(summaries) if as_json else _menu())


def write_contract(
    kind: str | None, output: str, options: dict[str, str], *, yes: bool, as_json: bool
) -> None:
    """Write a starter contract, filled in from `options`, the user's answers and the repository."""
    cwd = Path.cwd()
    is_interactive = can_ask() and not yes
    _require_free_name(cwd, output)
    if kind:
        kind = starter_named(kind)
    elif is_interactive:
        kind = _ask_for_kind()
    else:
        has_tests = options["verify"] or _detect_tests_or_default(cwd)
        kind = _KIND_WITHOUT_TESTS if options["goal"] and not has_tests else _DEFAULT_KIND
    _refuse_unused_options(kind, options)

    values = dict(options)
    question = STARTERS[kind].question
    if is_interactive and question and not values["goal"]:
        values["goal"] = click.prompt(question, "", show_default=False, err=True)
    verify_note = ""
    if not values["verify"]:
        values["verify"], verify_note = _verify_command(cwd, kind, is_interactive)
    values["verify"] = values["verify"].strip()
    if kind == "punchlist" and not values["checklist"]:
        existing = (name for name in CHECKLISTS if (cwd / name).is_file())
        values["checklist"] = next(existing, CHECKLISTS[0])

    tests = detect_tests(cwd)
    text = fitted(kind, Fitting(tests=tests.command if tests else "", **values))
    loaded = load_in_full(cwd, output, {}, source=text)  # so that nothing unusable is written
    files = {output: text}
    if values["checklist"] and not os.path.lexists(cwd / values["checklist"]):
        files[values["checklist"]] = FIRST_CHECKLIST
    for name, content in files.items():
        create_new_file(cwd / name, name, content)

    if as_json:
        verify = loaded.contract.verify_command
        say(json.dumps({"kind": kind, "files": list(files), "verifyCommand": verify}))
        return
    option = "" if contracts_in(cwd) == [output] else f" --contract {shlex.quote(output)}"
    prompt = f' "{question} Say it here."' if question and not values["goal"] else ""
    say("\n\n".join(filter(None, (loaded_text(loaded), guard_text(loaded.contract)))))
    say(f"\nWrote {' and '.join(files)}.{verify_note}")
    say(f"Make it your own, then run:\n  untildone wrap{option} -- claude{prompt}")
    for hint in hints_for(kind, cwd):
        say(plain(f"If {hint.when}, add before the `--`:\n  {hint.options}"))


def _menu() -> str:
    return "\n".join(f"  {name:<10} {starter.summary}" for name, starter in STARTERS.items())


def _ask_for_kind() -> str:
    kinds = click.Choice(list(STARTERS), case_sensitive=False)
    question = f"{_menu()}\nWhich kind of job?"
    return str(click.prompt(question, _DEFAULT_KIND, type=kinds, show_choices=False, err=True))


def _require_free_name(cwd: Path, output: str) -> None:
    """Refuse a name that is taken, or a default name beside another contract."""
    if not output.lower().endswith(".md"):
        cause = f"The starter contracts are Markdown, and {output} would not be read as that."
        raise Invalid(cause, "End it in .md.")
    existing = contracts_in(cwd) if output == "CONTRACT.md" else []
    if os.path.lexists(cwd / output):
        existing = [output]
    if existing:
        cause = f"{existing[0]} is here already, and stays as it is."
        raise Invalid(cause, "Edit it, or give --output OTHER.md.")


def _refuse_unused_options(kind: str, options: dict[str, str]) -> None:
    is_used = {
        "measure": kind == "optimize",
        "direction": kind == "optimize",
        "checklist": kind == "punchlist",
        "verify": bool(STARTERS[kind].verify),
    }
    for option, used in is_used.items():
        if options[option] and not used:
            cause = f"A {kind} contract has no use for --{option}."
            raise Invalid(cause, "Leave it out, or choose another kind.")
    if options["measure"] and not options["direction"]:
        remedy = "Give --direction lower or --direction higher."
        raise Invalid("Nothing says which way is better.", remedy)


def _verify_command(cwd: Path, kind: str, is_interactive: bool) -> tuple[str, str]:
    """Return the verify command, and a sentence on where it came from."""
    wanted = STARTERS[kind].verify
    if not wanted:
        return "", ""
    is_optional = wanted == "tests if any"
    detected = detect_lint(cwd) if wanted == "lint" else _detect_tests_or_default(cwd)
    if is_interactive:
        question = "Verify command"
        default = "" if is_optional else None
        if detected:
            question += f" (from {detected.because})"
            default = detected.command
        return click.prompt(question, default, show_default=bool(default), err=True), ""
    if detected:
        note = f" The verify command comes from {detected.because}, and has not been run."
        return detected.command, note
    if is_optional:
        return "", " No tests were found, so it has no verify command: add one if you can."
    what = "linter" if wanted == "lint" else "tests"
    raise Invalid(f"Nothing here shows how to run the {what}.", "Give --verify CMD.")


def _detect_tests_or_default(cwd: Path) -> DetectedCommand | None:
    saved = [each["verify_command"] for each in read_defaults(cwd) if "verify_command" in each]
    return DetectedCommand(saved[-1], "your defaults") if saved else detect_tests(cwd)
