"""Call the judge: ask, send the files that it wants, check its quotes, and detect any edit."""

from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from untildone.agents import images
from untildone.agents.adapter import Job
from untildone.agents.call import Watcher, call
from untildone.core.events import Judged
from untildone.core.gate_report import PROOF
from untildone.core.phrases import format_duration
from untildone.core.replies import Fault, Verdict
from untildone.gate import guard
from untildone.gate.context import GateContext
from untildone.gate.judge import lookups, quotes
from untildone.gate.judge.attachments import Attachment, images_to_send, refuses_images
from untildone.gate.judge.choose import Judge
from untildone.gate.judge.input import JudgeInput
from untildone.gate.judge.thinking import without_thinking
from untildone.gate.judge.verdict import UnreadableAnswer, json_objects, read_verdict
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
    _lookups: lookups.Lookups = field(init=False)
    _has_refused_images: bool = False
    _calls: int = 0

    def __post_init__(self) -> None:
        self._lookups = lookups.Lookups(self.context)

    def run(self) -> Judged:
        """Ask the judge, and return its verdict or its fault. A changed tree is a fault."""
        checkpoints = self.context.workspace.checkpoints
        before = checkpoints.snapshot()  # so that only changes during the call are the judge's
        judged = Judged(self.input.key, self.judge.name)
        try:
            judged = replace(judged, verdict=self._verdict())
        except UnreadableAnswer as error:
            judged = replace(judged, fault=Fault("other", str(error)))
        except _NoAnswer as error:
            judged = replace(judged, fault=error.fault)
        if judged.verdict and not judged.verdict.done and self._has_findings_to_accept():
            guard.note_judges_refusal(self.context)
        after = checkpoints.snapshot()
        changed = [change.path for change in checkpoints.changes(before, after)]
        edited = [path for path in changed if path not in self.context.byproducts]
        return self._after_edits(before, after, edited) if edited else judged

    def _after_edits(self, before: str, after: str, paths: list[str]) -> Judged:
        """Undo edits that the judge may have made. If it cannot write, they are the user's."""
        judged = Judged(self.input.key, self.judge.name)
        message = f"the tree changed while it was judging ({', '.join(paths[:3])})"
        can_write = self.judge.is_local and not self.judge.profile.isolates
        if not can_write:
            return replace(judged, fault=Fault("other", message), moved_to=after)
        undone = undo(self.context, after, before, message, paths)
        return replace(judged, fault=Fault("other", undone.message), undone=(undone,))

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
        return Verdict(False, f"{', '.join(misquoted)} could not be confirmed: {why}", items)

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
            if not self._lookups.answer(_request_in(answer)):
                return read_verdict(answer, items, prompt)

    def _attachments(self) -> list[Attachment]:
        """Return all that the prompt attaches, in order."""
        return [*self.input.exhibits, *self._lookups.shown]

    def _images(self) -> list[bytes]:
        can_see = self.judge.profile.takes_images and not self._has_refused_images
        return images_to_send(self._attachments()) if can_see else []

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


def _request_in(answer: str) -> dict[str, Any]:
    """Return what an answer asks for, or nothing if it also holds a verdict."""
    objects = list(json_objects(answer))
    if any("verdict" in each for each in objects):
        return {}
    return next((each for each in objects if each.keys() & lookups.KEYS), {})
