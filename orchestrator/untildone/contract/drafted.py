"""From the contract that an agent proposes to the YAML that the user is shown."""

from collections.abc import Iterator, Mapping
from typing import Any

import yaml

from untildone.contract import keys, values
from untildone.contract.model import DEFAULT_ASK_BEFORE, Contract, Settings
from untildone.errors import Invalid

# The judge, the budgets and the boundaries are the user's to set.
_NOT_THE_AGENTS = frozenset(
    {*Settings.__struct_fields__, "same_model_judge", "hidden_verify", "plan"}
) - {"max_turns"}
_ONLY_EVER_ADDED_TO = ("ask_before", "protect", "constraints")
_MOST_DRAFTED_TURNS = 500


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def as_yaml(raw: object) -> str:
    return yaml.dump(
        _builtin(raw), Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1 << 20
    )


def contract_yaml(
    proposed: Mapping[str, object], options: Mapping[str, Any], defaults: list[dict[str, Any]]
) -> str:
    """`options` are the user's own contract keys, which win. Raises `Invalid` with what the agent must correct."""
    fields: dict[str, Any] = {}
    for name, value in proposed.items():
        key = keys.key_named("tasks" if name == "plan" and isinstance(value, list) else name)
        if key is None:
            keys.convert({name: value}, "draft")
        elif key.field in _NOT_THE_AGENTS or key.field in fields:
            raise Invalid(
                f"A draft may not {'repeat' if key.field in fields else 'set'} {name}.",
                "Leave it out.",
            )
        elif value not in (None, "", []):
            fields[key.field] = value
    usual: dict[str, Any] = {"ask_before": DEFAULT_ASK_BEFORE}
    for layer in defaults:
        usual |= layer
    for field in filter(fields.__contains__, _ONLY_EVER_ADDED_TO):
        kept = list(usual.get(field, ()))
        fields[field] = kept + [each for each in values.listed(fields[field]) if each not in kept]
    _keep_to_the_budget(fields, usual)
    criteria = [*values.listed(fields.get("criteria", [])), *options.get("criteria", ())]
    fields |= {**options, **({"criteria": criteria} if criteria else {})}
    if "goal" not in fields:
        raise Invalid("The draft has no goal.", "Say in one sentence what is to be achieved.")
    if _is_code_ticket(fields, usual):
        fields.setdefault("tdd", True)
    ordered = sorted(
        (key for key in keys.KEYS if key.field in fields), key=lambda key: key.field == "tasks"
    )
    return as_yaml({key.name: fields[key.field] for key in ordered})


def commands_of(contract: Contract, settings: Settings) -> Iterator[tuple[str, str]]:
    """Every command that the supervisor would run for this contract, with where it stands."""
    found = [("verify", contract.verify_command), ("hidden verify", contract.hidden_verify)]
    found += [(criterion.id, criterion.check) for criterion in contract.criteria]
    found += [
        (f"task {task.id}", command) for task in contract.tasks for command in task.ci_commands
    ]
    found += [("measure", contract.measure), ("measure time", contract.measure_time)]
    found += [("evidence", evidence.run) for evidence in contract.evidence]
    found += [("setup", settings.setup), ("judge", settings.judge_cmd), ("notify", settings.notify)]
    found += [("other agent", command) for command in (*settings.fallback, *settings.rivals)]
    return ((where, command) for where, command in found if command)


def _keep_to_the_budget(fields: dict[str, Any], usual: Mapping[str, Any]) -> None:
    if "max_turns" in fields:
        asked: Any = keys.convert({"maxTurns": fields["max_turns"]}, "draft")["max_turns"]
        fields["max_turns"] = min(asked, usual.get("max_turns", _MOST_DRAFTED_TURNS))


def _is_code_ticket(fields: Mapping[str, Any], usual: Mapping[str, Any]) -> bool:
    kind = (str(fields.get("mode", "dev")).lower(), str(fields.get("goal_type", "ticket")).lower())
    has_tests = "verify_command" in fields or "verify_command" in usual
    return kind == ("dev", "ticket") and has_tests and "checklist" not in fields


def _builtin(value: object, depth: int = 0) -> object:
    """The dumper knows neither tuples nor our `Text`."""
    if depth > 20:
        raise Invalid("The draft is nested more than 20 deep.", "Flatten it.")
    if isinstance(value, Mapping):
        return {
            str(name): _builtin(item, depth + 1) for name, item in value.items() if item is not None
        }
    if isinstance(value, list | tuple):
        return [_builtin(item, depth + 1) for item in value]
    return value.encode(errors="replace").decode() if isinstance(value, str) else value
