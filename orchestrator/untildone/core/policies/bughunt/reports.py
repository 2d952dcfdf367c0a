"""The reports of a bug hunt: what makes each complete, and the checklist that they come to."""

import re
from collections.abc import Mapping

from msgspec import Struct

END = "END OF REPORT"
NO_BUGS = "NO BUGS FOUND"
CHECKLIST = ".bug_checklist.md"
LONGEST_REPORT = 200_000


class Role(Struct, frozen=True):
    name: str
    title: str
    file: str
    fields: tuple[str, ...]  # that each bug's section must have
    verdicts: tuple[str, ...] = ()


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

_HEADING = re.compile(
    r"(?:# +| *#{2,6} +| *(?=\*\*))[*_]{0,2}BUG[- ]?0*(\d{1,6})\b[*_:.\s–—-]*(.*)", re.IGNORECASE
)
_FIELD = re.compile(
    r"[\s>*_-]{0,9}(location|severity|evidence|verdict|fix)[*_]{0,2}:[*_]{0,2}(.*)", re.IGNORECASE
)
_FENCE = re.compile(r"\s*(`{3,}|~{3,})([^`]*)")
_WRAPPED = re.compile(r"(`{3,})(?:markdown|md)?\n(.*)\n\1", re.DOTALL)

Section = dict[str, str]  # by field, and "title"


def flaws(role: Role, report: str, findings: str) -> list[str]:
    """What keeps `report` from being complete. `findings` is the finder's report."""
    if len(report) > LONGEST_REPORT:
        return [f"it is over {LONGEST_REPORT:,} characters"]
    sections, found = _sections(report), []
    ids = [bug for bug, _ in sections]
    wanted = ids if role is FINDER else list(bugs_in(findings))
    if _bare_lines(report)[-1:] != [END]:
        found.append(f"its last line is not {END}")
    if role is FINDER and not ids and NO_BUGS not in _bare_lines(report):
        found.append(f"it has neither a section such as `## BUG-1: title` nor the line {NO_BUGS}")
    found += [f"{bug} has no section" for bug in wanted if bug not in ids]
    found += [f"{bug} has several sections" for bug in dict.fromkeys(ids) if ids.count(bug) > 1]
    for bug, section in sections:
        if bug not in wanted:
            found.append(f"{bug} is not in the finder's report")
        elif missing := [field for field in role.fields if not section.get(field)]:
            found.append(f"{bug} has no {missing[0].title()}")
        elif role.verdicts and _verdict(section, role) is None:
            found.append(f"the verdict on {bug} must be {' or '.join(role.verdicts)}")
    return found


def bugs_in(report: str) -> dict[str, Section]:
    return dict(_sections(report))


def upheld(role: Role, report: str) -> dict[str, Section]:
    """The bugs that a complete report says are real."""
    bugs = bugs_in(report).items()
    return {
        bug: each
        for bug, each in bugs
        if role is FINDER or _verdict(each, role) == role.verdicts[0]
    }


def checklist(reports: Mapping[str, str]) -> str:
    findings, lines = bugs_in(reports[FINDER.name]), []
    for bug, ruling in upheld(REFEREE, reports.get(REFEREE.name, "")).items():
        known = findings[bug] | {
            field: text for field, text in ruling.items() if text and field != "title"
        }
        lines.append(f"- [ ] Fix {bug}: {_inert(known['title'] or known['location'])}")
        shown = (field for field in ("location", "severity", "evidence", "fix") if known.get(field))
        lines += [f"  - {field.title()}: {_inert(known[field])}" for field in shown]
    return "\n".join(["# Confirmed bugs", "", *(lines or ["None."])]) + "\n"


def _inert(text: str) -> str:
    """A model wrote this, so it must not become a command to run, a box or a comment in the checklist."""
    text = re.sub(r"(?i)(check|exists)([*_]{0,2}) ?:", r"\1\2,", " ".join(text.split())[:2000])
    return re.sub(r"\[(.)\]", r"(\1)", text).replace("<!--", "<! --")


def _sections(report: str) -> list[tuple[str, Section]]:
    sections: list[tuple[str, Section]] = []
    field = fence = ""
    wrapped = _WRAPPED.fullmatch(report.strip())
    for line in (wrapped[2] if wrapped else report).split("\n"):
        marker = _FENCE.fullmatch(line)
        if marker and (not fence or (marker[1].startswith(fence) and not marker[2].strip())):
            fence = "" if fence else marker[1]
        elif not fence and (heading := _HEADING.match(line)):
            sections.append((f"BUG-{heading[1]}", {"title": heading[2].strip("*_# ")}))
            field = ""
        elif sections and not fence and (labelled := _FIELD.match(line)):
            field = labelled[1].lower()
            sections[-1][1][field] = labelled[2].strip()
        elif not fence and (line.startswith("#") or _bare_lines(line) == [END]):
            field = ""
        elif field:
            sections[-1][1][field] = f"{sections[-1][1][field]}\n{line}".strip()
    return sections


def _verdict(section: Section, role: Role) -> str | None:
    words = re.findall(r"[a-z]+", section.get("verdict", "").partition("\n")[0].lower())
    named = set(words).intersection(role.verdicts)
    return words[0] if len(named) == 1 and words[0] in named else None


def _bare_lines(text: str) -> list[str]:
    lines = (line.strip("*_`#. \t\r") for line in text.split("\n"))
    return [line for line in lines if line and line != "CONTRACT_MET"]
