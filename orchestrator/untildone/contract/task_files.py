"""What a plan or a checklist adds to a contract, and naming what the files of a run leave out."""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from untildone.contract.files import read_task_text
from untildone.contract.model import DEFAULT_ASK_BEFORE, Contract, Criterion
from untildone.contract.readers.contract_file import read_contract
from untildone.contract.readers.task_file import holds_data, read_task_file
from untildone.contract.values import camel_case
from untildone.errors import Invalid
from untildone.system.text import one_line

_ADDED_UP = ("ask_before", "protect", "constraints")


def add_task_file(fields: dict[str, Any], explicit: Mapping[str, Any], cwd: Path) -> None:
    """Add to `fields` what their plan or checklist asks for. `explicit` ones win over it."""
    checklist = fields.get("checklist", "")
    is_only_file = checklist and "plan" not in fields and (cwd / checklist).is_file()
    if is_only_file and holds_data(cwd / checklist, checklist, as_plan=False):
        fields["plan"] = fields.pop("checklist")  # it has no marks to write
        if fields.get("mode") == "punchlist":
            del fields["mode"]
    name = fields.get("plan") or fields.get("checklist")
    if not name or not (cwd / name).is_file():  # the mode refuses that, if it comes to a run
        return
    asked = read_task_file(cwd / name, name, as_plan="plan" in fields).fields
    criteria = asked.pop("criteria", ())
    if "verify_command" in asked and "verify_command" in fields.keys() - explicit.keys():
        command = asked.pop("verify_command")  # the project's default stays in force too
        criteria += (Criterion("", command, command),)
    if fields.get("judge") == "none":
        criteria = tuple(each for each in criteria if not each.is_prose)
    held = list(map(_what_it_asks, fields["criteria"]))
    fields["criteria"] += tuple(each for each in criteria if _what_it_asks(each) not in held)
    for field, value in asked.items():
        if field in _ADDED_UP and (field != "ask_before" or explicit.get(field) != ()):
            before = fields.get(field, DEFAULT_ASK_BEFORE if field == "ask_before" else ())
            fields[field] = tuple(dict.fromkeys((*before, *value)))
        elif field not in explicit and not (field in ("goal", "instructions") and field in fields):
            fields[field] = value


def left_out_of(contract: Contract, cwd: Path) -> Iterator[tuple[str, str]]:
    """Yield each part of a contract's files that it does not use, after the name of the file.

    A file that can no longer be read yields nothing, since a run that is resumed needs none.
    """
    if source := contract.source:
        with contextlib.suppress(Invalid):
            fields, parts = read_contract(
                read_task_text(cwd / source, source), source, cwd / source
            )
            yield from ((source, part) for part in (*parts, *_overruled(fields, contract)))
    yield from left_out_of_task_file(contract, cwd)


def left_out_of_task_file(contract: Contract, cwd: Path) -> Iterator[tuple[str, str]]:
    """Like `left_out_of`, for the plan or the checklist alone."""
    if name := contract.plan or contract.checklist:
        with contextlib.suppress(Invalid):
            _, fields, parts = read_task_file(cwd / name, name, as_plan=bool(contract.plan))
            yield from ((name, part) for part in (*parts, *_overruled(fields, contract)))


def _what_it_asks(criterion: Criterion) -> tuple[object, ...]:
    return criterion.text, criterion.check, criterion.facts


def _overruled(fields: Mapping[str, Any], contract: Contract) -> Iterator[str]:
    """Yield the commands, criteria and boundaries of a file that are not in the contract."""
    commands = {contract.verify_command, *(each.check for each in contract.criteria)}
    if (command := fields.get("verify_command")) and command not in commands:
        yield f"the verify command `{one_line(command)}` (another is given)"
    if fields.get("hidden_verify") not in (None, contract.hidden_verify):
        yield "the hidden check (another is given)"
    held = list(map(_what_it_asks, contract.criteria))
    for criterion in fields.get("criteria", ()):
        if criterion.is_prose and _what_it_asks(criterion) not in held:
            yield f"the criterion {one_line(criterion.text, 70)} (only a judge can decide it)"
    for field in (*_ADDED_UP, "scope", "allow_edit"):
        for entry in fields.get(field, ()):
            if entry not in getattr(contract, field):
                yield f"{camel_case(field)}: {one_line(entry, 70)} (an option replaces it)"
