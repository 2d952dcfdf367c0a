"""The report as JUnit XML: a test case for the ending, and one for each thing that must hold."""

import re
from xml.etree import ElementTree

from untildone.core.outcome import Outcome
from untildone.views import sanitize
from untildone.views.evidence import EvidenceRow, open_findings, proof_rows, task_rows
from untildone.views.result import RunSummary
from untildone.views.trials import transcript

_TAGS = {"fail": "failure", "error": "error", "pending": "skipped", "skipped": "skipped"}
_FAILURES = (Outcome.NOT_DONE, Outcome.BUDGET, Outcome.STALLED, Outcome.BLOCKED)
_NOT_XML = re.compile("[\ufffe\uffff]")


def junit_report(result: RunSummary) -> str:
    """Return the XML document."""
    rows = _rows(result)
    tags = [_TAGS.get(row.status) for row in rows]
    totals = {
        "tests": str(len(rows)),
        "failures": str(tags.count("failure")),
        "errors": str(tags.count("error")),
        "time": f"{result.seconds:.3f}",
    }
    suites = ElementTree.Element("testsuites", totals, name="untildone")
    suite = ElementTree.SubElement(suites, "testsuite", totals, name=f"{result.lane}/{result.run}")
    suite.set("skipped", str(tags.count("skipped")))
    for row, tag in zip(rows, tags, strict=True):
        case = ElementTree.SubElement(suite, "testcase", classname=f"untildone.{result.lane}")
        case.set("name", sanitize.line(f"{row.id}: {row.text}"))
        case.set("time", f"{row.seconds:.3f}")
        detail = ElementTree.SubElement(case, tag or "system-out")
        texts = (row.evidence, row.output, transcript(row.tried))
        detail.text = sanitize.clean("\n".join(filter(None, texts)).strip())
        if tag:
            detail.set("message", sanitize.line(row.evidence, 600))
    ElementTree.indent(suites)
    document = _NOT_XML.sub("\ufffd", ElementTree.tostring(suites, encoding="unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{sanitize.escape_ci_in_markup(document)}\n'


def _rows(result: RunSummary) -> list[EvidenceRow]:
    rows = []
    for edit in result.accepted_edits:
        name = f"proof edit accepted by the {edit.by}"
        rows.append(EvidenceRow("pass", name, edit.message, edit.reason, edit.diff))
    rows.append(_outcome_row(result))
    for finding in open_findings(result):
        status = "pass" if finding.weight in ("note", "undone") else "fail"
        rows.append(EvidenceRow(status, "guard", finding.message, finding.message, finding.diff))
    return [*rows, *proof_rows(result), *task_rows(result)]


def _outcome_row(result: RunSummary) -> EvidenceRow:
    """Return the ending as a case of its own, so that only a done run is all green."""
    if result.outcome == Outcome.DONE:
        status = "pass"
    else:
        status = "fail" if result.outcome in _FAILURES else "error"
    ending = f"{result.condition}: {result.reason}"
    return EvidenceRow(status, "outcome", "the work is proved", ending, result.need)
