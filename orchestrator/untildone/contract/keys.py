"""Every contract key, in one table. Options, files and defaults all pass through it."""

import difflib
import re
from collections.abc import Callable, Mapping

from msgspec import Struct

from untildone.contract import values
from untildone.contract.facts import CHECK_KEYS, FACTS
from untildone.contract.kinds import MODES
from untildone.contract.model import Criterion, Evidence, Surface
from untildone.contract.values import BadValue, Text, line_of
from untildone.errors import Invalid


class Key(Struct, frozen=True):
    field: str  # of `Contract` or `Settings`
    convert: Callable[[object], object]
    summary: str
    aliases: tuple[str, ...] = ()
    written: str = ""  # the spelling that the docs use, where that is not the field's

    @property
    def name(self) -> str:
        return self.written or re.sub(r"_(.)", lambda letter: letter[1].upper(), self.field)

    @property
    def spellings(self) -> tuple[str, ...]:
        return (self.name, self.field, *self.aliases)


def squash(name: str) -> str:
    """camelCase, snake_case and kebab-case, in any letter case, are one name."""
    return re.sub(r"[-_\s]", "", name).lower()


def fields_of(value: object, *allowed: str) -> dict[str, object]:
    """A nested mapping, keyed by the spellings in `allowed`."""
    if not isinstance(value, dict):
        raise BadValue(f"needs a mapping with {', '.join(allowed)}", line=line_of(value))
    spelling = {squash(name): name for name in allowed}
    found: dict[str, object] = {}
    for name, item in value.items():
        if (known := spelling.get(squash(name))) is None:
            remedy = f"Its keys are {', '.join(allowed)}. If the line is text with a colon, put it in quotes."
            raise BadValue(f"has the unknown key {name[:60]!r}", remedy, line_of(name))
        if known in found:
            raise BadValue(f"repeats the key {name[:60]!r}", "Keep one.", line_of(name))
        found[known] = item
    return found


def _criteria(value: object) -> tuple[Criterion, ...]:
    found = []
    for item in values.numbered_parts(value) if isinstance(value, str) else values.listed(value):
        given = (
            fields_of(item, "id", "text", *CHECK_KEYS) if isinstance(item, dict) else {"text": item}
        )
        parts = {
            name: (values.command if name == "check" else values.text)(part)
            for name, part in given.items()
        }
        facts = {name: parts[name] for name in FACTS if name in parts}
        if not (text := parts.get("text") or parts.get("check") or next(iter(facts.values()), "")):
            raise BadValue(
                "has an item with no text", "Give it text, a check or exists.", line_of(item)
            )
        criterion_id = Text.at(parts["id"], line_of(given["id"])) if "id" in parts else ""
        found.append(Criterion(criterion_id, text, parts.get("check"), facts))
    return tuple(found)


def _evidence(value: object) -> tuple[Evidence, ...]:
    items = [
        fields_of(i, "path", "run") if isinstance(i, dict) else {"path": i}
        for i in values.listed(value)
    ]
    if unclear := [item for item in items if len(item) != 1]:
        line = line_of(list(unclear[0].values()))
        raise BadValue("needs either path or run in each item", "Give each its own item.", line)
    return tuple(
        Evidence(**{name: values.command(part) for name, part in item.items()}) for item in items
    )


def _surfaces(value: object) -> tuple[Surface, ...]:
    found = []
    for item in values.listed(value):
        given = (
            fields_of(item, "kind", "location", "notes")
            if isinstance(item, dict)
            else {"location": item}
        )
        if "location" not in given:
            raise BadValue(
                "has an item with no location", "Say where the evidence is.", line_of(item)
            )
        found.append(
            Surface(**{"kind": "other"} | {name: values.text(part) for name, part in given.items()})
        )
    return tuple(found)


def _judge(value: object) -> str:
    if not isinstance(value, dict):
        return values.judge(value)
    parts = fields_of(value, "provider", "modelId")
    return values.judge(f"{parts.get('provider', '')}/{parts.get('modelId', '')}")


_DONE_ALIASES = (
    "criterion",
    "doneWhen",
    "definitionOfDone",
    "acceptanceCriteria",
    "successCriteria",
    "completionCriteria",
)
KEYS = (
    Key("goal", values.text, "What to achieve"),
    Key("instructions", values.text, "Background and guidance for the agent and the judge"),
    Key("criteria", _criteria, "The definition of done", _DONE_ALIASES, written="doneCriteria"),
    Key(
        "verify_command", values.command, "The proof: a shell command that must exit 0", ("verify",)
    ),
    Key("hidden_verify", values.command, "A check that the agent is never shown"),
    Key("confirm", values.whole(1, 1000), "Passes in a row needed"),
    Key("evidence", _evidence, "Files and command output that the judge is shown"),
    Key("protect", values.texts, "Globs of files that never change"),
    Key("allow_edit", values.texts, "Globs of tests and runner settings that may change"),
    Key("scope", values.texts, "Globs of all that may change"),
    Key("ask_before", values.texts, "Operations that need your approval"),
    Key("constraints", values.texts, "Rules for the agent, which the judge also holds it to"),
    Key("decision_style", values.text, "How the agent should choose when it must"),
    Key(
        "goal_type",
        values.choice("ticket", "exploratory"),
        "Planned up front, or with replans expected",
    ),
    Key("surfaces", _surfaces, "Logs, dashboards and other places with evidence"),
    Key("styleguide_rules", values.texts, "Replaces the default style rules of a plan"),
    Key("mode", values.choice(*MODES), "The kind of loop"),
    Key("plan", values.text, "A file with a task graph"),
    Key(
        "tasks", values.listed, "A task graph, written in place"
    ),  # load.py hands these to the plan reader
    Key("checklist", values.text, "The file with the items of punchlist mode"),
    Key("tdd", values.flag, "Prove test-first order for the tasks"),
    Key("measure", values.command, "A command that prints the metric"),
    Key("measure_time", values.command, "A command whose wall time is the metric"),
    Key("metric", values.text, "Which METRIC line to read"),
    Key("metric_regex", values.text, "Read the metric with this pattern"),
    Key("metric_path", values.text, "Read the metric at this JSON path"),
    Key("direction", values.choice("lower", "higher"), "Which way is better"),
    Key("target", values.text, "Done at this value of the metric"),
    Key("samples", values.whole(1, 1000), "The most samples of each side"),
    Key("min_effect", values.text, "The least gain worth keeping: 2% or 0.5"),
    Key("sweep", values.sweep, "The axes of the research grid"),
    Key("fallback", values.texts, "Other agents, for while the first is limited"),
    Key("judge", _judge, "same, none or PROVIDER/MODEL", ("judgeModel",)),
    Key("same_model_judge", values.flag, "The same as the judge `same`"),
    Key("judge_cmd", values.command, "Any command as judge"),
    Key("max_turns", values.whole(1, 20_000), "The budget of agent turns", ("maxIterations",)),
    Key("max_time", values.duration, "The budget of time"),
    Key("max_cost", values.dollars, "The budget of estimated dollars"),
    Key("max_tokens", values.whole(1, 10**12), "The budget of tokens"),
    Key("max_wait", values.wait, "The longest total wait for usage limits"),
    Key("timeout", values.duration, "For one turn"),
    Key("verify_timeout", values.duration, "For one check"),
    Key("judge_timeout", values.duration, "For one verdict"),
    Key(
        "stall_after",
        values.whole(0, 20_000),
        "Turns without progress; 0 turns stall detection off",
    ),
    Key(
        "session",
        values.choice("fresh", "resume"),
        "A new agent context each turn, or the same one",
    ),
    Key("skip_if_green", values.flag, "Take no turn if the checks already pass"),
    Key("lane", values.lane, "A named loop with its own runs"),
    Key("pty", values.flag, "Give the agent a terminal"),
    Key("sandbox", values.flag, "Make locked files and the state read-only to the agent"),
    Key("commit", values.flag, "Commit the run's own changes when it is done"),
    Key("notify", values.command, "Gets the result JSON on stdin at every new ending"),
    Key("jobs", values.whole(1, 64), "Tasks at once"),
    Key("race", values.whole(1, 64), "Competing attempts"),
    Key("rivals", values.texts, "Other agents for the race", ("rival",)),
    Key("worktree", values.flag, "Work in an isolated copy of the tree"),
    Key("branch", values.text, "Bring the result back as this branch"),
    Key("setup", values.command, "Makes a new copy usable"),
    Key("share", values.texts, "Ignored paths to link into each copy"),
    Key("copy", values.texts, "Ignored paths to copy into each copy"),
)
_BY_NAME = {squash(name): key for key in KEYS for name in key.spellings}


def key_named(name: str) -> Key | None:
    return _BY_NAME.get(squash(name))


def closest_key(name: str, cutoff: float = 0.6) -> Key | None:
    close = difflib.get_close_matches(squash(name[:60]), _BY_NAME, n=1, cutoff=cutoff)
    return _BY_NAME[close[0]] if close else None


def convert(raw: Mapping[str, object], file: str | None = None) -> dict[str, object]:
    """Typed values by field name. `file` is where `raw` came from; None means the command line."""
    typed: dict[str, object] = {}
    for name, value in raw.items():
        if name == "$schema":  # for editors
            continue
        try:
            if (key := key_named(name)) is None:
                close = closest_key(name)
                hint = (
                    f"Did you mean {close.name}?"
                    if close
                    else "`untildone contract schema` lists the keys."
                )
                raise BadValue("is not a known key", hint)
            if key.field in typed:
                raise BadValue(f"repeats the key {key.name}", "Keep one.")
            typed[key.field] = key.convert(value)
        except BadValue as bad:
            line = bad.line or line_of(name) or 1
            where = f"{file}:{line}: {name[:60]}" if file else f"--{name.replace('_', '-')}"
            raise Invalid(f"{where} {bad.problem}.", bad.remedy) from None
    return typed
