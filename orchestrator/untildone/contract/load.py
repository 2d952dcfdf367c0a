"""From defaults, a file and options to one `Contract` and its `Settings`."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from untildone.contract import keys
from untildone.contract.defaults import sourced_defaults
from untildone.contract.files import find_contract, read_text
from untildone.contract.kinds import KINDS
from untildone.contract.measuring import check_measuring
from untildone.contract.model import Contract, Criterion, Settings
from untildone.contract.readers.contract_file import read_contract
from untildone.contract.values import line_of
from untildone.errors import Invalid

MOST_CRITERIA = 2000

_JUDGE_FIELDS = ("judge", "judge_cmd", "same_model_judge")
_STANDS_IN_FOR_A_FILE = (
    "goal",
    "verify_command",
    "plan",
    "checklist",
    "measure",
    "measure_time",
    "mode",
)


class Loaded(NamedTuple):
    contract: Contract
    settings: Settings
    left_out: list[str]  # the parts of the file that are not used
    defaults_from: list[str]


def load(
    cwd: Path, file: str | None, options: Mapping[str, object], prompt: str = ""
) -> tuple[Contract, Settings]:
    """`options` are raw values by key name; `prompt` is the one found among the agent's arguments."""
    return load_in_full(cwd, file, options, prompt)[:2]


def load_in_full(
    cwd: Path,
    file: str | None,
    options: Mapping[str, object],
    prompt: str = "",
    source: str | None = None,
) -> Loaded:
    """`source` stands in for the content of a file that is not written yet."""
    given: dict[str, Any] = keys.convert(options)
    if "tasks" in given:
        from untildone.contract.readers.plan import tasks_from

        given["tasks"] = tasks_from(given["tasks"], "tasks")
    if file == "":
        raise Invalid("--contract is empty.", "Name the file, or leave the option out.")
    if file is None and not any(field in given for field in _STANDS_IN_FOR_A_FILE):
        file = find_contract(cwd)
    from_file: dict[str, Any] = {}
    left_out: list[str] = []
    if file:
        from_file, left_out = read_contract(
            read_text(cwd / file, file) if source is None else source, file
        )
    defaults = dict(sourced_defaults(cwd))
    fields = _merged(*defaults.values(), from_file, given)
    if fields.get("mode") == "bughunt" and "verify_command" not in from_file | given:
        fields.pop(
            "verify_command", None
        )  # a hunt changes no code, so the usual proof says nothing about it
    fields["criteria"] = _numbered(from_file.get("criteria", ()) + given.get("criteria", ()), file)
    fields["source"] = file and os.path.relpath(cwd / file, cwd)
    if prompt and prompt != fields.setdefault("goal", prompt):
        fields["instructions"] = f"{prompt}\n\n{fields.get('instructions', '')}".strip()
    if "checklist" in fields:
        fields.setdefault("mode", "punchlist")
    _settle_judge(fields)
    contract = Contract(
        **{name: fields[name] for name in Contract.__struct_fields__ if name in fields}
    )
    if not KINDS[contract.kind].has_tasks and "jobs" not in from_file | given:
        fields.pop("jobs", None)  # a default, for the runs that have tasks
    settings = Settings(
        **{name: fields[name] for name in Settings.__struct_fields__ if name in fields}
    )
    _refuse_unused_work(contract)
    check_measuring(contract)
    _require_something_to_check(contract)
    return Loaded(contract, settings, left_out, list(defaults))


def _merged(*layers: Mapping[str, Any]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for layer in layers:
        if any(layer.get(field) for field in _JUDGE_FIELDS):  # a layer names its judge whole
            fields = {name: value for name, value in fields.items() if name not in _JUDGE_FIELDS}
        fields |= layer
    return fields


def _settle_judge(fields: dict[str, Any]) -> None:
    if "judge_cmd" in fields:
        if "judge" in fields:
            raise Invalid(
                "Both a judge and a judge command are given.",
                "Keep one of --judge and --judge-cmd.",
            )
        fields["judge"] = "command"
    elif fields.get("same_model_judge"):
        fields.setdefault("judge", "same")


def _numbered(criteria: tuple[Criterion, ...], file: str | None) -> tuple[Criterion, ...]:
    if len(criteria) > MOST_CRITERIA:
        cause = f"{file or 'The contract'} has {len(criteria):,} criteria, and the most is {MOST_CRITERIA:,}."
        raise Invalid(cause, "A long list of work is a checklist: use --checklist FILE.")
    taken = {"VERIFY", "HIDDEN", "PROOF"}  # the gate's own items
    for name in (criterion.id for criterion in criteria if criterion.id):
        if name.upper() in taken:
            where = f"{file}:{line_of(name)}: the" if line_of(name) else "The"
            raise Invalid(
                f"{where} criterion id {name} is already in use.", "Give each criterion its own id."
            )
        taken.add(name.upper())
    numbered = []
    for number, criterion in enumerate(criteria, 1):
        while not criterion.id and f"C{number}" in taken:
            number += 1
        numbered.append(replace(criterion, id=str(criterion.id) or f"C{number}"))
        taken.add(numbered[-1].id)
    return tuple(numbered)


def _refuse_unused_work(contract: Contract) -> None:
    if contract.checklist and contract.mode != "punchlist":
        raise Invalid(
            f"A checklist has no use in {contract.mode} mode.",
            "Use --mode punchlist, or leave it out.",
        )
    if contract.tdd and contract.mode != "dev":
        raise Invalid(f"--tdd has no use in {contract.mode} mode.", "Leave out the mode or --tdd.")
    if (contract.plan or contract.tasks) and contract.mode != "dev":
        raise Invalid(
            f"A plan has no use in {contract.mode} mode.", "Leave out the mode or the plan."
        )


def _require_something_to_check(contract: Contract) -> None:
    has_work = contract.mode != "dev" or contract.plan or contract.tasks
    if not (has_work or contract.criteria or contract.verify_command or contract.hidden_verify):
        if not contract.source:
            raise Invalid(
                "There is nothing to check.",
                "Give --verify CMD, --criterion TEXT or --contract FILE.",
            )
        remedy = "Add a line such as Verify: `pytest -q`, or a list under a heading such as `## Done when`."
        if contract.source.lower().endswith((".yaml", ".yml", ".json")):
            remedy = "Add `verifyCommand` or `doneCriteria`."
        raise Invalid(
            f"{contract.source}:1: the contract has no criteria and no verify command to check.",
            remedy,
        )
