"""Writing the files that every ending leaves in `.until-done/`."""

from pathlib import Path

from untildone.commands.console import warn
from untildone.commands.receipt import RECEIPT_FILE, build_receipt
from untildone.core.outcome import Outcome
from untildone.errors import Refusal
from untildone.store.runs import Run
from untildone.system.paths import write_atomically
from untildone.views.reports.lessons import lessons_report
from untildone.views.result import result_of_run
from untildone.workspace import writer

_LESSONS_FILE = "distilled.md"


def write_exports(run: Run) -> None:
    """Write an ended run's lessons and receipt. A failure is a warning, and changes no outcome."""
    try:
        _write(run)
    except (OSError, Refusal) as error:
        cause = error.cause if isinstance(error, Refusal) else error
        warn(f"the exports in .until-done/ are not up to date. {cause}")


def _write(run: Run) -> None:
    result = result_of_run(run)
    receipt = b""
    if result.outcome == Outcome.DONE:
        receipt = build_receipt(run, result).to_json().encode()
        # Kept for `report`, because which files are untracked changes with time.
        write_atomically(run.folder.path / RECEIPT_FILE, receipt)
    workdir = Path(run.state.start.root, run.state.start.subdir)
    if not workdir.is_dir() or run.state.settings.starts_from:  # the tree has none of that work
        return
    exports = writer.Exports(workdir, run.folder.lane)
    if not receipt:  # first, so that a failed write cannot leave an earlier run's receipt
        exports.remove(RECEIPT_FILE)
    else:
        exports.write(RECEIPT_FILE, receipt)
    exports.write(_LESSONS_FILE, lessons_report(run.state, result, run.folder).encode())
