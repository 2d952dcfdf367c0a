"""From defaults, a file and options to one `Contract` and its `Settings`."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from untildone.contract import keys
from untildone.contract.defaults import read_defaults
from untildone.contract.files import find_contract, read_text
from untildone.contract.model import Contract, Criterion, Settings
from untildone.errors import Invalid

_JUDGE_FIELDS = ("judge", "judge_cmd", "same_model_judge")
_STANDS_IN_FOR_A_FILE = ("goal", "verify_command", "plan", "checklist", "measure", "measure_time", "mode")


def load(cwd: Path, file: str | None, options: Mapping[str, object], prompt: str = "") -> tuple[Contract, Settings]:
    """`options` are raw values by key name; `prompt` is the one found among the agent's arguments."""
    given = keys.convert(options)
    if file is None and not any(field in given for field in _STANDS_IN_FOR_A_FILE):
        file = find_contract(cwd)
    from_file = read_contract_file(cwd / file, file) if file else {}
    fields: dict[str, Any] = {}
    for layer in (*read_defaults(cwd), from_file, given):
        if any(field in layer for field in _JUDGE_FIELDS):  # a layer names its judge whole
            fields = {name: value for name, value in fields.items() if name not in _JUDGE_FIELDS}
        fields |= layer
    if "criteria" in from_file and "criteria" in given:  # --criterion is "one more item"
        fields["criteria"] = from_file["criteria"] + given["criteria"]
    if prompt and prompt != fields.get("goal"):
        fields["instructions" if "goal" in fields else "goal"] = prompt
    fields["source"] = file and os.path.relpath(cwd / file, cwd)
    _settle_judge(fields)
    contract = Contract(**{name: fields[name] for name in Contract.__struct_fields__ if name in fields})
    settings = Settings(**{name: fields[name] for name in Settings.__struct_fields__ if name in fields})
    contract = replace(contract, criteria=_numbered(contract.criteria))
    _require_something_to_check(contract)
    return contract, settings


def read_contract_file(path: Path, name: str) -> dict[str, Any]:
    source = read_text(path, name)
    if path.suffix.lower() in (".yaml", ".yml", ".json"):
        from untildone.contract.yaml_reader import read_yaml

        raw = read_yaml(source, name)
    else:
        from untildone.contract.markdown_reader import read_markdown

        raw = read_markdown(source, name)
    if not isinstance(raw, dict):
        raise Invalid(f"{name}:1: a contract is a mapping of keys.", "Start with `goal:` and `verifyCommand:`.")
    return keys.convert(raw, name)


def _settle_judge(fields: dict[str, Any]) -> None:
    if "judge_cmd" in fields:
        if "judge" in fields:
            raise Invalid("Both a judge and a judge command are given.", "Keep one of --judge and --judge-cmd.")
        fields["judge"] = "command"
    elif fields.get("same_model_judge"):
        fields.setdefault("judge", "same")


def _numbered(criteria: tuple[Criterion, ...]) -> tuple[Criterion, ...]:
    numbered = tuple(replace(each, id=each.id or f"C{number}") for number, each in enumerate(criteria, 1))
    seen = {"VERIFY", "HIDDEN", "PROOF"}  # the gate's own items
    for criterion in numbered:
        if criterion.id.upper() in seen:
            raise Invalid(f"The criterion id {criterion.id} is already in use.", "Give each criterion its own id.")
        seen.add(criterion.id.upper())
    return numbered


def _require_something_to_check(contract: Contract) -> None:
    if contract.kind == "dev" and not (contract.criteria or contract.verify_command or contract.hidden_verify):
        if contract.source:
            remedy = "Add a verify command, or a list under a heading such as `## Done when`."
            raise Invalid(f"{contract.source}:1: the contract has nothing to check.", remedy)
        raise Invalid("There is nothing to check.", "Give --verify CMD, --criterion TEXT or --contract FILE.")
