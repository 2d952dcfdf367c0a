"""Putting an ended run on the forge: the branch, the pull request, the status and the question.

Each step first looks at what the forge has, so after a crash the same steps finish the job.
"""

import re

from untildone.commands.issue.comments import post_once
from untildone.commands.issue.commit_to_push import commit_to_push
from untildone.commands.issue.job import Branch, Job
from untildone.commands.issue.markers import digest
from untildone.core.outcome import Outcome
from untildone.errors import Refusal
from untildone.forge.records import PullRequest, State
from untildone.gate.guard import shown
from untildone.store.publication import PullRequestLink, note_publication
from untildone.store.runs import Run
from untildone.system.git_remote import Move
from untildone.system.text import stable
from untildone.views.reports import issue_comment, pull_request
from untildone.views.result import Result, result_of_run

STATUS_NAME = "untildone"
_STATES: dict[Outcome, State] = {
    Outcome.DONE: "success",
    Outcome.BLOCKED: "pending",
    Outcome.LIMITED: "pending",
    Outcome.BUDGET: "failure",
    Outcome.STALLED: "failure",
}
_OUR_PART = re.compile(r"<!-- untildone proof .*<!-- end of untildone's proof -->", re.DOTALL)


def publish(job: Job, run: Run, branch: Branch) -> bool:
    """Publish what the run has. Return False, with nothing written, if the branch has moved."""
    commit, pull = commit_to_push(job, run, branch), branch.pull
    if commit and commit != branch.tip and not _push(job, Move(branch.ref, commit, branch.tip)):
        return False
    result = result_of_run(run)
    if commit:
        note_publication(run.folder, commit=commit)
        pull = _open_or_update(job, run, result, branch, commit)
    if pull:
        note_publication(run.folder, pull_request=PullRequestLink(pull.number, pull.url))
        if job.claim and job.claim.record.pull_request != pull.number:
            job.claim.save(pull_request=pull.number)
    if commit and pull:
        _set_status(job, result, commit, pull)
    _comment(job, run, result, pull, is_pushed=commit not in ("", branch.tip))
    return True


def say_not_published(job: Job, refusal: Refusal) -> None:
    """Tell the people on the issue, who see no terminal, what keeps the work from them."""
    if job.issue is not None:
        text = issue_comment.not_published(refusal.cause, refusal.remedy)
        post_once(job.connection, job.issue, f"refused {refusal.remedy} {job.owed.keys}", text)


def _push(job: Job, move: Move) -> bool:
    return job.claim.push(move) if job.claim else job.connection.remote.push(move)


def _open_or_update(job: Job, run: Run, result: Result, branch: Branch, commit: str) -> PullRequest:
    forge, is_draft = job.connection.forge, result.outcome != Outcome.DONE
    opening = f"<!-- untildone proof {commit} {result.outcome} -->"
    spend = job.claim.record.spend if job.claim else run.state.budget.spend

    def our_part(room: int) -> str:
        closing = "<!-- end of untildone's proof -->"
        room -= len(opening) + len(closing) + 4
        proof = pull_request.body(result, run.state.contract, commit, spend, job.issue, room)
        return f"{opening}\n\n{proof}\n\n{closing}"

    if branch.pull:  # read again, as a person may have edited it during the run
        pull = forge.pull_request(branch.pull.number)
    else:
        pull = forge.create_pull_request(
            branch=branch.name,
            base=branch.base_name,
            title=pull_request.title(run.state.contract),
            body=our_part(forge.longest_body),
            is_draft=is_draft,
        )
    old = _OUR_PART.search(pull.body)
    # Whether a person's own pull request is ready is for them to say.
    stays_a_draft = pull.is_draft and (is_draft or not (old and old.start() == 0))
    if old and old[0].startswith(opening) and stays_a_draft == pull.is_draft:
        return pull
    before, after = (pull.body[: old.start()], pull.body[old.end() :]) if old else (pull.body, "")
    before += "" if old else "\n\n"
    body = before + our_part(forge.longest_body - len(before) - len(after)) + after
    return forge.update_pull_request(
        pull.number, title=pull.title, body=body, is_draft=stays_a_draft
    )


def _set_status(job: Job, result: Result, commit: str, pull: PullRequest) -> None:
    forge, state = job.connection.forge, _STATES.get(result.outcome, "error")
    if not any((each.name, each.state) == (STATUS_NAME, state) for each in forge.checks(commit)):
        summary = pull_request.status_line(result)
        forge.set_status(commit, name=STATUS_NAME, state=state, summary=summary, url=pull.url)


def _comment(
    job: Job, run: Run, result: Result, pull: PullRequest | None, *, is_pushed: bool
) -> None:
    """Ask the run's question on the issue, or say what no push shows."""
    if job.issue is None or result.outcome == Outcome.LIMITED:
        return
    link = pull.number if pull else None
    if question := issue_comment.question(result, run.state, link):
        findings = shown.digests_of(run.folder.path, question.findings)
        key = f"question {findings or stable(result.reason)}"
        post_once(
            job.connection,
            job.issue,
            key,
            question.text,
            asks=digest(job.owed.keys),
            findings=findings,
        )
    elif not is_pushed and (pull is None or job.owed.is_round):
        key = f"ending {result.outcome} {job.owed.keys}"
        post_once(
            job.connection, job.issue, key, issue_comment.nothing_pushed(result, run.state, link)
        )
