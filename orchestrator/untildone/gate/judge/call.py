"""Call the judge: ask, answer its requests, check its quotes, and detect any edit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from untildone.agents import images
from untildone.agents.adapter import Job
from untildone.agents.call import Watcher, call
from untildone.core.events import Judged
from untildone.core.gate_report import PROOF
from untildone.core.parts.counterexamples import Counterexample
from untildone.core.phrases import format_duration
from untildone.core.replies import Fault, Verdict
from untildone.gate import guard
from untildone.gate.context import GateContext
from untildone.gate.judge import lookups, quotes, runs
from untildone.gate.judge.attachments import Attachment, images_to_send, refuses_images
from untildone.gate.judge.choose import Judge
from untildone.gate.judge.input import JudgeInput
from untildone.gate.judge.thinking import without_thinking
from untildone.gate.judge.trials import Trials
from untildone.gate.judge.verdict import UnreadableAnswer, json_objects, read_verdict
from untildone.gate.services import ServiceFailed
from untildone.gate.undo import undo
from untildone.system.paths import private_dir
from untildone.system.secrets import redact
from untildone.system.templates import Templates
from untildone.system.text import one_line
from untildone.workspace.workspace import Workspace


class _NoAnswer(Exception):
    """The judge's process failed, so there is no answer to read."""

    def __init__(self, fault: Fault) -> None:
        self.fault = fault


@dataclass
class JudgeCall:
    """One try at a verdict, which may take several prompts."""

    judge: Judge
    context: GateContext
    templates: Templates
    input: JudgeInput
    watcher: Watcher
    complaint: str = ""  # what was wrong with its last answer
    counterexamples: Sequence[Counterexample] = ()  # from its earlier refusals, as they ran last
    is_overspent: Callable[[], bool] = lambda: False
    _lookups: lookups.Lookups = field(init=False)
    _trials: Trials = field(init=False)
    _runs: runs.Runs = field(init=False)
    _has_refused_images: bool = False
    _calls: int = 0

    def __post_init__(self) -> None:
        self._lookups = lookups.Lookups(self.context)
        self._trials = Trials(self.context)
        self._runs = runs.Runs(self.context, self._trials, self.counterexamples, self.is_overspent)

    def run(self) -> Judged:
        """Ask the judge, and return its verdict or its fault. A changed tree is a fault."""
        checkpoints = self.context.workspace.checkpoints
        before = checkpoints.snapshot()  # so that only changes during the call are the judge's
        judged = Judged(self.input.key, self.judge.name)
        try:
            with self._trials:
                verdict = self._tested_verdict()
            not_shown = self._lookups.never_asked_for(self.input.left_out)
            judged = replace(judged, verdict=replace(verdict, not_shown=not_shown))
        except UnreadableAnswer as error:
            judged = replace(judged, fault=Fault("other", str(error)))
        except _NoAnswer as error:
            judged = replace(judged, fault=error.fault)
        except ServiceFailed as error:
            judged = replace(judged, fault=_cannot_serve(error))
        if judged.verdict and not judged.verdict.done and self._has_findings_to_accept():
            guard.note_judges_refusal(self.context)
        after = checkpoints.snapshot()
        changed = [change.path for change in checkpoints.changes(before, after)]
        edited = [path for path in changed if path not in self.context.byproducts]
        if edited:
            judged = self._after_edits(before, after, edited)
        return replace(judged, undone=(*self._trials.undone, *judged.undone))

    def _after_edits(self, before: str, after: str, paths: list[str]) -> Judged:
        """Undo edits that the judge may have made. If it cannot write, they are the user's."""
        judged = Judged(self.input.key, self.judge.name)
        message = f"the tree changed while it was judging ({', '.join(paths[:3])})"
        can_write = self.judge.is_local and not self.judge.profile.isolates
        if not can_write:
            return replace(judged, fault=Fault("other", message), moved_to=after)
        undone = undo(self.context, after, before, message, paths)
        return replace(judged, fault=Fault("other", undone.message), undone=(undone,))

    def _tested_verdict(self) -> Verdict:
        """Return the verdict. One whose counterexample shows nothing is asked for once more."""
        verdict = self._runs.concluded(self._verdict())
        return self._runs.concluded(self._verdict()) if self._runs.unusable else verdict

    def _verdict(self) -> Verdict:
        """Return the verdict. An item whose quote cannot be found is asked again, then fails."""
        verdict = self._ask()
        if misquoted := self._misquoted(verdict):
            verdict = self._ask(doubted=misquoted)
            misquoted = self._misquoted(verdict)
        if not misquoted:
            return verdict
        why = "the judge's quote for it occurs in neither the evidence nor the tree"
        items = tuple(
            replace(item, passed=False, evidence=why) if item.id in misquoted else item
            for item in verdict.rulings
        )
        reason = f"{', '.join(misquoted)} could not be confirmed: {why}"
        withdraws = verdict.done or verdict.withdraws
        return replace(verdict, done=False, reason=reason, rulings=items, withdraws=withdraws)

    def _ask(self, doubted: tuple[str, ...] = ()) -> Verdict:
        """Prompt the judge until it answers with something other than a request."""
        items = [question.id for question in self.input.questions]
        if self._has_findings_to_accept():
            items.append(PROOF)
        while True:
            prompt = self._prompt(self.complaint, doubted)
            try:
                answer = without_thinking(self._call(prompt))
            except _NoAnswer as error:
                if not (self._images() and refuses_images(error.fault)):
                    raise
                self._has_refused_images = True
                continue
            request = _request_in(answer)
            answered = [self._lookups.answer(request), self._runs.answer(request)]
            if not any(answered):
                return read_verdict(answer, items, prompt, len(self._runs.tried))

    def _attachments(self) -> list[Attachment]:
        """Return all that the prompt attaches, in order."""
        return [*self.input.exhibits, *self._lookups.shown, *self._runs.images()]

    @property
    def _takes_images(self) -> bool:
        return self.judge.profile.takes_images and not self._has_refused_images

    def _images(self) -> list[bytes]:
        return images_to_send(self._attachments()) if self._takes_images else []

    def _has_findings_to_accept(self) -> bool:
        return any(finding.weight == "judgeable" for finding in self.input.findings)

    def _prompt(self, complaint: str = "", doubted: tuple[str, ...] = ()) -> str:
        prompt = self.templates.render(
            "judge.md.j2",
            contract=self.context.contract,
            case=self.input,
            files=self._lookups.shown,
            images=self._images(),
            tree=str(self.context.workspace.cwd),
            has_tools=self.judge.has_tools,
            requests_left=self._lookups.left,
            complaint=complaint,
            doubted=doubted,
        )
        if self.context.settings.judge_may_run:  # apart, so that a project's own template has it
            prompt += "\n" + self.templates.render(
                "judge_runs.md.j2",
                contract=self.context.contract,
                images=self._images(),
                takes_images=self._takes_images,
                # It may then be able to open an image in the logs, which a sandbox hides.
                has_tools=self.judge.is_local and not self.context.settings.isolate,
                **self._runs.variables(),
            )
        return redact(prompt)

    def _call(self, prompt: str) -> str:
        """Run the judge's process once and return its answer, or raise `_NoAnswer`."""
        self._calls += 1
        workspace = self._workspace()
        scratch = private_dir(self.context.logs / f"judge-{self._calls}")
        job = Job(scratch / "prompt.md", workspace.cwd, scratch, readable=workspace.root)
        job = replace(job, is_isolated=self.context.settings.isolate)
        job = replace(job, images=images.save(self._images(), scratch))
        job.prompt_file.write_text(prompt, encoding="utf-8")
        limit = self.context.settings.judge_timeout
        launch = self.judge.launch(job)
        answer = call(workspace, self.judge.profile, launch, job, limit, self.watcher)
        self.context.poll()
        reply = answer.reply
        if reply.cut:
            raise _NoAnswer(Fault("other", f"it did not answer within {format_duration(limit)}"))
        if reply.fault:
            raise _NoAnswer(reply.fault)
        if answer.suspected and '"verdict"' not in reply.message:
            raise _NoAnswer(answer.suspected)
        if reply.exit_code:
            message = f"it exited {reply.exit_code}. {one_line(reply.message[-200:])}"
            raise _NoAnswer(Fault("other", message.strip()))
        return reply.message

    def _workspace(self) -> Workspace:
        if not self.judge.is_local:  # our own request, which runs nothing from the tree
            return replace(self.context.workspace, access=None)
        workspace = self.context.isolated()
        return workspace.read_only() if self.judge.profile.isolates else workspace

    def _misquoted(self, verdict: Verdict) -> tuple[str, ...]:
        """Return the ids of the passed items whose quote cannot be found."""
        quoting = (item for item in verdict.rulings if item.passed and item.quote.strip())
        return tuple(item.id for item in quoting if not self._could_have_read(item.quote))

    def _could_have_read(self, quote: str) -> bool:
        prompt = self._prompt()  # with no complaint, since that may repeat the judge's own words
        if quotes.is_shown(quote, prompt, self.input, self._lookups.shown):
            return True
        return quotes.is_in_tree(quote, self.context, has_tools=self.judge.has_tools)


def _cannot_serve(failed: ServiceFailed) -> Fault:
    said = one_line(failed.check.output[-300:], 300)
    remedy = "Make the service start from any folder, or do without --judge-runs and --isolate."
    return Fault("missing", f"in the copy for its commands, {failed}. {said}".strip(), remedy)


def _request_in(answer: str) -> dict[str, Any]:
    """Return what an answer asks for, or nothing if it also holds a verdict."""
    objects = list(json_objects(answer))
    if any("verdict" in each for each in objects):
        return {}
    return next((each for each in objects if each.keys() & {*lookups.KEYS, runs.KEY}), {})
