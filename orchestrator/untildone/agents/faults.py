"""Telling a logged-out agent from a limited one, and both from a passing error."""

import re
import time

from untildone.agents.resets import reset_time
from untildone.core.results import Fault, FaultKind
from untildone.system.text import one_line

_PHRASES: dict[FaultKind, str] = {
    "limit": r"""you(?:['’]ve|\ have)\ (?:hit|reached|exhausted)\ your\ [\w -]{0,40}?(?:limit|capacity|quota)
        | (?:claude\ (?:ai\ )?|the\ )?(?:usage|5-hour|daily|weekly|session|opus\ weekly)
          [ _]limit[ _](?:has\ been\ )?reached
        | you['’]re\ out\ of\ extra\ usage | your\ quota\ will\ reset""",
    "credit": r"""(?:your\ )?credit\ balance\ is\ too\ low | insufficient[ _](?:quota|credits?|balance|funds)
        | you\ exceeded\ your\ current\ quota | quota\ exceeded\.\ check\ your\ plan | billing[ _]error""",
    "login": r"""not\ logged\ in | please\ run\ /login | (?:invalid|incorrect|missing|no)\ (?:x-)?api[ -]key
        | api\ key\ not\ valid | authentication[ _]?(?:error|failed) | oauth\ token\ (?:has\ )?expired
        | failed\ to\ authenticate | missing\ environment\ variable""",
    "context": r"""prompt\ is\ too\ long | (?:codex\ )?ran\ out\ of\ room | context[ _]length[ _]exceeded
        | maximum\ context\ length | exceeds\ the\ context\ window""",
    "transient": r"""rate[ _]?limit[ _]?(?:error|exceeded|reached) | too\ many\ requests | overloaded
        | internal\ ?server\ ?error | service\ ?unavailable | (?:we['’]re\ currently\ experiencing\ )?high\ demand
        | stream\ (?:disconnected|ended|closed) | connection\ ?(?:error|refused|reset|closed) | econn(?:reset|refused)
        | request\ timed\ out | fetch\ failed | socket\ hang\ up | unable\ to\ connect""",
}
_FLAGS = re.IGNORECASE | re.VERBOSE
_ANYWHERE = {kind: re.compile(phrase, _FLAGS) for kind, phrase in _PHRASES.items()}
_STATUS = re.compile(r"(?:^|status:? |error:? |HTTP |code\W{1,3}|\()(40[12]|429|5\d\d)\b", re.IGNORECASE)
_LABEL = r"(?:(?:api\ |stream\ |fatal\ )?error|litellm\.\w+|http|unexpected\ status)"
# A line that is itself an error message, and not one that only mentions one.
_ERROR_LINE = re.compile(
    rf"""[^\w#>"'`/*+-]{{0,6}}(?:\[[\d:.TZ -]+\]\ )?(?:
          (?:{_LABEL}\W{{1,4}}){{0,3}}(?:{"|".join(_PHRASES.values())})
        | (?:{_LABEL}\W{{1,4}}){{1,3}}(?:request\ rejected\ \()?(?:40[12]|429|5\d\d)\b
        | (?:40[12]|429|5\d\d)\W{{1,2}}(?:\{{|unauthorized|too\ many|internal|overloaded|service|bad\ gateway))""",
    _FLAGS,
)
_REMEDIES: dict[FaultKind, str] = {
    "credit": "Add credit to the account, then run the same command again.",
    "context": "Shorten the contract, or choose a model with a larger context.",
}


def classify(message: str, status: int | None = None, kind: FaultKind | None = None) -> Fault:
    """The fault behind a message that is known to be an error. `kind` is the CLI's own word, where it gives one."""
    text = one_line(message, 2000)
    if status is None and (quoted := _STATUS.search(text)):
        status = int(quoted[1])
    kind = kind or next((name for name, phrase in _ANYWHERE.items() if phrase.search(text)), None) or _by_status(status)
    resets_at = reset_time(text, time.time()) if kind in ("limit", "transient") else None
    if kind == "limit" and "retrying after" in text.lower():
        kind, resets_at = "transient", None
    return Fault(kind, one_line(text, 300) or "no message", _REMEDIES.get(kind, ""), resets_at)


def suspect(stdout: str, stderr: str, exit_code: int, prompt: str) -> Fault | None:
    """For a CLI with no events: an error message in the last lines, unless it only echoes the prompt."""
    echoed = {line.strip() for line in prompt.splitlines()}
    for output in (stderr, stdout):
        lines = [line.strip() for line in output.splitlines() if line.strip() and not line.strip().startswith("/")]
        last = lines[-4 if exit_code else -1 :]
        for index, line in enumerate(last):
            if line not in echoed and _ERROR_LINE.match(line[:500]):
                fault = classify(" ".join(last[index:]))
                if exit_code or "retrying" not in line.lower():
                    return fault
    return None


def _by_status(status: int | None) -> FaultKind:
    if status in (401, 402):
        return "login" if status == 401 else "credit"
    return "transient" if status and (status in (408, 429) or status >= 500) else "other"
