"""A contract as it was read, as text or JSON."""

import textwrap
from collections.abc import Iterator

import msgspec

from untildone.contract.load import Loaded
from untildone.contract.model import Contract, Criterion, Record, Settings, Task
from untildone.core.phrases import format_duration
from untildone.store.codec import encode
from untildone.system.text import plain

_SHOWN_SEPARATELY = ("goal", "verifyCommand", "criteria", "tasks", "instructions", "source")
_DURATIONS = ("maxTime", "maxWait", "timeout", "verifyTimeout", "judgeTimeout")


def contract_json(contract: Contract, settings: Settings, **more: object) -> str:
    """Return a contract and its settings as one JSON object, with `more` as further keys."""
    fields = msgspec.to_builtins(contract)
    fields["criteria"] = [
        {"id": each.id, "text": each.text, "check": each.check, **each.facts}
        for each in contract.criteria
    ]
    return encode({**fields, "settings": settings, **more}).decode()


def loaded_json(loaded: Loaded) -> str:
    """Return a contract file as JSON, with what was left out and where defaults came from."""
    return contract_json(
        loaded.contract, loaded.settings, leftOut=loaded.left_out, defaultsFrom=loaded.defaults_from
    )


def contract_text(contract: Contract) -> str:
    """Return the goal, criteria and tasks, and each key that differs from its default."""
    lines = [_labelled("Goal", contract.goal)]
    if contract.verify_command:
        lines.append(_labelled("Verify", contract.verify_command))
    for criterion in contract.criteria:
        lines += _criterion_lines(criterion)
    for task in contract.tasks:
        lines += _task_lines(task)
    lines += _changed_keys(contract, Contract())
    if contract.instructions:
        lines += ["Also told to the agent and the judge:", _indented(contract.instructions)]
    return plain("\n".join(lines))


def loaded_text(loaded: Loaded) -> str:
    """Return a contract file as text, with what was left out and where defaults came from."""
    lines = [contract_text(loaded.contract), *_changed_keys(loaded.settings, Settings())]
    if loaded.left_out:
        lines.append(left_out_text(loaded.left_out))
    if loaded.defaults_from:
        lines.append(f"Defaults from: {', '.join(loaded.defaults_from)}")
    return plain("\n".join(lines))


def left_out_text(parts: list[str]) -> str:
    """Return a list of the parts of a file that are not used."""
    return "\n".join(["Left out:", *map(_indented, parts)])


def commands_text(commands: list[tuple[str, str]]) -> str:
    """Return an indented list of commands, each after what it is for."""
    return plain("\n".join(_indented(_labelled(use, command)) for use, command in commands))


def _criterion_lines(criterion: Criterion) -> list[str]:
    checks = [*criterion.facts.items(), ("check", criterion.check)]
    details = [_labelled(kind, value) for kind, value in checks if value] or ["the judge decides"]
    return [_labelled(criterion.id, criterion.text), *map(_indented, details)]


def _task_lines(task: Task) -> list[str]:
    facts: list[str] = [
        fact for fact in (task.phase, task.status) if fact not in ("none", "pending")
    ]
    if task.dependencies:
        facts.append(f"after {', '.join(task.dependencies)}")
    title = f"{task.title} ({'; '.join(facts)})" if facts else task.title
    details = [_labelled("done when", step) for step in task.validation_steps]
    details += [_labelled("check", command) for command in task.ci_commands]
    details += [_labelled("guardrail", rule) for rule in task.guardrails]
    if task.files:
        details.append(_labelled("files", ", ".join(task.files)))
    return [_labelled(f"Task {task.id}", title), *map(_indented, details)]


def _changed_keys(record: Record, default: Record) -> Iterator[str]:
    defaults = msgspec.to_builtins(default)
    for key, value in msgspec.to_builtins(record).items():
        if key in _SHOWN_SEPARATELY or value == defaults[key]:
            continue
        if isinstance(value, list | tuple):
            yield f"{key}:" if value else f"{key}: none"
            yield from (_indented(_value_text(item)) for item in value)
        elif key in _DURATIONS:
            yield _labelled(key, format_duration(value))
        else:
            yield _labelled(key, _value_text(value))


def _value_text(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}: {_value_text(item)}" for key, item in value.items() if item)
    return value if isinstance(value, str) else encode(value).decode()


def _labelled(label: str, text: str) -> str:
    # Later lines are indented, so that no text can look like a line of its own.
    return f"{label}: " + plain(text).replace("\n", "\n" + " " * (len(label) + 2))


def _indented(text: str) -> str:
    return textwrap.indent(plain(text), "    ")
