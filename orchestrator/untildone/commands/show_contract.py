"""`untildone contract show` and `northstar`: a contract in a file, and a run's locked one."""

import os
from pathlib import Path

from msgspec.structs import replace

from untildone.commands.console import say
from untildone.contract.files import find_contract
from untildone.contract.load import load_in_full
from untildone.contract.task_files import left_out_of_task_file
from untildone.errors import Invalid
from untildone.modes.mode import mode_of
from untildone.store.folders import Project
from untildone.store.replay import contract_hash
from untildone.store.runs import Run
from untildone.views import sanitize
from untildone.views.evidence import revision_lines
from untildone.views.result import redacted
from untildone.views.terminal.contract import contract_json, contract_text, loaded_json, loaded_text


def show_contract_file(file: str | None, as_json: bool) -> None:
    """Print what is read in a contract file, by default the one in this folder."""
    cwd = Path.cwd()
    file = file or find_contract(cwd)
    if not file:
        remedy = "Name the file, or write one with `untildone init`."
        raise Invalid("There is no CONTRACT.md, *_CONTRACT.md or contract.yaml here.", remedy)
    loaded = load_in_full(cwd, file, {})
    contract = mode_of(loaded.contract).prepare(loaded.contract, cwd)
    of_tasks = [f"{name}, {part}" for name, part in left_out_of_task_file(contract, cwd)]
    loaded = loaded._replace(contract=contract, left_out=loaded.left_out + of_tasks)
    say(loaded_json(loaded) if as_json else loaded_text(loaded))


def show_locked_contract(name: str | None, as_json: bool) -> None:
    """Print a run's contract. Inside a run, the hidden check stays hidden."""
    run = Run.open(Project.around(Path.cwd()).find(name))
    contract = redacted(run.state.contract)
    is_inside_a_run = os.environ.get("UNTILDONE_RUN") or os.environ.get("UNTILDONE_INBOX")
    if contract.hidden_verify and is_inside_a_run:
        contract = replace(contract, hidden_verify="(not shown inside a run)")
    revisions = [redacted(revision) for revision in run.state.revisions.applied]
    if as_json:
        settings = redacted(run.state.settings)
        say(sanitize.escape_json(contract_json(contract, settings, revisions=revisions)))
        return
    say(sanitize.escape_ci(contract_text(contract)))
    say(f"\nLocked by {run.folder.name} as {contract_hash(run)}")
    for line in revision_lines(revisions):
        say(sanitize.escape_ci(sanitize.line(line, 4000)))
