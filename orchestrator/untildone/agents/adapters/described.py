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


class Field(Struct, frozen=True):
    """Where a value stands in a JSON event."""

    paths: tuple[str, ...]
    when: dict[str, str] = {}  # only in events with these values
    adds: bool = False  # each event has a part; else the last one has the whole

    def found_in(self, event: object) -> list[object]:
        for path, wanted in self.when.items():
            if wanted not in (
                each if isinstance(each, str) else json.dumps(each) for each in _at(event, path)
            ):
                return []
        return [value for path in self.paths for value in _at(event, path)]


def _at(value: object, path: str) -> Iterator[object]:
    key, _, rest = path.partition(".")
    if isinstance(value, list):
        value = {str(index): item for index, item in enumerate(value)}
    if isinstance(value, dict):
        for inner in value.values() if key == "*" else [value.get(key)]:
            yield from _at(inner, rest) if rest else () if inner is None else (inner,)


class Described(Struct, frozen=True):
    name: str
    programs: tuple[str, ...]
    arguments: tuple[str, ...] = ()
    permissions: tuple[str, ...] = ()
    prompt: tuple[str, ...] = ()  # with none, it goes to stdin
    judge: tuple[str, ...] | None = None
    resume: tuple[str, ...] = ()
    model_flags: tuple[str, ...] = ("--model",)
    env: dict[str, str] = {}
    pty: bool = False
    login_remedy: str = LOGIN_REMEDY
    events: dict[str, Field] = {}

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
        return prompt_from([self._split_off_prompt(arguments)[0]])

    def model_in(self, arguments: list[str]) -> str:
        return next(filter(None, (_take(flag, arguments)[0] for flag in self.model_flags)), "")

    def work(self, launcher: list[str], arguments: list[str], job: Job) -> Launch:
        typed = self._split_off_prompt(arguments)[1]
        subcommand, *options = _grouped(self.arguments)
        if typed[: len(subcommand)] == subcommand:
            typed = typed[len(subcommand) :]
        flags = {word.partition("=")[0] for word in typed if word.startswith("-")}
        added = [
            word
            for option in options
            if option[0].partition("=")[0] not in flags
            for word in option
        ]
        granted = (
            ()
            if flags.intersection(word.partition("=")[0] for word in self.permissions)
            else self.permissions
        )
        resume = (
            [word.replace(CONVERSATION, job.conversation.id) for word in self.resume]
            if job.conversation
            else []
        )
        return self._launch([*launcher, *subcommand, *added, *granted, *typed, *resume], granted)

    def consult(self, launcher: list[str], arguments: list[str], job: Job) -> Launch:
        if self.judge is None:
            return self.work(launcher, arguments, job)
        model = [
            word
            for flag in self.model_flags
            if (value := _take(flag, arguments)[0])
            for word in (flag, value)
        ]
        return self._launch([*launcher, *self.arguments, *self.judge, *model])

    def _launch(self, argv: list[str], granted: tuple[str, ...] = ()) -> Launch:
        stream = _Stream(self.events) if self.events else None
        on_event, on_exit = (stream.read, stream.close) if stream else (None, None)
        launch = Launch(
            [*argv, *self.prompt], self.env, granted=granted, on_event=on_event, on_exit=on_exit
        )
        return on_terminal(launch) if self.pty else launch

    def _split_off_prompt(self, arguments: list[str]) -> tuple[str, list[str]]:
        """What follows the prompt's flag; or, where it has none, a last argument of several words."""
        if self.prompt and self.prompt[0].startswith("-"):
            takes_text = any("{prompt}" in word for word in self.prompt)
            return (
                _take(self.prompt[0].partition("=")[0], arguments)
                if takes_text
                else ("", arguments)
            )
        before, last = ["", "", *arguments][-2:]
        if (
            " " in last
            and not last.startswith("-")
            and (not before.startswith("-") or "=" in before)
        ):
            return last, arguments[:-1]
        return "", arguments


def _grouped(words: tuple[str, ...]) -> list[list[str]]:
    """The words before the first flag, then each flag with its values."""
    groups: list[list[str]] = [[]]
    for word in words:
        groups += [[]] * word.startswith("-")
        groups[-1].append(word)
    return groups


def _take(flag: str, arguments: list[str]) -> tuple[str, list[str]]:
    """A flag's value, and the arguments without the two."""
    for index, word in enumerate(arguments):
        if word.startswith(f"{flag}="):
            return word.partition("=")[2], [*arguments[:index], *arguments[index + 1 :]]
        if word == flag:
            return "".join(arguments[index + 1 : index + 2]), [
                *arguments[:index],
                *arguments[index + 2 :],
            ]
    return "", arguments


class _Stream:
    def __init__(self, fields: dict[str, Field]) -> None:
        self._fields = fields
        self._text = ""
        self._amounts: dict[str, float] = {}
        self._fault: Fault | None = None
        self._has_read = False

    def read(self, event: dict[str, Any]) -> Iterator[Signal]:
        found = {
            name: values for name, each in self._fields.items() if (values := each.found_in(event))
        }
        self._has_read |= bool(found)
        if "conversation" in found:
            yield Identified(str(found["conversation"][0]))
        if text := "".join(value for value in found.get("text", ()) if isinstance(value, str)):
            self._text, self._fault = self._text * self._fields["text"].adds + text, None
            yield Said(self._text)
        for name in found.keys() & {"tokens", "cost"}:
            earlier = self._amounts.get(name, 0) * self._fields[name].adds
            self._amounts[name] = earlier + sum(map(_amount, found[name]))
            yield Used(Usage(self._amounts.get("cost"), int(self._amounts.get("tokens", 0))))
        if errors := [
            each if isinstance(each, str) else json.dumps(each)
            for each in found.get("error", ())
            if each
        ]:
            self._fault = classify(" ".join(errors))
            if self._fault.is_fatal:  # any other error it may still get over
                yield Finished(self._fault)

    def close(self, stdout: str) -> Iterator[Signal]:
        if not self._has_read:  # perhaps one object, printed over several lines
            with contextlib.suppress(ValueError, RecursionError):
                yield from self.read(json.loads(stdout))
        if self._fault:
            yield Finished(self._fault)


def _amount(value: object) -> float:
    with contextlib.suppress(ValueError):
        if math.isfinite(amount := float(str(value))):
            return amount
    return 0.0
