"""What every ending leaves in `.until-done/`."""

import contextlib
from pathlib import Path

from untildone.core.outcome import Outcome
from untildone.errors import Invalid, StorageError
from untildone.store.runs import Run
from untildone.system.paths import exports_dir, write_atomically
from untildone.views.distilled import distilled
from untildone.views.receipt import receipt_of
from untildone.views.result import result_of_run

RECEIPT = "receipt.json"


def write_exports(run: Run) -> None:
    """For a run that has ended. A tree that cannot be written to changes no outcome."""
    workdir = Path(run.state.start.root, run.state.start.subdir)
    with contextlib.suppress(OSError, StorageError):
        result = result_of_run(run)
        receipt = (
            receipt_of(run, result).to_json().encode() if result.outcome == Outcome.DONE else None
        )
        if receipt:  # kept for `report`, since which files are untracked changes with time
            write_atomically(run.folder.path / RECEIPT, receipt)
        if not workdir.is_dir():
            return
        folder = exports_dir(workdir, run.folder.lane)
        write_atomically(folder / "distilled.md", distilled(run.state, result, run.folder).encode())
        if receipt:
            write_atomically(folder / RECEIPT, receipt)
        else:  # an earlier run's says nothing about this one
            (folder / RECEIPT).unlink(missing_ok=True)


def receipt_text(run: Run) -> str:
    ending, kept = run.state.lifecycle.ending, run.folder.path / RECEIPT
    if not ending or ending.outcome != Outcome.DONE:
        raise Invalid(f"The run {run.folder.name} is not done.", "Only a done run has a receipt.")
    return (
        kept.read_text(encoding="utf-8")
        if kept.exists()
        else receipt_of(run, result_of_run(run)).to_json()
    )
