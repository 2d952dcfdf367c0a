"""One try at a verdict: ask, hand over the files it wants, check its quotes, and see that it changed nothing."""

import os
from dataclasses import dataclass, field

from msgspec.structs import replace

from untildone.agents.adapter import Job
from untildone.agents.call import Watcher, call
from untildone.core.events import Judged
from untildone.core.gate_report import PROOF
from untildone.core.phrases import format_duration
from untildone.core.replies import Fault, Verdict
from untildone.gate.context import GateContext
from untildone.gate.judge.choose import Judge
from untildone.gate.judge.input import Attachment, JudgeInput, file_exhibit
from untildone.gate.judge.verdict import Unreadable, json_objects, read_verdict
from untildone.gate.undo import undo
from untildone.system.paths import private_dir
from untildone.system.secrets import redact
from untildone.system.templates import Templates
from untildone.system.text import one_line

FILE_REQUESTS = 3
FILES_PER_REQUEST = 8


class _NoAnswer(Exception):
    def __init__(self, fault: Fault) -> None:
        self.fault = fault


@dataclass
class JudgeCall:
    judge: Judge
    context: GateContext
    templates: Templates
    case: JudgeInput
    watcher: Watcher
    complaint: str = ""  # about its last answer
    _files: list[Attachment] = field(default_factory=list)
    _requests_left: int = FILE_REQUESTS
    _calls: int = 0

    def hold(self) -> Judged:
        """The checkpoint comes first, so that only what changes during the hearing is laid to the judge."""
        checkpoints = self.context.workspace.checkpoints
        before = checkpoints.snapshot()
        judged = Judged(self.case.key, self.judge.name)
        try:
            judged = replace(judged, verdict=self._verdict())
        except Unreadable as error:
            judged = replace(judged, fault=Fault("other", str(error)))
        except _NoAnswer as error:
            judged = replace(judged, fault=error.fault)
        after = checkpoints.snapshot()
        if not (
            moved := [
                c.path
                for c in checkpoints.changes(before, after)
                if c.path not in self.context.byproducts
            ]
        ):
            return judged
        message = f"the tree changed while it was judging ({', '.join(moved[:3])})"
        if (
            self.judge.is_local and not self.judge.profile.isolates
        ):  # else it cannot write, so the edit is the user's
            undone = undo(self.context, after, before, message, moved)
            return Judged(
                self.case.key,
                self.judge.name,
                fault=Fault("other", undone.message),
                undone=(undone,),
            )
        return Judged(self.case.key, self.judge.name, fault=Fault("other", message), moved_to=after)

    def _verdict(self) -> Verdict:
        verdict = self._ask()
        if unfounded := self._unfounded(verdict):
            verdict = self._ask(doubted=unfounded)
            unfounded = self._unfounded(verdict)
        if not unfounded:
            return verdict
        why = "the judge's quote for it occurs in neither the evidence nor the tree"
        rulings = (
            replace(r, passed=False, evidence=why) if r.id in unfounded else r
            for r in verdict.rulings
        )
        return Verdict(
            False, f"{', '.join(unfounded)} could not be confirmed: {why}", tuple(rulings)
        )

    def _ask(self, doubted: tuple[str, ...] = ()) -> Verdict:
        items = [question.id for question in self.case.questions]
        items += (
            [PROOF] if any(finding.weight == "judgeable" for finding in self.case.findings) else []
        )
        while True:
            prompt = self._prompt(doubted)
            answer = self._call(prompt)
            objects = list(json_objects(answer))
            wanted = next(
                (each["files"] for each in objects if isinstance(each.get("files"), list)), None
            )
            if not wanted or not self._requests_left or any("verdict" in each for each in objects):
                return read_verdict(answer, items, prompt)
            self._requests_left -= 1
            self._files += [
                self._file(one_line(str(name), 1000)) for name in wanted[:FILES_PER_REQUEST]
            ]

    def _prompt(self, doubted: tuple[str, ...]) -> str:
        prompt = self.templates.render(
            "judge.md.j2",
            contract=self.context.contract,
            case=self.case,
            files=self._files,
            tree=str(self.context.workspace.cwd),
            has_tools=self.judge.has_tools,
            requests_left=self._requests_left,
            complaint=self.complaint,
            doubted=doubted,
        )
        return redact(prompt)

    def _call(self, prompt: str) -> str:
        self._calls += 1
        scratch = private_dir(self.context.logs / f"judge-{self._calls}")
        job = Job(
            scratch / "prompt.md",
            self.context.workspace.cwd,
            scratch,
            readable=self.context.workspace.root,
        )
        job.prompt_file.write_text(prompt, encoding="utf-8")
        limit = self.context.settings.judge_timeout
        answer = call(self.judge.profile, self.judge.launch(job), job, limit, self.watcher)
        self.context.poll()
        reply = answer.reply
        if reply.cut:
            raise _NoAnswer(Fault("other", f"it did not answer within {format_duration(limit)}"))
        if fault := reply.fault or (answer.suspected if '"verdict"' not in reply.message else None):
            raise _NoAnswer(fault)
        if reply.exit_code:
            raise _NoAnswer(
                Fault(
                    "other",
                    f"it exited {reply.exit_code}. {one_line(reply.message[-200:])}".strip(),
                )
            )
        return reply.message

    def _file(self, name: str) -> Attachment:
        """Only what the checkpoint holds: ignored files, such as .env, are not for a judge."""
        workspace = self.context.workspace
        path = os.path.realpath(workspace.cwd / name)
        inside = os.path.relpath(path, workspace.root)
        if inside.startswith("..") or not workspace.checkpoints.entries(
            self.context.trees.disk, inside
        ):
            return Attachment(f"file {name}", "[there is no such file in the tree]")
        return file_exhibit(workspace.root / inside, name)

    def _unfounded(self, verdict: Verdict) -> tuple[str, ...]:
        return tuple(
            r.id
            for r in verdict.rulings
            if r.passed and r.quote.strip() and not self._occurs(r.quote)
        )

    def _occurs(self, quote: str) -> bool:
        case = self.case
        texts = [case.diff, "\n".join(line[1:] for line in case.diff.splitlines()), *case.changed]
        texts += [f"{check.command}\n{check.summary}\n{check.output}" for check in case.checks]
        texts += [each.diff for each in case.findings] + [
            each.text for each in (*case.exhibits, *self._files)
        ]
        if _squeezed(quote) in _squeezed(redact("\n".join(texts))):
            return True
        checkpoints = self.context.workspace.checkpoints
        longest = max(quote.splitlines(), key=len).strip()
        found = checkpoints.attempt(
            "grep", "-lIzF", "-e", longest, self.context.trees.disk
        ).stdout.split(b"\0")[:-1]
        contents = (checkpoints.git("cat-file", "blob", os.fsdecode(name)) for name in found[:20])
        return any(
            _squeezed(quote) in _squeezed(content.decode(errors="replace")) for content in contents
        )


def _squeezed(text: str) -> str:
    return "".join(text.split())
