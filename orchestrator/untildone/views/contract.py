"""A contract, as it was read."""

import textwrap
from collections.abc import Iterator

import msgspec

from untildone.contract.load import Loaded
from untildone.contract.model import Contract, Record, Settings, Task
from untildone.core.phrases import format_duration
from untildone.store.codec import encode
from untildone.system.text import plain

_SHOWN_APART = ("goal", "verifyCommand", "criteria", "tasks", "instructions", "source")
_DURATIONS = ("maxTime", "maxWait", "timeout", "verifyTimeout", "judgeTimeout")


def contract_json(contract: Contract, settings: Settings, **more: object) -> str:
    criteria = [
        {"id": each.id, "text": each.text, "check": each.check, **each.facts}
        for each in contract.criteria
    ]
    return encode(
        {**msgspec.to_builtins(contract), "criteria": criteria, "settings": settings, **more}
    ).decode()


def loaded_json(loaded: Loaded) -> str:
    return contract_json(
        loaded.contract, loaded.settings, leftOut=loaded.left_out, defaultsFrom=loaded.defaults_from
    )


def contract_text(contract: Contract) -> str:
    lines = [_labelled("Goal", contract.goal)]
    lines += [_labelled("Verify", contract.verify_command)] if contract.verify_command else []
    for criterion in contract.criteria:
        how = [
            _labelled(key, value)
            for key, value in (*criterion.facts.items(), ("check", criterion.check))
            if value
        ]
        lines += [
            _labelled(criterion.id, criterion.text),
            *map(_indented, how or ["the judge decides"]),
        ]
    lines += [line for task in contract.tasks for line in _task(task)]
    lines += _changed_keys(contract, Contract())
    if contract.instructions:
        lines += ["Also told to the agent and the judge:", _indented(contract.instructions)]
    return plain("\n".join(lines))


def loaded_text(loaded: Loaded) -> str:
    lines = [contract_text(loaded.contract), *_changed_keys(loaded.settings, Settings())]
    lines += ["Left out:", *map(_indented, loaded.left_out)] if loaded.left_out else []
    lines += [f"Defaults from: {', '.join(loaded.defaults_from)}"] if loaded.defaults_from else []
    return plain("\n".join(lines))


def commands_text(commands: list[tuple[str, str]]) -> str:
    return plain("\n".join(_indented(_labelled(where, command)) for where, command in commands))


def _task(task: Task) -> Iterator[str]:
    facts: list[str] = [
        fact for fact in (task.phase, task.status) if fact not in ("none", "pending")
    ]
    facts += [f"after {', '.join(task.dependencies)}"] if task.dependencies else []
    yield _labelled(f"Task {task.id}", task.title + (f" ({'; '.join(facts)})" if facts else ""))
    yield from (_indented(_labelled("done when", step)) for step in task.validation_steps)
    yield from (_indented(_labelled("check", command)) for command in task.ci_commands)
    yield from (_indented(_labelled("guardrail", rule)) for rule in task.guardrails)
    yield from [_indented(_labelled("files", ", ".join(task.files)))] if task.files else []


def _changed_keys(record: Record, default: Record) -> Iterator[str]:
    defaults = msgspec.to_builtins(default)
    for key, value in msgspec.to_builtins(record).items():
        if key in _SHOWN_APART or value == defaults[key]:
            continue
        if isinstance(value, list | tuple):
            yield (
                "\n".join([f"{key}:", *(_indented(_said(item)) for item in value)])
                if value
                else f"{key}: none"
            )
        else:
            yield _labelled(key, format_duration(value) if key in _DURATIONS else _said(value))


def _said(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}: {_said(item)}" for key, item in value.items() if item)
    return value if isinstance(value, str) else encode(value).decode()


def _labelled(label: str, text: str) -> str:
    """Later lines are indented, so that no text can pass for a line of its own."""
    return f"{label}: " + plain(text).replace("\n", "\n" + " " * (len(label) + 2))


def _indented(text: str) -> str:
    return textwrap.indent(plain(text), "    ")
