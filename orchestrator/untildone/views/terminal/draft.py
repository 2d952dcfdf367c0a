"""A drafted contract, as the user sees it before approving it."""

import shlex
import textwrap
from collections.abc import Sequence

import msgspec

from untildone.contract.drafted import commands_of, would_gain_by_judge_runs
from untildone.contract.model import Contract, Settings
from untildone.core.phrases import count, format_duration, money
from untildone.views import sanitize
from untildone.views.result import Result, to_json
from untildone.views.terminal.contract import commands_text, contract_text

_JUDGE_RUNS = (
    "The judge can only read. To let it try the work too, add `judgeRuns: true` to the contract, "
    "or give --judge-runs. Its commands run in a copy, and only --isolate confines them."
)


def draft_text(
    contract: Contract, settings: Settings, agent: Sequence[str], target: str, cost: float | None
) -> str:
    """Return the contract, every command that approving it would run, and when the run stops."""
    commands = [*commands_of(contract, settings), ("the agent", shlex.join(agent))]
    if settings.judge_may_run:
        commands.append(("the judge", "(commands of its own choosing, in a copy of the tree)"))
    footer = f"It stops {_stop_condition(contract, settings)}. The judge: {settings.judge}."
    if cost:
        footer += f" Drafting cost {money(cost)}."
    parts = [
        f"The contract{' and its plan' if contract.tasks else ''}, for {target}:",
        textwrap.indent(contract_text(contract), "    "),
        "Every command that will run:",
        commands_text(commands),
        guard_text(contract, settings.has_judge),
        _JUDGE_RUNS if would_gain_by_judge_runs(contract, settings) else "",
        footer,
    ]
    return sanitize.escape_ci("\n\n".join(filter(None, parts)))


def guard_text(contract: Contract, has_judge: bool = True) -> str:
    """Say what the guard will hold a contract's commands to, or "" if it has none."""
    if not any(commands_of(contract, Settings())):
        return ""
    sentences = [
        "Guarded: the tests, fixtures, scripts and runner settings that the commands use. "
        "The agent may add and edit them, but a pass must also hold with the originals."
    ]
    if has_judge:
        sentences.append(
            "A judge may accept edited tests or a new runner; other changes need your approval."
        )
    else:
        sentences.append("With no judge, any change that a pass rests on needs your approval.")
    if contract.allow_edit:
        free = sanitize.line(", ".join(contract.allow_edit), 1000)
        sentences.append(f"Not guarded, so the agent could weaken them: {free}.")
    return " ".join(sentences)


def questions_json(result: Result, questions: Sequence[str]) -> str:
    """Return the JSON result of a draft that waits for answers."""
    return to_json({**msgspec.to_builtins(result), "draft": {"questions": questions}})


def approval_json(
    result: Result, contract: Contract, settings: Settings, file: str, target: str
) -> str:
    """Return the JSON result of a draft that waits for approval in `file`."""
    commands = commands_of(contract, settings)
    draft = {
        "questions": (),
        "file": file,
        "writesTo": target,
        "contract": msgspec.structs.replace(contract, source=None),
        "commands": [{"for": use, "command": command} for use, command in commands],
        "suggests": ["--judge-runs"] if would_gain_by_judge_runs(contract, settings) else [],
    }
    return to_json({**msgspec.to_builtins(result), "draft": draft})


def _stop_condition(contract: Contract, settings: Settings) -> str:
    budget = f"after {count(settings.max_turns, 'turn')} or {format_duration(settings.max_time)}"
    if not contract.measures:
        return f"when all of this is proved, when it stalls, or {budget}"
    if contract.target:
        return f"at the target of {sanitize.line(contract.target)}, or {budget}"
    return f"at the latest {budget}"
