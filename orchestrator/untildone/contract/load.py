"""Merging defaults, a contract file and options into one `Contract` and its `Settings`."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from msgspec.structs import replace

from untildone.contract import keys
from untildone.contract.defaults import sourced_defaults
from untildone.contract.files import find_contract, read_task_text
from untildone.contract.kinds import KINDS
from untildone.contract.measuring import check_measuring
from untildone.contract.model import Contract, Criterion, Service, Settings
from untildone.contract.readers.contract_file import read_contract
from untildone.contract.values import line_of
from untildone.errors import Invalid

MOST_CRITERIA = 2000

R = TypeVar("R", Contract, Settings)

_JUDGE_FIELDS = ("judge", "judge_cmd", "same_model_judge")
# With any of these among the options, no contract file is looked for.
_REPLACES_A_FILE = (
    "goal",
    "verify_command",
    "plan",
    "checklist",
    "measure",
    "measure_time",
    "mode",
    "issue",
)


class Loaded(NamedTuple):
    """A contract and its settings, with notes on where they came from."""

    contract: Contract
    settings: Settings
    left_out: list[str]  # the parts of the file that are not used
    defaults_from: list[str]


def load(
    cwd: Path, file: str | None, options: Mapping[str, object], prompt: str = ""
) -> tuple[Contract, Settings]:
    """Return the contract and its settings.

    `options` are raw values by key name. `prompt` is the one among the agent's arguments.
    """
    return load_in_full(cwd, file, options, prompt)[:2]


def load_in_full(
    cwd: Path,
    file: str | None,
    options: Mapping[str, object],
    prompt: str = "",
    source: str | None = None,
) -> Loaded:
    """Like `load`, with notes. `source` is the content of a file that is not written yet."""
    given = _convert_options(options)
    if file == "":
        raise Invalid("--contract is empty.", "Name the file, or leave the option out.")
    if file is None and not any(field in given for field in _REPLACES_A_FILE):
        file = find_contract(cwd)
    from_file: dict[str, Any] = {}
    left_out: list[str] = []
    if file:
        text = read_task_text(cwd / file, file) if source is None else source
        from_file, left_out = read_contract(text, file, cwd / file)
    explicit = from_file | given
    defaults = dict(sourced_defaults(cwd))

    fields = _merged(*defaults.values(), from_file, given)
    if fields.get("mode") == "bughunt" and "verify_command" not in explicit:
        fields.pop("verify_command", None)  # a hunt changes no code, so the default is no use
    fields["criteria"] = from_file.get("criteria", ()) + given.get("criteria", ())
    fields["source"] = os.path.relpath(cwd / file, cwd) if file else None
    if prompt:
        fields.setdefault("goal", prompt)
        if fields["goal"] != prompt:
            fields["instructions"] = f"{prompt}\n\n{fields.get('instructions', '')}".strip()
    if "plan" in fields or "checklist" in fields:
        from untildone.contract.task_files import add_task_file

        add_task_file(fields, explicit, cwd)
    fields["criteria"] = numbered(
        fields["criteria"], file or fields.get("plan") or fields.get("checklist")
    )
    if "checklist" in fields:
        fields.setdefault("mode", "punchlist")
    choose_judge(fields)
    if "ready" in from_file and "services" in given and "ready" not in given:
        del fields["ready"]  # it was for a service that the options replace
    fields["services"] = with_ready(fields.get("services", ()), fields.get("ready"))

    contract = _build(Contract, fields)
    if not KINDS[contract.kind].has_tasks and "jobs" not in explicit:
        fields.pop("jobs", None)  # the default is only for runs that have tasks
    _refuse_unused_work(contract)
    check_measuring(contract)
    settings = _build(Settings, fields)
    # A part that was left out may be a misspelt check, which a default judge must not replace.
    names_a_judge = any(explicit.get(field) for field in _JUDGE_FIELDS)
    if not (contract.goes_beyond_checks and settings.has_judge and (names_a_judge or not left_out)):
        _require_something_to_check(contract, left_out)
    return Loaded(contract, settings, left_out, list(defaults))


def _convert_options(options: Mapping[str, object]) -> dict[str, Any]:
    given: dict[str, Any] = keys.convert(options)
    if "tasks" in given:
        from untildone.contract.readers.plan import tasks_from

        given["tasks"] = tasks_from(given["tasks"], "tasks")
    return given


def _build(record: type[R], fields: Mapping[str, Any]) -> R:
    return record(**{name: fields[name] for name in record.__struct_fields__ if name in fields})


def _merged(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Merge layers, the weakest first. A layer that names a judge replaces the whole choice."""
    fields: dict[str, Any] = {}
    for layer in layers:
        if any(layer.get(field) for field in _JUDGE_FIELDS):
            fields = {name: value for name, value in fields.items() if name not in _JUDGE_FIELDS}
        fields |= layer
    return fields


def choose_judge(fields: dict[str, Any]) -> None:
    """Set `judge` from the keys that imply it."""
    if "judge_cmd" in fields:
        if "judge" in fields:
            raise Invalid(
                "Both a judge and a judge command are given.",
                "Keep one of --judge and --judge-cmd.",
            )
        fields["judge"] = "command"
    elif fields.get("same_model_judge"):
        fields.setdefault("judge", "same")


def with_ready(services: tuple[Service, ...], ready: str | None) -> tuple[Service, ...]:
    """Return the services, with `ready`, if it is given, as the readiness check of the last."""
    if ready is None:
        return services
    if not services:
        raise Invalid("--ready is given, and there is no service.", "Put --service CMD before it.")
    return (*services[:-1], replace(services[-1], ready=ready))


def numbered(criteria: tuple[Criterion, ...], file: str | None) -> tuple[Criterion, ...]:
    """Return the criteria, with an id such as `C3` for each that has none."""
    if len(criteria) > MOST_CRITERIA:
        count = f"{len(criteria):,} criteria, and the most is {MOST_CRITERIA:,}"
        remedy = "A long list of work is a checklist: use --checklist FILE."
        raise Invalid(f"{file or 'The contract'} has {count}.", remedy)
    taken = {"VERIFY", "HIDDEN", "PROOF"}  # the gate's own items
    for name in (criterion.id for criterion in criteria if criterion.id):
        if name.upper() in taken:
            where = f"{file}:{line_of(name)}: the" if line_of(name) else "The"
            remedy = "Give each criterion its own id."
            raise Invalid(f"{where} criterion id {name} is already in use.", remedy)
        taken.add(name.upper())
    named = []
    for number, criterion in enumerate(criteria, 1):
        while not criterion.id and f"C{number}" in taken:
            number += 1
        name = str(criterion.id) or f"C{number}"
        named.append(replace(criterion, id=name))
        taken.add(name)
    return tuple(named)


def _refuse_unused_work(contract: Contract) -> None:
    mode = contract.mode
    if contract.checklist and mode != "punchlist":
        remedy = "Use --mode punchlist, or leave it out."
        raise Invalid(f"A checklist has no use in {mode} mode.", remedy)
    if contract.tdd and mode != "dev":
        raise Invalid(f"--tdd has no use in {mode} mode.", "Leave out the mode or --tdd.")
    if (contract.plan or contract.tasks) and mode != "dev":
        raise Invalid(f"A plan has no use in {mode} mode.", "Leave out the mode or the plan.")


def nothing_to_check() -> Invalid:
    """Return the error for a contract that neither a check nor a judge can decide."""
    remedy = "Give --verify CMD, --criterion TEXT, --contract FILE, or --goal TEXT and a judge."
    return Invalid("There is nothing to check.", remedy)


def _require_something_to_check(contract: Contract, left_out: list[str]) -> None:
    has_work = contract.mode != "dev" or contract.plan or contract.tasks or contract.issue
    if has_work or contract.criteria or contract.verify_command or contract.hidden_verify:
        return
    if not contract.source:
        raise nothing_to_check()
    if contract.source.lower().endswith((".yaml", ".yml", ".json")):
        remedy = "Add `verifyCommand` or `doneCriteria`."
    else:
        remedy = (
            "Add a line such as Verify: `pytest -q`, "
            "or a list under a heading such as `## Done when`."
        )
    if contract.goes_beyond_checks:
        remedy += " Or choose a judge, to decide the goal alone."
    if left_out:
        remedy += f" Left out: {'; '.join(left_out[:5])}."
    cause = f"{contract.source}:1: the contract has no criteria and no verify command to check."
    raise Invalid(cause, remedy)
