"""The reports of a bug hunt: whether each is complete, and the checklist of confirmed bugs."""

import re
from collections.abc import Mapping

from msgspec import Struct

from untildone.contract.readers.markdown.blocks import Block, parse
from untildone.contract.readers.raw import clean_pasted

END = "END OF REPORT"
NO_BUGS = "NO BUGS FOUND"
CHECKLIST = ".bug_checklist.md"
LONGEST_REPORT = 200_000


class Role(Struct, frozen=True):
    """One of the three agents of a hunt, and what its report must hold."""

    name: str
    title: str
    file: str
    fields: tuple[str, ...]  # required for each bug
    verdicts: tuple[str, ...] = ()  # the first one says that the bug is real


FINDER = Role("finder", "Find bugs", ".bug_report.md", ("location", "evidence"))
ADVERSARY = Role(
    "adversary",
    "Try to disprove each finding",
    ".adversarial_bug_report.md",
    ("verdict", "evidence"),
    ("stands", "disproved"),
)
REFEREE = Role(
    "referee",
    "Rule on each finding",
    ".verdict.md",
    ("verdict", "evidence"),
    ("confirmed", "rejected"),
)
ROLES = {role.name: role for role in (FINDER, ADVERSARY, REFEREE)}

_BUG_TITLE = re.compile(r"[*_]{0,2}BUG[- ]?0*(\d{1,6})\b[*_:.\s–—-]*(.*)", re.IGNORECASE)
_FIELD = re.compile(
    r"[\s*_-]{0,9}(location|severity|evidence|verdict|fix)[*_]{0,2}:[*_]{0,2}(.*)", re.IGNORECASE
)

BugFields = dict[str, str]  # the text of each field of a bug, and its "title"


def flaws(role: Role, report: str, findings: str) -> list[str]:
    """Return the reasons why a report is incomplete. `findings` is the finder's report."""
    if len(report) > LONGEST_REPORT:
        return [f"it is over {LONGEST_REPORT:,} characters"]
    bugs = _read_bugs(report)
    ids = [bug for bug, _ in bugs]
    wanted = ids if role is FINDER else list(bugs_in(findings))
    lines = _bare_lines(report)
    found = []
    if lines[-1:] != [END]:
        found.append(f"its last line is not {END}")
    if role is FINDER and not ids and NO_BUGS not in lines:
        found.append(f"it has neither a section such as `## BUG-1: title` nor the line {NO_BUGS}")
    found += [f"{bug} has no section" for bug in wanted if bug not in ids]
    found += [f"{bug} has several sections" for bug in dict.fromkeys(ids) if ids.count(bug) > 1]
    for bug, fields in bugs:
        missing = [name for name in role.fields if not fields.get(name)]
        if bug not in wanted:
            found.append(f"{bug} is not in the finder's report")
        elif missing:
            found.append(f"{bug} has no {missing[0].title()}")
        elif role.verdicts and _verdict(fields, role) is None:
            found.append(f"the verdict on {bug} must be {' or '.join(role.verdicts)}")
    return found


def bugs_in(report: str) -> dict[str, BugFields]:
    """Return the bugs of a report by id."""
    return dict(_read_bugs(report))


def upheld(role: Role, report: str) -> dict[str, BugFields]:
    """Return the bugs that a complete report says are real."""
    bugs = bugs_in(report)
    if role is FINDER:
        return bugs
    real = role.verdicts[0]
    return {bug: fields for bug, fields in bugs.items() if _verdict(fields, role) == real}


def checklist(reports: Mapping[str, str]) -> str:
    """Return a checklist of the bugs that the referee confirmed. `reports` are by role name."""
    findings = bugs_in(reports[FINDER.name])
    lines = []
    for bug, verdict in upheld(REFEREE, reports.get(REFEREE.name, "")).items():
        corrections = {name: text for name, text in verdict.items() if text and name != "title"}
        fields = findings[bug] | corrections
        lines.append(f"- [ ] Fix {bug}: {_escaped(fields['title'] or fields['location'])}")
        for name in ("location", "severity", "evidence", "fix"):
            if fields.get(name):
                lines.append(f"  - {name.title()}: {_escaped(fields[name])}")
    return "\n".join(["# Confirmed bugs", "", *(lines or ["None."])]) + "\n"


def _escaped(text: str) -> str:
    """Return a model's text as one line that cannot become a check, a box or a comment."""
    line = " ".join(text.split())[:2000]
    line = re.sub(r"(?i)(check|exists)([*_]{0,2}) ?:", r"\1\2,", line)
    return re.sub(r"\[(.)\]", r"(\1)", line).replace("<!--", "<! --")


def _read_bugs(report: str) -> list[tuple[str, BugFields]]:
    """Return the id and the fields of each bug, in order and with any repeats."""
    bugs: list[tuple[str, BugFields]] = []
    fields: BugFields = {}
    open_field = ""
    # Evidence may quote code with `<!--` in it, so comments are text here.
    document = parse(clean_pasted(report, "markdown", "md", ""), hide_comments=False)
    for block in document.blocks:
        if block.kind == "fence":
            text = block.text
        elif title := _bug_title(block):
            fields = {"title": title[2].strip("*_# ")}
            bugs.append((f"BUG-{title[1]}", fields))
            open_field = ""
            continue
        elif _ends_field(block):
            open_field = ""
            continue
        elif label := _FIELD.match(block.text):
            open_field = label[1].lower()
            fields[open_field] = ""
            text = label[2]
        else:
            text = "" if block.kind == "rule" else block.written
        if open_field:
            fields[open_field] = f"{fields[open_field]}\n{text}".strip()
    return bugs


def _bug_title(block: Block) -> re.Match[str] | None:
    """Match a heading or a bold line that starts a bug's section."""
    is_quoted = ">" in block.margin
    is_code_comment = block.level == 1 and block.indent > 0
    is_title = block.kind == "heading" or block.written.startswith("**")
    if is_title and not is_quoted and not is_code_comment:
        return _BUG_TITLE.match(block.text)
    return None


def _ends_field(block: Block) -> bool:
    is_heading = block.kind == "heading" and not block.underlined and not block.margin
    return is_heading or _bare_lines(block.written) == [END]


def _verdict(fields: BugFields, role: Role) -> str | None:
    """Return the verdict, if its line starts with one of the role's and names no other."""
    first_line = fields.get("verdict", "").partition("\n")[0]
    words = re.findall(r"[a-z]+", first_line.lower())
    named = set(words).intersection(role.verdicts)
    return words[0] if len(named) == 1 and words[0] in named else None


def _bare_lines(text: str) -> list[str]:
    """Return the lines that are not blank, without Markdown decoration."""
    lines = (line.strip("*_`#. \t\r") for line in text.split("\n"))
    return [line for line in lines if line and line != "CONTRACT_MET"]
