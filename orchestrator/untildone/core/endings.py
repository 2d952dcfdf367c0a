"""Every way in which a run or a command ends, with its wording. Only this module makes an `Ending`.

An ending's `reason` says what happened, and its `need` says the one thing that would finish the
work. When each applies is decided elsewhere, mostly in `decide`.
"""

import shlex
from collections.abc import Sequence

from msgspec.structs import replace

from untildone.core.backoff import Backoff
from untildone.core.events import Ending
from untildone.core.gate_report import STRICT_KINDS, Check, Finding, GateReport
from untildone.core.outcome import Outcome
from untildone.core.phrases import ANSWER, RESUME, format_duration, gate_summary, listed
from untildone.core.refused import Refused, options_that_allow
from untildone.core.replies import Fault, Reply, Verdict
from untildone.errors import Refusal

_APPROVE = f"`untildone approve` or `untildone deny`, then {RESUME}."
_ASK_ABOUT_EDIT = f"Does the goal need this change to the guarded files? {_APPROVE}"
_ASK_ABOUT_WORK = f"Is the work right in spite of what --strict found? {_APPROVE}"
_ASK_ABOUT_KIND = {
    "suppression": f"Does the goal need these suppressions? {_APPROVE}",
    "test-detection": f"Does the goal need the source to ask that? {_APPROVE}",
    "implausible-gain": f"Is this gain real? {_APPROVE}",
}
_AMEND = "If the contract is wrong, `untildone amend` corrects it."


def done(proof: str) -> Ending:
    """Return the one ending with exit code 0. Only `core.done` may call this."""
    return Ending(Outcome.DONE, proof)


# The user, or a signal.


def paused() -> Ending:
    return Ending(Outcome.PAUSED, "paused by the user", f"{RESUME} continues.")


def stopped() -> Ending:
    return Ending(Outcome.STOPPED, "stopped by the user", f"{RESUME} continues.")


def cancelled() -> Ending:
    return Ending(Outcome.STOPPED, "cancelled by the user", "The same command starts a new run.")


def rolled_back() -> Ending:
    return Ending(Outcome.STOPPED, "rolled back by the user", f"{RESUME} continues from here.")


def interrupted(signal: int) -> Ending:
    need = f"Run the same command again, or {RESUME}."
    return Ending(Outcome.INTERRUPTED, f"interrupted by signal {signal}", need, signal)


def command_interrupted(signal: int) -> Ending:
    """Return the ending of an interrupted command that has no run to resume."""
    return Ending(Outcome.INTERRUPTED, "Interrupted.", signal=signal)


# The gate and the judge.


def check_cannot_run(check: Check, *, before_any_turn: bool) -> Ending:
    outcome = Outcome.INVALID if before_any_turn else Outcome.GATE_ERROR
    reason = f"{check.id} cannot run: {check.summary}"
    if before_any_turn:
        return Ending(outcome, reason, "Install it, or correct the command.")
    need = f"Install it, or correct the command with `untildone amend`. Then {RESUME}."
    return Ending(outcome, reason, need)


def not_done(report: GateReport, verdict: Verdict | None) -> Ending:
    """Return the ending of `untildone check` on a tree that does not pass."""
    if verdict:
        return Ending(Outcome.NOT_DONE, f"the judge refused: {verdict.reason}")
    need = "If the goal needs this change to the guarded files, name them with --allow-edit."
    if _are_strict(report.weighing("judgeable", "refused")):
        need = "Mend what --strict found. If it is mistaken, give a judge, which may accept it."
    return Ending(Outcome.NOT_DONE, gate_summary(report), need if report.checks_pass else "")


def judge_failed(backoff: Backoff, *, can_resume: bool) -> Ending:
    fault = backoff.fault
    tries = "" if fault.is_fatal or backoff.streak == 1 else f" in {backoff.streak} tries"
    need = fault.remedy or "Fix the judge, or choose another."
    if can_resume:
        need += " The same command then asks only the judge, and so does `untildone resume`."
    return Ending(Outcome.GATE_ERROR, f"the judge gave no verdict{tries}: {fault.message}", need)


def judge_is_unable(refusal: Refusal, *, before_any_turn: bool) -> Ending:
    outcome = Outcome.INVALID if before_any_turn else Outcome.GATE_ERROR
    return Ending(outcome, refusal.cause.removesuffix("."), refusal.remedy)


def tree_changed_while_waiting() -> Ending:
    """Return the ending of `untildone check` when its checks no longer speak for the tree."""
    reason = "the tree changed during the wait for the judge, after the checks had passed"
    return Ending(Outcome.GATE_ERROR, reason, "Run the same command again.")


def disputed(findings: Sequence[Finding]) -> Ending:
    keys = tuple(finding.key for finding in findings)
    return Ending(Outcome.BLOCKED, findings[0].message, _question_on(findings), awaits=keys)


def also_disputed(ending: Ending, findings: Sequence[Finding]) -> Ending:
    """Add to an ending that the user may approve what the guard has refused."""
    keys = tuple(finding.key for finding in findings)
    return replace(ending, need=f"{_question_on(findings)}\n{ending.need}", awaits=keys)


def _question_on(findings: Sequence[Finding]) -> str:
    if findings and findings[0].kind in _ASK_ABOUT_KIND:
        return _ASK_ABOUT_KIND[findings[0].kind]
    return _ASK_ABOUT_WORK if _are_strict(findings) else _ASK_ABOUT_EDIT


def _are_strict(findings: Sequence[Finding]) -> bool:
    return all(finding.kind in STRICT_KINDS for finding in findings)


# The agent.


def agent_cannot_work(fault: Fault) -> Ending:
    need = f"{fault.remedy} Then {RESUME}.".lstrip()
    return Ending(Outcome.AGENT_ERROR, f"the agent cannot work: {fault.message}", need)


def agent_keeps_failing(backoff: Backoff) -> Ending:
    reason = f"the agent failed {backoff.streak} times in a row: {backoff.fault.message}"
    need = "Run the same command again when the provider is back."
    return Ending(Outcome.AGENT_ERROR, reason, need)


def agent_fails_at_once(reply: Reply, times: int) -> Ending:
    detail = f"exit {reply.exit_code}. {reply.message[-400:]}".strip()
    if reply.fault:
        detail = reply.fault.message
    reason = f"the agent failed at once, {times} times in a row: {detail}"
    need = f"Check that the agent command works when you run it yourself, then {RESUME}."
    return Ending(Outcome.AGENT_ERROR, reason, need)


def needs_approval(command: str) -> Ending:
    reason = f"the agent needs approval for `{command}`"
    return Ending(Outcome.BLOCKED, reason, f"May it run `{command}`? {_APPROVE}", awaits=(command,))


def was_denied(ending: Ending, commands: tuple[str, ...], stood_in_the_way: bool) -> Ending:
    """Add to an ending that the user may approve the commands which the agent's CLI denied."""
    shown = "\n".join(f"`{command}`" for command in commands)
    need = f"May the agent run {'all of these' if commands[1:] else 'this'}?\n{shown}\n{_APPROVE}"
    if ending.outcome == Outcome.BLOCKED or ending.quotes_agent or not stood_in_the_way:
        need += f" Otherwise:\n{ending.need}"
    ending = replace(ending, need=need, awaits=commands)
    if not stood_in_the_way:
        return ending
    names = listed([f"`{' '.join(command.split())[:200]}`" for command in commands], limit=2)
    reason = f"permission was denied for {names}, and {ending.reason}"
    return replace(ending, outcome=Outcome.BLOCKED, reason=reason)


def gave_up(why: str) -> Ending:
    return Ending(Outcome.BLOCKED, f"the agent gave up: {why}", f"{why}\n{ANSWER} {_AMEND}")


def lacks_permission(fault: Fault) -> Ending:
    return Ending(Outcome.BLOCKED, f"the agent lacks permission: {fault.message}", fault.remedy)


# No progress, or nothing left to spend. `gap` says what is still missing.


def blocked(reason: str, need: str) -> Ending:
    """Return a block that the caller has put into words: a mode's, or a draft's question."""
    return Ending(Outcome.BLOCKED, reason, need)


def dead_end(reason: str, need: str) -> Ending:
    """Return a stall by a mode's own rule."""
    return Ending(Outcome.STALLED, reason, need)


def stalled(reason: str, gap: str, last_message: str) -> Ending:
    said = last_message.strip()[-400:]
    if said.endswith("?"):
        need = f"The agent asked: {said}\n{ANSWER}"
        return Ending(Outcome.STALLED, reason, need, quotes_agent=True)
    return Ending(Outcome.STALLED, reason, f"{gap} Give a hint. {ANSWER} {_AMEND}")


def with_known_failures(ending: Ending, globs: Sequence[str]) -> Ending:
    """Add to an ending the command that excuses the tests which have failed since the start."""
    options = " ".join(f"--known-failure {shlex.quote(glob)}" for glob in dict.fromkeys(globs))
    need = (
        "The tests that still fail have failed since the start. If they are not part of the job:\n"
        f"`untildone amend {options}`\nthen {RESUME}. Otherwise:\n{ending.need}"
    )
    return replace(ending, need=need)


def with_refusals(ending: Ending, refused: Sequence[Refused]) -> Ending:
    """Add to an ending the command that allows what the sandbox refused."""
    need = (
        f"The sandbox refused to {listed([each.action for each in refused])}. "
        "Keep only what the job needs of:\n"
        f"`untildone amend {options_that_allow(refused)}`\nthen {RESUME}. Otherwise:\n{ending.need}"
    )
    return replace(ending, need=need)


def out_of_budget(what: str, gap: str) -> Ending:
    return Ending(Outcome.BUDGET, f"used up {what}", f"{gap} {RESUME} grants a fresh budget.")


def cut_for_time(limit: float, grace: float) -> Ending:
    reason = (
        f"used up its time budget of {format_duration(limit)}, "
        f"and the gate did not finish in {format_duration(grace)} more"
    )
    need = (
        f"{RESUME} runs the gate with a fresh budget. "
        "If that is too short for it, first raise it with `untildone amend --max-time D`."
    )
    return Ending(Outcome.BUDGET, reason, need)


def limited(cause: str, fault: Fault, wait: float, max_wait: float) -> Ending:
    reason = f"{cause} that outlasts --max-wait {format_duration(max_wait)}: {fault.message}"
    need = f"Run the same command again in {format_duration(wait)}."
    return Ending(Outcome.LIMITED, reason, need)


# Delivery.


def undeliverable(achieved: str, reason: str, need: str, outcome: Outcome) -> Ending:
    """Return the ending of work that cannot be committed or brought back."""
    return _failure(outcome, f"{achieved}, but {reason}", need)


def delivery_keeps_changing(times: int, summary: str) -> Ending:
    reason = f"the work changed each of the {times} times that it was delivered: {summary}"
    need = f"Make your git hooks leave finished files alone, then {RESUME}; or commit by hand."
    return Ending(Outcome.BLOCKED, reason, need)


def passes_only_in_copy(what: str, paths: Sequence[str] = (), kept_in: str = "") -> Ending:
    """Return the ending of a pass that did not hold outside its copy.

    `paths` changed in the copy without being checkpointed, and are now in the folder `kept_in`.
    """
    if paths:
        cause = f"{listed(paths)} changed where checkpoints do not look, and is kept in {kept_in}"
        need = (
            "Stop ignoring what is work, have `untildone amend --setup CMD` or `--share PATH` "
            f"provide the rest, then {RESUME}; or run without copies."
        )
    else:
        cause = (
            "the checks are flaky, or depend on something that copies lack, "
            "such as your ignored files"
        )
        need = f"Bring that in with `untildone amend --copy PATH`, then {RESUME}."
    return Ending(Outcome.BLOCKED, f"{what}; {cause}", need)


def stalled_beside_nested_changes(stall: Ending, paths: Sequence[str]) -> Ending:
    """Add to a stall that the turns changed the ignored repositories at `paths`."""
    unseen = f"apart from {listed(paths)}: changes inside an ignored repository are not followed"
    need = f"Run untildone in {paths[0]}, or stop ignoring it. {stall.need}"
    return replace(stall, reason=f"{stall.reason}, {unseen}", need=need)


# The stop hook, drafting, and errors.


def awaiting_first_prompt() -> Ending:
    reason, need = "the stop hook waits for your first prompt", "Start the agent in this folder."
    return Ending(Outcome.PAUSED, reason, need, awaits_first_prompt=True)


def hook_abandoned(reason: str) -> Ending:
    """Return the ending of a stop hook's run whose agent will not call the hook again."""
    return Ending(Outcome.STOPPED, reason)


def draft_declined() -> Ending:
    return Ending(Outcome.STOPPED, "The draft was declined, and nothing was written.")


def draft_over_budget() -> Ending:
    need = "Raise --max-cost or --max-tokens."
    return Ending(Outcome.BUDGET, "Drafting used up the budget.", need)


def refused(refusal: Refusal) -> Ending:
    return failed(refusal.outcome, refusal.cause, refusal.remedy)


def failed(outcome: str, cause: str, remedy: str = "", signal: int = 0) -> Ending:
    """Return the ending of a command that failed outside a run, such as a draft or bad usage."""
    return _failure(Outcome(outcome), cause, remedy, signal)


def _failure(outcome: Outcome, reason: str, need: str, signal: int = 0) -> Ending:
    if outcome == Outcome.DONE:
        raise ValueError("Only `core.done` decides that work is done")
    return Ending(outcome, reason, need, signal)
