"""A draft, as the user sees it before approving it."""

import shlex
import textwrap

import msgspec

from untildone.commands.draft.pending import Draft, DraftStore
from untildone.contract.drafted import commands_of
from untildone.contract.model import Contract, Settings
from untildone.core.phrases import count, format_duration, money
from untildone.store.codec import encode
from untildone.views import safe
from untildone.views.contract import commands_text, contract_text
from untildone.views.result import Result


def draft_text(draft: Draft, contract: Contract, settings: Settings, target: str) -> str:
    commands = [*commands_of(contract, settings), ("the agent", shlex.join(draft.agent))]
    cost = f" Drafting cost {money(draft.usage.cost)}." if draft.usage.cost else ""
    parts = [
        f"The contract{' and its plan' if contract.tasks else ''}, for {target}:",
        textwrap.indent(contract_text(contract), "    "),
        "Every command that will run:",
        commands_text(commands),
        f"It stops {_stop_condition(contract, settings)}. The judge: {settings.judge}.{cost}",
    ]
    return safe.inert("\n\n".join(parts))


def questions_text(draft: Draft) -> str:
    return " ".join(f"({number}) {question}" for number, question in enumerate(draft.questions, 1))


def waiting_json(
    result: Result, drafts: DraftStore, draft: Draft, read: tuple[Contract, Settings] | None
) -> str:
    """The result object of `wrap`, and what waits under `draft`."""
    waiting: dict[str, object] = {"questions": draft.questions if draft.awaits_answers else ()}
    if read:
        waiting |= {
            "file": str(drafts.contract_file),
            "writesTo": drafts.target(draft),
            "contract": msgspec.structs.replace(read[0], source=None),
            "commands": [
                {"for": where, "command": command} for where, command in commands_of(*read)
            ],
        }
    return safe.inert_json(encode({**msgspec.to_builtins(result), "draft": waiting}).decode())


def _stop_condition(contract: Contract, settings: Settings) -> str:
    budget = f"after {count(settings.max_turns, 'turn')} or {format_duration(settings.max_time)}"
    if not contract.measures:
        return f"when all of this is proved, when it stalls, or {budget}"
    return (
        f"at the target of {safe.line(contract.target)}, or {budget}"
        if contract.target
        else f"at the latest {budget}"
    )
