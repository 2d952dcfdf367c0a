"""Classifying an agent's error: a usage limit, no credit, logged out, context full or transient."""

import json
import re
import time

from untildone.agents.fault_phrases import HINTS, PHRASES
from untildone.agents.resets import reset_time
from untildone.core.replies import Fault, FaultKind
from untildone.system.text import one_line

_FLAGS = re.IGNORECASE | re.VERBOSE
_ANY_PHRASE = "|".join(PHRASES.values())
_CODE = r"(?:40[12]|429|5\d\d)\b"
_STATUS = re.compile(rf"(?:^|status:? |error:? |HTTP |code\W{{1,3}}|\()({_CODE})", re.IGNORECASE)
_SDK = r"(?:litellm|openai|anthropic)\."
_LABEL = rf"""(?:
      (?:[\w-]{{1,30}}:\ )?(?:api\ |stream\ |fatal\ )?error(?:\ code)?
    | {_SDK}\w+
    | http
    | unexpected\ status
    | request\ failed\ with\ status(?:\ code)?
    )\W{{1,4}}"""
# A line that is itself an error message: a phrase alone, labels and then a phrase or a status, or a
# status first. "Not logged in users see a banner" only starts like one. The pattern is not compiled
# here, because that would slow every start.
_ERROR_LINE = rf"""[^\w#>"'`/*+-]{{0,6}}(?:\[[\d:.TZ -]+\]\ )?(?:
      (?:{_SDK})?(?:{_ANY_PHRASE})(?!\w|[ -][a-z])
    | (?:{_LABEL}){{1,3}}
        (?:(?:{_SDK})?(?:{_ANY_PHRASE})
          |(?:request\ rejected\ \()?{_CODE}(?!\ (?:tests?|lines?|files?)))
    | {_CODE}\W{{1,2}}
        (?:\{{|(?:unauthorized|payment\ required|bad\ gateway|{_ANY_PHRASE})(?!\w|\ [a-z]))
    )"""
_REMEDIES: dict[FaultKind, str] = {
    "credit": "Add credit to the account or raise its cap, then run the same command again.",
    "context": "Shorten the contract, or choose a model with a larger context.",
}
_LINES_READ_AFTER_FAILURE = 4
# A CLI that is refused once refreshes its login and goes on. The third try comes within seconds.
TRIES_TO_LOG_IN = 3


def classify(message: str, status: int | None = None, kind: FaultKind | None = None) -> Fault:
    """Return the fault for a message that is known to be an error.

    Pass the HTTP `status` or the `kind` if the CLI states it.
    """
    text = one_line(message, 2000)
    kind = kind or _first_kind(PHRASES, text) or _kind_by_status(status, text)
    kind = kind or _first_kind(HINTS, text) or "other"
    resets_at = reset_time(text, time.time()) if kind in ("limit", "transient", "credit") else None
    # Google words a quota that refills as OpenAI words an empty account.
    if kind == "credit" and resets_at:
        kind = "limit"
    if kind == "limit" and "retrying after" in text.lower():
        kind = "transient"
        resets_at = None
    return Fault(kind, one_line(text, 300) or "no message", _REMEDIES.get(kind, ""), resets_at)


def fault_in_output(stdout: str, stderr: str, exit_code: int, prompt: str) -> Fault | None:
    """Return the fault that the last lines of output report, for a CLI that has no events."""
    for output in (stderr, stdout):
        stripped = map(str.strip, output.split("\n"))
        # Claude Code follows a limit with a hint such as "/upgrade to increase your usage limit."
        lines = [line for line in stripped if line and not line.startswith("/")]
        last = lines[-_LINES_READ_AFTER_FAILURE:] if exit_code else lines[-1:]
        for index, line in enumerate(last):
            if re.match(_ERROR_LINE, line[:500], _FLAGS):
                fault: Fault | None = classify(" ".join(last[index:]))
            else:
                fault = _fault_in_event(line)
            has_recovered = not exit_code and "retrying" in line.lower()
            if fault and not has_recovered and not _is_echo(line, lines, prompt):
                return fault
    return None


def _is_echo(line: str, lines: list[str], prompt: str) -> bool:
    """Whether the line is part of an echo of the prompt.

    One shared line is not enough: the prompt may quote an earlier error that has happened again.
    """
    prompt_lines = set(map(str.strip, prompt.split("\n")))
    echoed = prompt_lines.intersection(lines)
    return line in prompt_lines and len(echoed) > _LINES_READ_AFTER_FAILURE


def _fault_in_event(line: str) -> Fault | None:
    """Return the fault in a known CLI's last event, which a script around that CLI passes on."""
    try:
        event = json.loads(line) if line.startswith("{") else None
    except (ValueError, RecursionError):
        return None
    match event:
        case {"type": "result", "is_error": True, "result": str(message)}:
            fault = classify(message)
        case {"type": "turn.failed" | "error" | "result", "error": {"message": str(message)}}:
            fault = classify(message)
        case _:
            return None
    return None if fault.kind == "other" else fault


def _first_kind(phrases: dict[FaultKind, str], text: str) -> FaultKind | None:
    for kind, phrase in phrases.items():
        if re.search(phrase, text, _FLAGS):
            return kind
    return None


def _kind_by_status(status: int | None, text: str) -> FaultKind | None:
    """Classify by the HTTP status, or by one that the text quotes."""
    if status is None:
        quoted = _STATUS.search(text)
        status = int(quoted[1]) if quoted else None
    if status == 401:
        return "login"
    if status == 402:
        return "credit"
    if status and (status in (408, 429) or status >= 500):
        return "transient"
    return None
