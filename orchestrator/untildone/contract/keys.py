"""The one table of contract keys and their command-line options.

The options, `--help`, the JSON Schema, the readers and the defaults are all derived from it.
`--help` imports this module, so it imports nothing slow.
"""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import NamedTuple

from untildone.contract import values
from untildone.contract.kinds import MODES
from untildone.contract.values import BadValue, camel_case, line_of, squash
from untildone.errors import Invalid

Converter = Callable[[object], object]


class Option(NamedTuple):
    """A command-line option, as `--help` shows it."""

    usage: str  # the flag and any placeholder; "..." marks an option that may be repeated
    help: str = ""  # where it is not the summary of its key
    default: str = ""


class Key(NamedTuple):
    """A key of a contract or of a defaults file."""

    field: str  # of `Contract` or `Settings`
    convert: Converter
    summary: str
    option: Option | None = None
    aliases: tuple[str, ...] = ()
    documented_as: str = ""  # where that is not the field in camelCase

    @property
    def name(self) -> str:
        """The spelling that docs and messages use."""
        return self.documented_as or camel_case(self.field)

    @property
    def spellings(self) -> tuple[str, ...]:
        """Every name that the key may be given by."""
        return (self.name, self.field, *self.aliases)


def _record(name: str) -> Converter:
    """Return a converter of `records.py`, which is slow to import and so loaded on first use."""
    return lambda value: getattr(import_module("untildone.contract.records"), name)(value)


_CRITERIA_ALIASES = (
    "criterion",
    "doneWhen",
    "definitionOfDone",
    "acceptanceCriteria",
    "successCriteria",
    "completionCriteria",
)
# In the order of `--help`. An `Option` on its own is one that no key stands for.
SECTIONS: dict[str, tuple[Key | Option, ...]] = {
    "What to prove": (
        Key(
            "verify_command",
            values.command,
            "The verify command: a shell command that must exit 0",
            Option("--verify CMD"),
            aliases=("verify",),
        ),
        Key(
            "goal",
            values.text,
            "What to achieve",
            Option("--goal TEXT", default="the agent's prompt"),
        ),
        Key(
            "criteria",
            _record("criteria"),
            "The definition of done",
            Option("--criterion TEXT...", "One more item of the definition of done"),
            aliases=_CRITERIA_ALIASES,
            documented_as="doneCriteria",
        ),
        Option("--contract FILE", "A YAML or Markdown contract; options override its keys"),
        Key(
            "judge",
            values.judge,
            "same, none or PROVIDER/MODEL",
            Option("--judge SPEC"),
            aliases=("judgeModel",),
        ),
        Key(
            "judge_cmd",
            values.command,
            "Any command as judge: prompt on stdin, verdict on stdout",
            Option("--judge-cmd CMD"),
        ),
        Key(
            "judge_runs",
            values.flag,
            "Let the judge try the work, with commands in a disposable copy",
            Option("--judge-runs"),
        ),
        Key("instructions", values.text, "Background and guidance for the agent and the judge"),
        Key("evidence", _record("evidence"), "Files and command output that the judge is shown"),
        Key("constraints", values.texts, "Rules for the agent, which the judge also holds it to"),
        Key("decision_style", values.text, "How the agent should choose when it must"),
        Key(
            "goal_type",
            values.choice("ticket", "exploratory"),
            "Planned up front, or with replans expected",
        ),
        Key("surfaces", _record("surfaces"), "Logs, dashboards and other places with evidence"),
        Key("same_model_judge", values.flag, "The same as the judge `same`"),
    ),
    "Budgets": (
        Key(
            "max_turns",
            values.whole(1, 20_000),
            "Agent turns",
            Option("--max-iterations N", default="20, or 3 for each task"),
            aliases=("maxIterations",),
        ),
        Key(
            "max_time",
            values.duration,
            "For the whole run: 90s, 30m, 2h",
            Option("--max-time D", default="8h"),
        ),
        Key(
            "max_cost",
            values.dollars,
            "Estimated dollars, the judge's included",
            Option("--max-cost USD"),
        ),
        Key(
            "max_tokens",
            values.whole(1, 10**12),
            "Tokens, the judge's included",
            Option("--max-tokens N"),
        ),
        Key(
            "max_wait",
            values.wait,
            "Total wait for usage limits",
            Option("--max-wait D", default="6h; 15m in CI"),
        ),
        Key(
            "stall_after",
            values.whole(0, 20_000),
            "Turns without progress; 0 turns stall detection off",
            Option("--stall-after N", default="5"),
        ),
        Key("timeout", values.duration, "One turn", Option("--timeout D", default="60m")),
    ),
    "The gate": (
        Key("protect", values.texts, "Files that never change", Option("--protect GLOB...")),
        Key(
            "allow_edit",
            values.texts,
            "Tests and runner settings that may change",
            Option("--allow-edit GLOB..."),
        ),
        Key("scope", values.texts, "All that may change", Option("--scope GLOB...")),
        Key(
            "known_failures",
            values.texts,
            "Tests that may keep failing, if they failed at the start",
            Option("--known-failure GLOB..."),
            aliases=("knownFailure",),
        ),
        Key(
            "services",
            _record("services"),
            "Programs that run while the checks do",
            Option(
                "--service CMD...", "A program that runs while the checks do, on $UNTILDONE_PORT"
            ),
            aliases=("service",),
        ),
        Key(
            "ready",
            values.command,
            "Exits 0 once the last of the services can be used",
            Option("--ready CMD...", "Exits 0 once the --service before it can be used"),
        ),
        Key(
            "hidden_verify",
            values.command,
            "A check that the agent is never shown",
            Option("--hidden-verify CMD"),
        ),
        Key(
            "strict",
            values.flag,
            "Ask for evidence that the work is real, and that tests would notice if it broke",
            Option("--strict"),
        ),
        Key(
            "confirm",
            values.whole(1, 1000),
            "Passes in a row needed",
            Option("--confirm N", default="1"),
        ),
        Key(
            "verify_timeout",
            values.duration,
            "One check",
            Option(
                "--verify-timeout D", default="60m, then 3 times its first run and at least 10m"
            ),
        ),
        Key(
            "judge_timeout",
            values.duration,
            "One verdict",
            Option("--judge-timeout D", default="10m"),
        ),
    ),
    "The agent": (
        Key(
            "session",
            values.choice("fresh", "resume"),
            "A new context each turn, or the same one",
            Option("--session fresh|resume", default="fresh"),
        ),
        Key(
            "fallback",
            values.texts,
            "Other agents, for while the first is limited",
            Option("--fallback CMD...", "Another agent, for while the first is limited"),
        ),
        Key(
            "ask_before",
            values.texts,
            "Operations that need your approval",
            Option(
                "--ask-before TEXT...",
                "An operation that needs your approval",
                default="push, merge, publish",
            ),
        ),
        Option("--no-ask-before", "Clear that list"),
        Key(
            "sandbox",
            values.flag,
            "Make locked files and the state read-only to the agent (Linux)",
            Option("--sandbox"),
        ),
        Key(
            "acp",
            values.flag,
            "Drive the agent over the Agent Client Protocol",
            Option("--acp"),
        ),
        Key("pty", values.flag, "Give the agent a terminal", Option("--pty")),
    ),
    "Isolation": (
        Key(
            "isolate",
            values.flag,
            "Confine the agent and the checks, and let the agent run any command",
            Option("--isolate"),
        ),
        Key(
            "allow_host",
            values.hosts,
            "Hosts that isolated commands may reach",
            Option("--allow-host HOST[:PORT]...", "A host that isolated commands may reach"),
            aliases=("allowHosts",),
        ),
        Key(
            "allow_write",
            values.texts,
            "Paths that isolated commands may write",
            Option("--allow-write PATH...", "A path that isolated commands may write"),
        ),
        Key(
            "allow_env",
            values.variable_names,
            "Secret variables that isolated commands get",
            Option("--allow-env NAME...", "A secret variable that isolated commands get"),
        ),
    ),
    "Plans and checklists": (
        Key(
            "mode",
            values.choice(*MODES),
            "The kind of loop",
            Option("--mode MODE", ", ".join(MODES), default="dev"),
        ),
        Key("plan", values.text, "A task graph", Option("--plan FILE")),
        Key("tdd", values.flag, "Prove test-first order for the plan's tasks", Option("--tdd")),
        Key("checklist", values.text, "The items of punchlist mode", Option("--checklist FILE")),
        # The plan reader converts the items.
        Key("tasks", values.as_list, "A task graph, written in place"),
        Key("styleguide_rules", values.texts, "Replaces the default style rules of a plan"),
    ),
    "Measuring": (
        Key("measure", values.command, "Prints the metric", Option("--measure CMD")),
        Key(
            "measure_time",
            values.command,
            "Its wall time is the metric",
            Option("--measure-time CMD"),
        ),
        Key(
            "direction",
            values.choice("lower", "higher"),
            "Which way is better",
            Option("--direction lower|higher"),
        ),
        Key("target", values.text, "Done at this value", Option("--target X")),
        Key("metric", values.text, "Which METRIC line to read", Option("--metric NAME")),
        Key(
            "metric_regex",
            values.text,
            "Read the metric with this pattern",
            Option("--metric-regex REGEX"),
        ),
        Key(
            "metric_path",
            values.text,
            "Read the metric at this JSON path",
            Option("--metric-path PATH"),
        ),
        Key(
            "samples", values.whole(1, 1000), "The most samples of each side", Option("--samples N")
        ),
        Key(
            "min_effect",
            values.text,
            "The least gain worth keeping: 2% or 0.5",
            Option("--min-effect X"),
        ),
        Key(
            "sweep",
            _record("sweep"),
            "The axes of the research grid",
            Option("--sweep KEY=a,b,c...", "An axis of the research grid"),
        ),
    ),
    "Side by side": (
        Key(
            "lane",
            values.lane,
            "A named loop with its own runs",
            Option("--lane NAME", default="main"),
        ),
        Key("worktree", values.flag, "Work in a separate copy of the tree", Option("--worktree")),
        Key("branch", values.text, "Bring the result back as this branch", Option("--branch NAME")),
        Key("setup", values.command, "Makes a new copy usable", Option("--setup CMD")),
        Key(
            "share",
            values.texts,
            "Ignored paths to link into each copy",
            Option("--share PATH...", "An ignored path to link into each copy"),
        ),
        Key(
            "copy",
            values.texts,
            "Ignored paths to copy into each copy",
            Option("--copy PATH...", "An ignored path to copy into each copy"),
        ),
        Key("jobs", values.whole(1, 64), "Tasks at once", Option("--jobs N", default="1")),
        Key("race", values.whole(1, 64), "Competing attempts", Option("--race N", default="1")),
        Key(
            "rivals",
            values.texts,
            "Other agents for the race",
            Option("--rival CMD...", "Another agent for the race"),
            aliases=("rival",),
        ),
    ),
    "Issues and pull requests": (
        Key(
            "issue",
            values.text,
            "The issue that gives the goal and the prose criteria",
            Option("--issue N|URL"),
        ),
        Key(
            "pr",
            values.flag,
            "Work from the remote's default branch, push one branch and open a pull request",
            Option("--pr"),
        ),
        Key(
            "forge",
            values.choice("github", "gitea"),
            "The kind of forge",
            Option("--forge github|gitea", default="detected"),
        ),
        Key(
            "forge_url",
            values.text,
            "The forge's address",
            Option("--forge-url URL", default="that of the remote origin"),
        ),
    ),
    "Starting and ending": (
        Key(
            "skip_if_green",
            values.flag,
            "Take no turn if the checks already pass",
            Option("--skip-if-green"),
        ),
        Key(
            "commit",
            values.flag,
            "Commit the run's own changes when it is done",
            Option("--commit"),
        ),
        Key(
            "commit_each",
            values.flag,
            "With --commit or --branch: a commit for each closed task or kept gain",
            Option("--commit-each"),
        ),
        Key(
            "notify",
            values.command,
            "Gets the result JSON on stdin at every new ending",
            Option("--notify CMD"),
        ),
    ),
}
KEYS = tuple(row for rows in SECTIONS.values() for row in rows if isinstance(row, Key))
_BY_NAME = {squash(name): key for key in KEYS for name in key.spellings}


def key_named(name: str) -> Key | None:
    """Return the key that has this name in any spelling."""
    return _BY_NAME.get(squash(name))


def closest_key(name: str, cutoff: float = 0.6) -> Key | None:
    """Return the key that a misspelt name most likely means."""
    import difflib

    close = difflib.get_close_matches(squash(name[:60]), _BY_NAME, n=1, cutoff=cutoff)
    return _BY_NAME[close[0]] if close else None


def convert(raw: Mapping[str, object], file: str | None = None) -> dict[str, object]:
    """Return typed values by field name. `raw` came from `file`, or else the command line."""
    typed: dict[str, object] = {}
    for name, value in raw.items():
        if name == "$schema":  # for editors
            continue
        try:
            key = _known_key(name)
            if key.field in typed:
                raise BadValue(f"repeats the key {key.name}", "Keep one.")
            typed[key.field] = key.convert(value)
        except BadValue as bad:
            line = bad.line or line_of(name) or 1
            where = f"{file}:{line}: {name[:60]}" if file else f"--{name.replace('_', '-')}"
            raise Invalid(f"{where} {bad.problem}.", bad.remedy) from None
    return typed


def _known_key(name: str) -> Key:
    if key := key_named(name):
        return key
    if close := closest_key(name):
        raise BadValue("is not a known key", f"Did you mean {close.name}?")
    raise BadValue("is not a known key", "`untildone contract schema` lists the keys.")
