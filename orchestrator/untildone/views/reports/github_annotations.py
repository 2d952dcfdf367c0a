"""A gate's result as annotations of GitHub Actions: one workflow command on each line."""

import re
from collections.abc import Iterator

from untildone.core.criteria import evidence_of
from untildone.core.gate_report import Finding
from untildone.views import sanitize
from untildone.views.result import Result

_LONGEST_MESSAGE = 3000
_LINES_OF_OUTPUT = 20
_HUNK = re.compile(r"@@ -\d+(?:,\d+)? \+(\d+)")


def annotations(result: Result) -> str:
    """Return the commands. GitHub shows ten of a level, so a finding's further files come last."""
    commands = list(_on_checks(result))
    further: list[str] = []
    for finding in result.findings:
        first, *others = _on_finding(finding, result)
        commands.append(first)
        further += others
    if result.exit_code and not any(each.startswith("::error ") for each in commands):
        commands.append(_command("error", result.outcome, f"{result.reason}\n{result.need}"))
    return "".join(f"{each}\n" for each in [*commands, *further])


def _on_checks(result: Result) -> Iterator[str]:
    for check in result.checks:
        if check.status != "pass":
            lines = sanitize.clean(check.output).splitlines()[-_LINES_OF_OUTPUT:]
            output = "\n".join(lines)[-_LONGEST_MESSAGE // 2 :]
            yield _command("error", check.id, f"{evidence_of(check)}\n{output}")
    checked = {check.id for check in result.checks}
    for each in result.criteria:
        if each.status == "fail" and each.id not in checked:
            yield _command("error", each.id, f"{each.text}\n{each.evidence}")


def _on_finding(finding: Finding, result: Result) -> Iterator[str]:
    """Yield a command for each of its files, or one with no file."""
    level = "error"
    if finding.weight == "note":
        level = "notice"
    elif not result.exit_code or finding.message in (it.message for it in result.accepted_edits):
        level = "warning"
    for path in finding.paths or ("",):
        yield _command(level, finding.kind, finding.message, path, _line_of(path, finding))


def _line_of(path: str, finding: Finding) -> int:
    """Return the line of a file that the finding names, or else the first that it changes."""
    if named := re.search(rf"(?<![\w/.-]){re.escape(path)}:(\d{{1,9}})", finding.message):
        return int(named[1])
    section = re.split(rf"(?m)^\+\+\+ b/{re.escape(path)}\t?\n", finding.diff, maxsplit=1)[1:]
    lines = "".join(section).split("\n")
    if not (hunk := _HUNK.match(lines[0])):
        return 1
    unchanged = next((index for index, line in enumerate(lines[1:]) if line[:1] != " "), 0)
    return max(int(hunk[1]) + unchanged, 1)


def _command(level: str, title: str, message: str, path: str = "", line: int = 1) -> str:
    properties = {"file": _clean(path), "line": str(line)} if path else {}
    properties["title"] = sanitize.line(f"untildone: {title}")
    listed = ",".join(f"{name}={_escaped(value, ':,')}" for name, value in properties.items())
    # The runner prints the message in the log, where a line of it must not look like a command.
    text = sanitize.escape_ci(_clean(message).strip()[:_LONGEST_MESSAGE])
    return f"::{level} {listed}::{_escaped(text)}"


def _clean(text: str) -> str:
    """Return safe text with one kind of line break."""
    return "\n".join(sanitize.clean(text).splitlines())


def _escaped(text: str, more: str = "") -> str:
    return re.sub(f"[%\r\n{more}]", lambda found: f"%{ord(found[0]):02X}", text)
