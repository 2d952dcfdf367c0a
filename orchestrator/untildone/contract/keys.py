"""Every contract key, in one table. Options, files and defaults all pass through it."""

import difflib
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from untildone.contract import values
from untildone.contract.model import Criterion, Evidence, Surface
from untildone.contract.values import BadValue, line_of
from untildone.errors import Invalid


@dataclass(frozen=True)
class Key:
    field: str  # of `Contract` or `Settings`
    convert: Callable[[object], object]
    aliases: tuple[str, ...] = ()


def squash(name: str) -> str:
    """camelCase, snake_case and kebab-case, in any letter case, are one name."""
    return re.sub(r"[-_ ]", "", name).lower()


def fields_of(value: object, *allowed: str) -> dict[str, object]:
    """A nested mapping, keyed by the spellings in `allowed`."""
    if not isinstance(value, dict):
        raise BadValue(f"needs a mapping with {', '.join(allowed)}", line=line_of(value))
    spelling = {squash(name): name for name in allowed}
    found: dict[str, object] = {}
    for name, item in value.items():
        if (known := spelling.get(squash(name))) is None:
            remedy = f"Its keys are {', '.join(allowed)}. If the line is text with a colon, put it in quotes."
            raise BadValue(f"has the unknown key {name!r}", remedy, line_of(name))
        if known in found:
            raise BadValue(f"repeats the key {name!r}", "Keep one.", line_of(name))
        found[known] = item
    return found


def _criteria(value: object) -> tuple[Criterion, ...]:
    found = []
    for item in values.listed(value):
        given = fields_of(item, "id", "text", "check", "exists") if isinstance(item, dict) else {"text": item}
        parts = {name: values.command(part) for name, part in given.items()}
        if not (text := parts.get("text") or parts.get("check") or parts.get("exists")):
            raise BadValue("has an item with no text", "Give it text, a check or exists.", line_of(item))
        found.append(Criterion(parts.get("id", ""), text, parts.get("check"), parts.get("exists")))
    return tuple(found)


def _evidence(value: object) -> tuple[Evidence, ...]:
    items = (fields_of(i, "path", "run") if isinstance(i, dict) else {"path": i} for i in values.listed(value))
    return tuple(Evidence(**{name: values.command(part) for name, part in item.items()}) for item in items)


def _surfaces(value: object) -> tuple[Surface, ...]:
    items = (fields_of(item, "kind", "location", "notes") for item in values.listed(value))
    return tuple(
        Surface(**{"kind": "other", "location": ""} | {k: values.text(v) for k, v in i.items()}) for i in items
    )


def _judge(value: object) -> str:
    if not isinstance(value, dict):
        return values.judge(value)
    parts = fields_of(value, "provider", "modelId")
    return values.judge(f"{parts.get('provider', '')}/{parts.get('modelId', '')}")


KEYS = (
    Key("goal", values.text),
    Key("criteria", _criteria, ("doneCriteria", "criterion")),
    Key("verify_command", values.command, ("verify",)),
    Key("hidden_verify", values.command),
    Key("confirm", values.whole(1, 1000)),
    Key("evidence", _evidence),
    Key("protect", values.texts),
    Key("allow_edit", values.texts),
    Key("scope", values.texts),
    Key("ask_before", values.texts),
    Key("constraints", values.texts),
    Key("decision_style", values.text),
    Key("goal_type", values.choice("ticket", "exploratory")),
    Key("surfaces", _surfaces),
    Key("styleguide_rules", values.texts),
    Key("mode", values.choice("dev", "punchlist", "optimize", "research", "bughunt")),
    Key("plan", values.text),
    Key("checklist", values.text),
    Key("tdd", values.flag),
    Key("measure", values.command),
    Key("measure_time", values.command),
    Key("metric", values.text),
    Key("metric_regex", values.text),
    Key("metric_path", values.text),
    Key("direction", values.choice("lower", "higher")),
    Key("target", values.text),
    Key("samples", values.whole(1, 1000)),
    Key("min_effect", values.text),
    Key("sweep", values.sweep),
    Key("fallback", values.texts),
    Key("judge", _judge, ("judgeModel",)),
    Key("same_model_judge", values.flag),
    Key("judge_cmd", values.command),
    Key("max_turns", values.whole(1, 20_000), ("maxIterations",)),
    Key("max_time", values.duration),
    Key("max_cost", values.dollars),
    Key("max_tokens", values.whole(1, 10**12)),
    Key("max_wait", values.wait),
    Key("timeout", values.duration),
    Key("verify_timeout", values.duration),
    Key("judge_timeout", values.duration),
    Key("stall_after", values.whole(0, 20_000)),
    Key("session", values.choice("fresh", "resume")),
    Key("skip_if_green", values.flag),
    Key("lane", values.lane),
    Key("pty", values.flag),
    Key("sandbox", values.flag),
    Key("commit", values.flag),
    Key("notify", values.command),
    Key("jobs", values.whole(1, 64)),
    Key("race", values.whole(1, 64)),
    Key("rivals", values.texts, ("rival",)),
    Key("worktree", values.flag),
    Key("branch", values.text),
    Key("setup", values.command),
    Key("share", values.texts),
    Key("copy", values.texts),
)
_BY_NAME = {squash(name): key for key in KEYS for name in (key.field, *key.aliases)}


def convert(raw: Mapping[str, object], file: str | None = None) -> dict[str, object]:
    """Typed values by field name. `file` is where `raw` came from; None means the command line."""
    typed: dict[str, object] = {}
    for name, value in raw.items():
        try:
            if (key := _BY_NAME.get(squash(name))) is None:
                close = difflib.get_close_matches(squash(name), _BY_NAME, n=1)
                hint = f"Did you mean {_BY_NAME[close[0]].field}?" if close else "docs/reference.md lists the keys."
                raise BadValue("is not a known key", hint)
            if key.field in typed:
                raise BadValue("repeats an earlier key", "Keep one.")
            typed[key.field] = key.convert(value)
        except BadValue as bad:
            where = f"{file}:{bad.line or line_of(name)}: {name}" if file else f"--{name.replace('_', '-')}"
            raise Invalid(f"{where} {bad.problem}.", bad.remedy) from None
    return typed
