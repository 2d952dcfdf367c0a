"""What a run says on its issue: its one question, or why it has pushed nothing."""

from collections.abc import Iterator
from typing import NamedTuple

from untildone.core.denials import commands_among
from untildone.core.gate_report import STRICT_KINDS
from untildone.core.outcome import Outcome
from untildone.core.phrases import ANSWER
from untildone.core.state import State
from untildone.views import evidence
from untildone.views.reports.forge_text import block, inert
from untildone.views.result import Result

_MOST_FINDINGS = 5
_REPLY = "A reply here from someone with write access continues the work."


class Question(NamedTuple):
    text: str
    findings: tuple[str, ...] = ()  # the keys that `approve` or `deny` would answer


def question(result: Result, state: State, pull: int | None) -> Question | None:
    """Return what the run needs to be told, or None if its ending asks nothing."""
    ending = state.lifecycle.ending
    assert ending
    commands = commands_among(ending.awaits)
    # Only what is shown here can be approved from here.
    findings = [each for each in result.findings if each.key in ending.awaits][:_MOST_FINDINGS]
    if findings:
        if all(each.kind in STRICT_KINDS for each in findings):
            parts = ["**Is the work right in spite of this?** Strict proof has refused it."]
        else:
            parts = ["**Does the goal need this change?** The guard has refused it."]
        for finding in findings:
            parts += [
                inert(finding.message, 1000),
                finding.diff and block(finding.diff, "diff", 6000),
            ]
        parts.append(f"Start your reply with a line that says `approve` or `deny`. {_REPLY}")
    elif commands:
        parts = [
            "**The agent needs a permission, which no comment can give.** It wants to run:",
            block("\n".join(commands), "sh"),
            f"Allow that in the command that starts untildone, or with `untildone approve "
            f"{result.lane}` where it ran. Or name another way. {_REPLY}",
        ]
    elif state.progress.gave_up and result.outcome == Outcome.BLOCKED:
        parts = ["**The agent asks:**", _quote(state.progress.gave_up), _REPLY]
    elif result.outcome.needs_an_answer:
        opening = f"**The work cannot go on:** {inert(result.reason)}"
        parts = [opening, *_need(state), *_last_message(result), _REPLY]
    else:
        return None
    parts.append(f"The pull request is #{pull}." if pull else "")
    return Question("\n\n".join(filter(None, parts)), tuple(each.key for each in findings))


def nothing_pushed(result: Result, state: State, pull: int | None) -> str:
    """Return the comment for an ending that asks nothing, and that no new commit shows."""
    if result.outcome != Outcome.DONE:
        kept = f"#{pull} is unchanged" if pull else "there is no pull request"
        opening = f"**The run stopped short, and {kept}** ({evidence.title(result).lower()}):"
        return "\n\n".join([f"{opening} {inert(result.reason)}", *_need(state)])
    kept = (
        f"#{pull} needed no change" if pull else "Nothing had to change, so no pull request is made"
    )
    return "\n\n".join([f"**{kept}:** {inert(result.reason)}.", *_last_message(result)])


def not_published(cause: str, remedy: str) -> str:
    """Return the comment for work that was refused on its way to the pull request."""
    way_on = "A queue tries again once someone with write access has replied here."
    return "\n\n".join([f"**The work is not published.** {inert(cause)}", _quote(remedy), way_on])


def _last_message(result: Result) -> tuple[str, ...]:
    return ("The agent said:", _quote(result.last_message)) if result.last_message.strip() else ()


def _need(state: State) -> Iterator[str]:
    """Yield the ending's next step, without the way to answer in a terminal."""
    ending = state.lifecycle.ending
    if ending and (need := ending.need.replace(ANSWER, "").strip()):
        yield _quote(need)


def _quote(text: str) -> str:
    lines = [inert(line, 1000) for line in text.splitlines() if line.strip()]
    return "\n>\n".join(f"> {line}" for line in lines[:20])
