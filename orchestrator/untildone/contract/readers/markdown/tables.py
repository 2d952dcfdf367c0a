"""Criteria from a contract's tables."""

import re

from untildone.contract.facts import CHECK_KEYS, FACTS
from untildone.contract.readers.markdown import commands, labels
from untildone.contract.readers.markdown.criteria import RawCriterion
from untildone.contract.readers.markdown.statements import Statement
from untildone.contract.values import Text

# kind of column: a pattern for its title. Any other column is text.
_COLUMN_TITLES = {
    "id": r"id|no|nr|",
    "status": r"status|state|done|met|passes|result",
    "check": r"checks?|(?:how to )?verify|verification|(?:check |verify )?command|proof",
    **{fact: fact for fact in FACTS},
    "expected": r"expect.*|output|exit code",
}


def names_criteria(header: Statement) -> bool:
    """Whether a table has a column such as "Criterion". One called "Done" is only a status."""
    titles = (title for title in header.cells if labels.words(title) != "done")
    return any(labels.role_of(title, loosely=False) == "done" for title in titles)


def criteria_of_table(rows: list[Statement]) -> list[RawCriterion]:
    """Return a criterion for each row under the header that says something."""
    titles = rows[0].cells
    kinds = [_column_kind(title) for title in titles]
    if "expected" in kinds:  # the command is then not there to exit 0
        kinds = ["text" if kind in ("check", "expected") else kind for kind in kinds]
    columns = list(zip(kinds, titles, strict=True))
    criteria = (_criterion_of_row(row, columns) for row in rows[1:])
    return [criterion for criterion in criteria if criterion.keys() - {"id"}]


def _column_kind(title: str) -> str:
    name = labels.words(title)
    kinds = (kind for kind, pattern in _COLUMN_TITLES.items() if re.fullmatch(pattern, name))
    return next(kinds, "text")


def _criterion_of_row(row: Statement, columns: list[tuple[str, str]]) -> RawCriterion:
    criterion: RawCriterion = {}
    texts: list[str] = []
    for number, cell in enumerate(row.cells):
        kind, title = columns[number] if number < len(columns) else ("text", "")
        is_number_or_mark = kind in ("status", "id") and re.fullmatch(r"\W*(?:\d+|\w)\W*", cell)
        if is_number_or_mark or not re.search(r"\w", cell):
            continue
        spans = labels.code_spans(cell)
        is_one = len(spans) == 1 and (kind != "check" or commands.can_run(spans[0]))
        if kind in CHECK_KEYS and is_one and kind not in criterion:
            criterion[kind] = Text.at(spans[0], row.line)
        elif kind == "id" and re.fullmatch(r"[\w.-]*\d", cell) and kind not in criterion:
            criterion[kind] = Text.at(cell, row.line)
        elif kind != "status" or len(cell.split()) > 2:
            texts.append(f"{title}: {cell}" if texts and title else re.sub(r"^\[.\] ", "", cell))
    if texts:
        criterion["text"] = Text.at("; ".join(texts), row.line)
    return criterion
