"""Telling a logged-out agent from a limited one, and both from a passing error."""

import json
import re
import time

from untildone.agents.resets import reset_time
from untildone.core.replies import Fault, FaultKind
from untildone.system.text import one_line

_PHRASES: dict[FaultKind, str] = {
    "limit": r"""you(?:['’]ve|\ have)\ (?:hit|reached|exhausted)\ your\ [\w -]{0,40}?(?:limit|capacity|quota)
          (?:\ on\ this\ model)?
        | (?:claude\ (?:ai\ )?|the\ )?(?:usage|5-hour|daily|weekly|session|(?:opus|sonnet)\ weekly)
          [ _]limit[ _](?:has\ been\ )?(?:reached|exceeded)
        | you['’]re\ out\ of\ extra\ usage | your\ quota\ will\ reset(?:\ after|\ at|\ in)?""",
    "credit": r"""(?:your\ )?credit\ balance\ is\ too\ low(?:\ to\ access\ [\w ]{1,30})?
        | insufficient[ _](?:quota|credits?|balance|funds)
        | you\ exceeded\ your\ current\ quota | quota\ exceeded\.\ check\ your\ plan(?:\ and\ billing\ details)?
        | billing[ _]error""",
    "login": r"""(?:you\ are\ )?not\ logged\ in | please\ run\ /login
        | (?:invalid|incorrect|missing|no)\ (?:x-)?api[ -]key
          (?:\ provided|\ found(?:\ for\ (?:the\ selected\ model|\S+))?)?
        | api\ key\ not\ valid | authentication[ _]?(?:error|failed) | oauth\ token\ (?:has\ )?expired
        | failed\ to\ authenticate | missing\ environment\ variable""",
    "context": r"""prompt\ is\ too\ long | (?:codex\ )?ran\ out\ of\ room(?:\ in\ the\ model['’]s\ context\ window)?
        | context[ _]?(?:length|window)[ _]?exceeded | maximum\ context\ length | exceeds\ the\ context\ window
        | exceeds\ the\ maximum\ number\ of\ tokens""",
    "transient": r"""rate[ _]?limit[ _]?(?:error|exceeded|reached) | too\ many\ requests | overloaded
        | internal\ ?server\ ?error | service\ ?unavailable | (?:we['’]re\ currently\ experiencing\ )?high\ demand
        | stream\ (?:disconnected|ended|closed)(?:\ before\ completion|\ unexpectedly)?
        | connection\ ?(?:error|refused|reset|closed) | econn(?:reset|refused)
        | request\ timed\ out | fetch\ failed | socket\ hang\ up | (?:unable\ to|cannot)\ connect(?:\ to\ api)?""",
}
_FLAGS = re.IGNORECASE | re.VERBOSE
_ANY_PHRASE = "|".join(_PHRASES.values())
_CODE = r"(?:40[12]|429|5\d\d)\b"
_STATUS = re.compile(rf"(?:^|status:? |error:? |HTTP |code\W{{1,3}}|\()({_CODE})", re.IGNORECASE)
_LABEL = r"""(?:(?:[\w-]{1,30}:\ )?(?:api\ |stream\ |fatal\ )?error(?:\ code)?|(?:litellm|openai|anthropic)\.\w+|http
    |unexpected\ status|request\ failed\ with\ status(?:\ code)?)\W{1,4}"""
# A line that is itself an error message. "Not logged in users see a banner" only starts like one.
# It stays text until needed, because compiling it would slow every start.
_ERROR_LINE = rf"""[^\w#>"'`/*+-]{{0,6}}(?:\[[\d:.TZ -]+\]\ )?(?:
          (?:{_ANY_PHRASE})(?!\w|[ -][a-z])
        | (?:{_LABEL}){{1,3}}(?:{_ANY_PHRASE}|(?:request\ rejected\ \()?{_CODE}(?!\ (?:tests?|lines?|files?)))
        | {_CODE}\W{{1,2}}(?:\{{|(?:unauthorized|payment\ required|bad\ gateway|{_ANY_PHRASE})(?!\w|\ [a-z])))"""
_REMEDIES: dict[FaultKind, str] = {
    "credit": "Add credit to the account, then run the same command again.",
    "context": "Shorten the contract, or choose a model with a larger context.",
}
_LINES_READ_AFTER_FAILURE = 4


def classify(message: str, status: int | None = None, kind: FaultKind | None = None) -> Fault:
    """The fault behind a message that is known to be an error. `kind` is the CLI's own word, where it gives one."""
    text = one_line(message, 2000)
    if status is None and (quoted := _STATUS.search(text)):
        status = int(quoted[1])
    phrased = (name for name, phrase in _PHRASES.items() if re.search(phrase, text, _FLAGS))
    kind = kind or next(phrased, None) or _by_status(status)
    resets_at = reset_time(text, time.time()) if kind in ("limit", "transient", "credit") else None
    if (
        kind == "credit" and resets_at
    ):  # Google words a quota that refills as OpenAI words an empty account
        kind = "limit"
    if kind == "limit" and "retrying after" in text.lower():
        kind, resets_at = "transient", None
    return Fault(kind, one_line(text, 300) or "no message", _REMEDIES.get(kind, ""), resets_at)


def suspect(stdout: str, stderr: str, exit_code: int, prompt: str) -> Fault | None:
    """For a CLI with no events: an error message in the last lines, unless it only echoes the prompt."""
    for output in (stderr, stdout):
        # Claude Code follows a limit with a hint such as "/upgrade to increase your usage limit."
        lines = [
            line for line in map(str.strip, output.split("\n")) if line and not line.startswith("/")
        ]
        last = lines[-_LINES_READ_AFTER_FAILURE if exit_code else -1 :]
        for index, line in enumerate(last):
            is_error = re.match(_ERROR_LINE, line[:500], _FLAGS)
            fault = classify(" ".join(last[index:])) if is_error else _error_event(line)
            if (
                fault
                and not _is_echo(line, lines, prompt)
                and (exit_code or "retrying" not in line.lower())
            ):
                return fault
    return None


def _is_echo(line: str, lines: list[str], prompt: str) -> bool:
    """A line of the prompt, among others of it. Alone, it may be an earlier turn's error that has come again."""
    given = set(map(str.strip, prompt.split("\n")))
    return line in given and len(given.intersection(lines)) > _LINES_READ_AFTER_FAILURE


def _error_event(line: str) -> Fault | None:
    """A script around a known CLI passes its closing event on as it is."""
    try:
        event = json.loads(line) if line.startswith("{") else None
    except (ValueError, RecursionError):
        return None
    match event:
        case {"type": "result", "is_error": True, "result": str(message)} | {
            "type": "turn.failed" | "error" | "result",
            "error": {"message": str(message)},
        }:
            fault = classify(message)
            return None if fault.kind == "other" else fault
    return None


def _by_status(status: int | None) -> FaultKind:
    if status in (401, 402):
        return "login" if status == 401 else "credit"
    return "transient" if status and (status in (408, 429) or status >= 500) else "other"
