"""Turning the contract that an agent proposes into the YAML that the user is shown."""

from collections.abc import Iterator, Mapping
from typing import Any

from untildone.contract import keys, values
from untildone.contract.model import DEFAULT_ASK_BEFORE, Contract, Settings
from untildone.contract.yaml_writer import as_yaml
from untildone.errors import Invalid

# Only the user sets the judge, the boundaries, and every budget but the turns.
_USER_ONLY = {*Settings.__struct_fields__, "same_model_judge", "hidden_verify", "plan"}
_USER_ONLY.remove("max_turns")
_APPEND_ONLY = ("ask_before", "protect", "constraints")
_MOST_DRAFTED_TURNS = 500
_FIELD_ORDER = (*Contract.__struct_fields__, "same_model_judge", *Settings.__struct_fields__)


def contract_yaml(
    proposed: Mapping[str, object], options: Mapping[str, Any], defaults: list[dict[str, Any]]
) -> str:
    """Return the proposal as YAML, overridden by the user's `options`.

    Raises `Invalid` with what the agent must correct.
    """
    fields = _proposed_fields(proposed)
    usual: dict[str, Any] = {"ask_before": DEFAULT_ASK_BEFORE}
    for layer in defaults:
        usual |= layer
    for field in _APPEND_ONLY:
        if field in fields:
            kept = list(usual.get(field, ()))
            added = [item for item in values.as_list(fields[field]) if item not in kept]
            fields[field] = kept + added
    _limit_turns(fields, usual)
    criteria = [*values.as_list(fields.get("criteria", [])), *options.get("criteria", ())]
    fields |= options
    if criteria:
        fields["criteria"] = criteria
    if "goal" not in fields:
        raise Invalid("The draft has no goal.", "Say in one sentence what is to be achieved.")
    if _is_code_ticket(fields, usual):
        fields.setdefault("tdd", True)
    used = [key for key in keys.KEYS if key.field in fields]
    used.sort(key=lambda key: (key.field == "tasks", _FIELD_ORDER.index(key.field)))
    return as_yaml({key.name: fields[key.field] for key in used})


def commands_of(contract: Contract, settings: Settings) -> Iterator[tuple[str, str]]:
    """Yield every command that the supervisor would run for a contract, after what it is for."""
    found = [("verify", contract.verify_command), ("hidden verify", contract.hidden_verify)]
    found += [(criterion.id, criterion.check) for criterion in contract.criteria]
    for task in contract.tasks:
        found += [(f"task {task.id}", command) for command in task.ci_commands]
    for service in contract.services:
        found += [("service", service.run), ("service is ready", service.ready)]
    found += [("measure", contract.measure), ("measure time", contract.measure_time)]
    found += [("evidence", evidence.run) for evidence in contract.evidence]
    found += [("setup", settings.setup), ("judge", settings.judge_cmd), ("notify", settings.notify)]
    found += [("other agent", command) for command in (*settings.fallback, *settings.rivals)]
    return ((purpose, command) for purpose, command in found if command)


def would_gain_by_judge_runs(contract: Contract, settings: Settings) -> bool:
    """Whether to propose `judgeRuns`. Only the user may set it, as it lets a model run commands."""
    changes_code = contract.mode in ("dev", "punchlist")
    return changes_code and settings.has_judge and not settings.judge_may_run


def _proposed_fields(proposed: Mapping[str, object]) -> dict[str, Any]:
    """Return the raw values by field name, refusing keys that an agent may not set."""
    fields: dict[str, Any] = {}
    for name, value in proposed.items():
        is_task_list = name == "plan" and isinstance(value, list)
        key = keys.key_named("tasks" if is_task_list else name)
        if key is None:
            keys.convert({name: value}, "draft")  # refuses an unknown key in the usual words
        elif key.field in fields:
            raise Invalid(f"A draft may not repeat {name}.", "Leave it out.")
        elif key.field in _USER_ONLY:
            raise Invalid(f"A draft may not set {name}.", "Leave it out.")
        elif value not in (None, "", []):
            fields[key.field] = value
    return fields


def _limit_turns(fields: dict[str, Any], usual: Mapping[str, Any]) -> None:
    if "max_turns" in fields:
        asked: Any = keys.convert({"maxTurns": fields["max_turns"]}, "draft")["max_turns"]
        fields["max_turns"] = min(asked, usual.get("max_turns", _MOST_DRAFTED_TURNS))


def _is_code_ticket(fields: Mapping[str, Any], usual: Mapping[str, Any]) -> bool:
    """Whether the draft is planned work on code with tests, and so is test-first by default."""
    is_dev = str(fields.get("mode", "dev")).lower() == "dev" and "checklist" not in fields
    is_ticket = str(fields.get("goal_type", "ticket")).lower() == "ticket"
    has_tests = "verify_command" in fields or "verify_command" in usual
    return is_dev and is_ticket and has_tests
