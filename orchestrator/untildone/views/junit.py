"""The report as JUnit XML: a test case for the ending, and one for each thing that must hold."""

import re
from xml.etree import ElementTree

from untildone.core.outcome import Outcome
from untildone.views import safe
from untildone.views.items import Item, open_findings, proof_items, task_items
from untildone.views.result import Snapshot

_TAGS = {"fail": "failure", "error": "error", "pending": "skipped", "skipped": "skipped"}
_VERDICTS = (Outcome.NOT_DONE, Outcome.BUDGET, Outcome.STALLED, Outcome.BLOCKED)
_NOT_XML = re.compile("[\ufffe\uffff]")


def junit(result: Snapshot) -> str:
    items = _items(result)
    tags = [_TAGS.get(item.status) for item in items]
    totals = {"tests": len(items), "failures": tags.count("failure"), "errors": tags.count("error")}
    attributes = {
        **{name: str(number) for name, number in totals.items()},
        "time": f"{result.seconds:.3f}",
    }
    suites = ElementTree.Element("testsuites", attributes, name="untildone")
    name, skipped = f"{result.lane}/{result.run}", str(tags.count("skipped"))
    suite = ElementTree.SubElement(suites, "testsuite", attributes, name=name, skipped=skipped)
    for item, tag in zip(items, tags, strict=True):
        case = ElementTree.SubElement(suite, "testcase", classname=f"untildone.{result.lane}")
        case.attrib |= {"name": safe.line(f"{item.id}: {item.text}"), "time": f"{item.seconds:.3f}"}
        detail = ElementTree.SubElement(case, tag or "system-out")
        detail.text = safe.clean(f"{item.evidence}\n{item.output}".strip())
        if tag:
            detail.set("message", safe.line(item.evidence, 600))
    ElementTree.indent(suites)
    document = _NOT_XML.sub("\ufffd", ElementTree.tostring(suites, encoding="unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{safe.inert_markup(document)}\n'


def _items(result: Snapshot) -> list[Item]:
    """The ending is a case of its own, so that only a done run is ever all green."""
    status = (
        "pass"
        if result.outcome == Outcome.DONE
        else "fail"
        if result.outcome in _VERDICTS
        else "error"
    )
    items = [
        Item("pass", f"proof edit accepted by the {edit.by}", edit.message, edit.reason, edit.diff)
        for edit in result.accepted_edits
    ]
    items.append(
        Item(
            status,
            "outcome",
            "the work is proved",
            f"{result.condition}: {result.reason}",
            result.need,
        )
    )
    items += [
        Item(
            "pass" if each.weight in ("note", "undone") else "fail",
            "guard",
            each.message,
            each.message,
            each.diff,
        )
        for each in open_findings(result)
    ]
    return [*items, *proof_items(result), *task_items(result)]
