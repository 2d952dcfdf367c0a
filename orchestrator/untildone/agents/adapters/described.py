"""The adapter for a CLI that the user described in agents.yaml."""

import contextlib
import json
import math
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from untildone.agents.adapter import (
    LOGIN_REMEDY,
    Finished,
    Identified,
    Job,
    Launch,
    Profile,
    Said,
    Signal,
    Used,
)
from untildone.agents.adapters.generic import on_terminal
from untildone.agents.faults import classify
from untildone.agents.flags import prompt_from
from untildone.core.replies import Fault, Usage

CONVERSATION = "{conversation}"


class EventField(Struct, frozen=True):
    """Where to find a value in a JSON event."""

    paths: tuple[str, ...]
    when: dict[str, str] = {}  # only in events that have these values at these paths
    adds: bool = False  # whether each event has a part; otherwise the last one has the total

    def found_in(self, event: object) -> list[object]:
        """Return the values at `paths`, or none if the event does not match `when`."""
        for path, wanted in self.when.items():
            if wanted not in map(_as_text, _values_at(event, path)):
                return []
        return [value for path in self.paths for value in _values_at(event, path)]


def _values_at(value: object, path: str) -> Iterator[object]:
    """Yield the values at a dotted path, in which `*` stands for every item."""
    key, _, rest = path.partition(".")
    if isinstance(value, list):
        value = {str(index): item for index, item in enumerate(value)}
    if not isinstance(value, dict):
        return
    children = value.values() if key == "*" else [value.get(key)]
    for child in children:
        if rest:
            yield from _values_at(child, rest)
        elif child is not None:
            yield child


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


class Described(Struct, frozen=True):
    """The `Adapter` for one entry of agents.yaml. Its fields are that entry's keys."""

    name: str
    programs: tuple[str, ...]
    arguments: tuple[str, ...] = ()
    permissions: tuple[str, ...] = ()
    prompt: tuple[str, ...] = ()  # if empty, the prompt goes to stdin
    judge: tuple[str, ...] | None = None
    resume: tuple[str, ...] = ()
    model_flags: tuple[str, ...] = ("--model",)
    env: dict[str, str] = {}
    pty: bool = False
    login_remedy: str = LOGIN_REMEDY
    events: dict[str, EventField] = {}

    @property
    def profile(self) -> Profile:
        return Profile(
            self.name,
            self.programs,
            reports_cost="cost" in self.events,
            reports_tokens="tokens" in self.events,
            resumes=bool(self.resume),
            isolates=self.judge is not None,
            login_remedy=self.login_remedy,
        )

    def prompt_in(self, arguments: list[str]) -> str:
        prompt, _ = self._split_off_prompt(arguments)
        return prompt_from([prompt])

    def model_in(self, arguments: list[str]) -> str:
        model = self._model_arguments(arguments)
        return model[1] if model else ""

    def work(self, launcher: list[str], arguments: list[str], job: Job) -> Launch:
        _, typed = self._split_off_prompt(arguments)
        subcommand, *options = _group_by_flag(self.arguments)
        if typed[: len(subcommand)] == subcommand:
            typed = typed[len(subcommand) :]
        typed_flags = {_flag_name(word) for word in typed if word.startswith("-")}
        has_permissions = typed_flags.intersection(map(_flag_name, self.permissions))
        granted = () if has_permissions else self.permissions

        argv = [*launcher, *subcommand]
        for option in options:
            if _flag_name(option[0]) not in typed_flags:
                argv += option
        argv += [*granted, *typed]
        if job.conversation:
            argv += [word.replace(CONVERSATION, job.conversation.id) for word in self.resume]
        return self._launch(argv, granted)

    def consult(self, launcher: list[str], arguments: list[str], job: Job) -> Launch:
        if self.judge is None:
            return self.work(launcher, arguments, job)
        model = self._model_arguments(arguments)
        return self._launch([*launcher, *self.arguments, *self.judge, *model])

    def _model_arguments(self, arguments: list[str]) -> list[str]:
        """Return each model flag that the user typed, followed by its value."""
        found = []
        for flag in self.model_flags:
            value, _ = _split_off_flag(flag, arguments)
            if value:
                found += [flag, value]
        return found

    def _launch(self, argv: list[str], granted: tuple[str, ...] = ()) -> Launch:
        reader = _EventReader(self.events)
        launch = Launch(
            [*argv, *self.prompt],
            self.env,
            granted=granted,
            on_event=reader.read if self.events else None,
            on_exit=reader.close if self.events else None,
        )
        return on_terminal(launch) if self.pty else launch

    def _split_off_prompt(self, arguments: list[str]) -> tuple[str, list[str]]:
        """Return the typed prompt and the other arguments.

        The prompt follows its flag. If it has no flag, it is a last argument of several words.
        """
        if self.prompt and self.prompt[0].startswith("-"):
            if any("{prompt}" in word for word in self.prompt):
                return _split_off_flag(_flag_name(self.prompt[0]), arguments)
            return "", arguments
        before, last = ["", "", *arguments][-2:]
        is_flag_value = before.startswith("-") and "=" not in before
        if " " in last and not last.startswith("-") and not is_flag_value:
            return last, arguments[:-1]
        return "", arguments


def _flag_name(word: str) -> str:
    return word.partition("=")[0]


def _group_by_flag(words: tuple[str, ...]) -> list[list[str]]:
    """Return the words before the first flag, and then each flag with its values."""
    groups: list[list[str]] = [[]]
    for word in words:
        if word.startswith("-"):
            groups.append([])
        groups[-1].append(word)
    return groups


def _split_off_flag(flag: str, arguments: list[str]) -> tuple[str, list[str]]:
    """Return the flag's value, and the arguments without the flag and its value."""
    for index, word in enumerate(arguments):
        before = arguments[:index]
        after = arguments[index + 1 :]
        if word.startswith(f"{flag}="):
            return word.partition("=")[2], before + after
        if word == flag:
            value = after[0] if after else ""
            return value, before + after[1:]
    return "", arguments


class _EventReader:
    """Turns the JSON events of one call into signals."""

    def __init__(self, fields: dict[str, EventField]) -> None:
        self._fields = fields
        self._text = ""
        self._amounts: dict[str, float] = {}
        self._fault: Fault | None = None
        self._found_any = False

    def read(self, event: dict[str, Any]) -> Iterator[Signal]:
        found = {name: field.found_in(event) for name, field in self._fields.items()}
        self._found_any |= any(found.values())
        if conversations := found.get("conversation"):
            yield Identified(str(conversations[0]))

        text = "".join(value for value in found.get("text", ()) if isinstance(value, str))
        if text:
            self._text = self._text + text if self._fields["text"].adds else text
            self._fault = None
            yield Said(self._text)

        for name in filter(found.get, ("tokens", "cost")):
            earlier = self._amounts.get(name, 0) if self._fields[name].adds else 0
            self._amounts[name] = earlier + sum(map(_as_amount, found[name]))
            yield Used(Usage(self._amounts.get("cost"), int(self._amounts.get("tokens", 0))))

        errors = [_as_text(error) for error in found.get("error", ()) if error]
        if errors:
            self._fault = classify(" ".join(errors))
            if self._fault.is_fatal:  # it may still recover from any other error
                yield Finished(self._fault)

    def close(self, stdout: str) -> Iterator[Signal]:
        if not self._found_any:  # the output may be one object, printed over several lines
            with contextlib.suppress(ValueError, RecursionError):
                yield from self.read(json.loads(stdout))
        if self._fault:
            yield Finished(self._fault)


def _as_amount(value: object) -> float:
    """Return the value as a finite number, or 0."""
    try:
        amount = float(str(value))
    except ValueError:
        return 0.0
    return amount if math.isfinite(amount) else 0.0
