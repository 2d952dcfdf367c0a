"""The banner's lines about a run's files: the commands that they bring, and what is left out."""

import itertools
from collections.abc import Iterator
from pathlib import Path

from untildone.contract.model import Contract
from untildone.core.events import Notice
from untildone.system.text import one_line

_PARTS_SHOWN = 40  # of each file


def describe(contract: Contract, cwd: Path) -> Iterator[Notice]:
    """Yield the validation commands, and a warning for each part of a file that is not used."""
    if not (contract.source or contract.plan or contract.checklist):
        return
    from untildone.contract.task_files import left_out_of

    for criterion in contract.criteria:
        if criterion.check == criterion.text:
            yield Notice(f"check: {one_line(criterion.text)}")
    for file, group in itertools.groupby(left_out_of(contract, cwd), lambda each: each[0]):
        parts = [part for _, part in group]
        for part in parts[:_PARTS_SHOWN]:
            yield Notice(f"left out of {one_line(file)}: {one_line(part, 300)}", "warning")
        if more := len(parts[_PARTS_SHOWN:]):
            command = "contract show" if file == contract.source else "tasks --file"
            rest = f"{more:,} more, which `untildone {command} {one_line(file)}` lists"
            yield Notice(f"left out of {one_line(file)}: {rest}", "warning")
