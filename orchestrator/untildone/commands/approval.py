"""`untildone approve` and `deny`: answering what a run or a draft waits for."""

import json
import os
from pathlib import Path

from untildone.commands.console import say
from untildone.commands.draft.dialogue import DraftDialogue
from untildone.commands.draft.store import DraftStore
from untildone.commands.steering import find_run, steer
from untildone.core.decide import awaited
from untildone.core.events import Answered
from untildone.errors import Invalid
from untildone.gate.guard import approve_edits
from untildone.store.folders import Project
from untildone.store.runs import Run
from untildone.views.terminal.messages import with_next_step


def answer(name: str | None, *, approved: bool, as_json: bool) -> int:
    """Answer the named run, or else a waiting draft or the current run. Return the exit code."""
    if name is None:
        drafts = DraftStore(Project.around(Path.cwd()))
        if _is_for_the_draft(drafts, approved):
            return DraftDialogue(drafts, as_json=as_json, quiet=False).answer(approved)
    project, run = find_run(name)
    subjects = awaited(run.state)
    if not subjects:
        remedy = "A question is answered by `untildone tell`."
        raise Invalid(f"The run {run.folder.name} waits for no approval.", remedy)
    steer(run.folder, Answered(approved, subjects))
    if approved:
        approve_edits(project, subjects)
    if as_json:
        say(json.dumps({"run": run.folder.id, "approved": approved, "subjects": subjects}))
    else:
        say(with_next_step("Approved." if approved else "Denied.", run))
    return 0


def _is_for_the_draft(drafts: DraftStore, approved: bool) -> bool:
    """Whether a draft waits for this answer. Raises `Invalid` if a run waits too."""
    draft = drafts.find()
    if not draft or os.environ.get("UNTILDONE_RUN"):
        return False
    runs = drafts.project.runs()
    has_questions = draft.awaits_answers and not runs
    if has_questions and approved:
        remedy = "Run the same `untildone draft` again, with --answer TEXT for each."
        raise Invalid("The draft waits for answers.", remedy)
    if not (draft.awaits_approval or has_questions):
        return False
    for lane in sorted({run.lane for run in runs}):
        folder = drafts.project.latest(lane)
        if folder and awaited(Run.open(folder).state):
            raise Invalid(
                f"Both a draft and the run {folder.name} wait for you.",
                f"For the run, add its name: {lane}. "
                "For the draft, run the same `untildone draft` again.",
            )
    return True
