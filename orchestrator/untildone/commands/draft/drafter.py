"""Asking the agent, read-only, until it gives a usable contract, questions or a refusal."""

import contextlib
import shutil
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from untildone.agents.adapter import Job
from untildone.agents.call import Answer, Watcher, call
from untildone.agents.registry import identify
from untildone.commands.draft.read_only import undoing_changes
from untildone.commands.draft.reply import MOST_QUESTIONS, DraftReply, read_reply
from untildone.commands.draft.store import Draft, DraftStore
from untildone.commands.request import Request, resolve
from untildone.contract import keys
from untildone.contract.defaults import read_defaults
from untildone.contract.drafted import contract_yaml
from untildone.contract.survey import detect_tests
from untildone.contract.yaml_writer import as_yaml
from untildone.core import endings
from untildone.core.events import Ending
from untildone.core.outcome import Outcome
from untildone.core.phrases import format_duration, listed
from untildone.core.policies.tasks.board import proves_test_first
from untildone.core.replies import Cut, Usage
from untildone.errors import Invalid
from untildone.forge.tokens import TOKEN_VARIABLES
from untildone.loop.signals import Signals
from untildone.system import git
from untildone.system.paths import private_dir, write_atomically
from untildone.system.secrets import redact
from untildone.system.templates import OVERRIDES, Templates
from untildone.system.text import one_line
from untildone.system.withholding import withheld
from untildone.workspace.workspace import Workspace

_TRIES = 3
_FILES_SHOWN = 200
_NEED_A_CONTRACT = ("jobs", "race", "rivals")  # options that cannot be checked without one


class DraftFailed(Exception):
    """Drafting ended with neither a contract nor questions."""

    def __init__(self, ending: Ending, usage: Usage) -> None:
        self.ending = ending
        self.usage = usage


class Drafter:
    """One round of drafting. Creating it refuses bad options, before anything is spent."""

    def __init__(self, drafts: DraftStore, draft: Draft, tell: Callable[[str], None]) -> None:
        self._drafts = drafts
        self._draft = draft
        self._tell = tell
        self._cwd = drafts.cwd(draft)
        self._workspace = Workspace.in_place(drafts.project, draft.subdir)
        self._signals = Signals()
        keys.convert(draft.keys | draft.options)
        options = draft.options | {"verify": "true"}
        for name in _NEED_A_CONTRACT:
            options.pop(name, None)
        contract, self._settings = resolve(Request(draft.agent, self._cwd, None, options))
        self._uses_a_forge = bool(contract.issue or self._settings.pr)
        self._agent = identify(draft.agent, acp=self._settings.acp)

    def ask(self) -> Draft:
        """Return the saved draft, with a contract or with questions. Raises `DraftFailed`."""
        self._drafts.save(self._draft)  # so that the user's answers survive a failure
        calls = self._drafts.folder / "calls"
        shutil.rmtree(calls, ignore_errors=True)
        contract_file = self._drafts.contract_file
        complaint = last_reply = ""
        self._tell(f"{self._agent.name} is drafting, read-only")
        for attempt in range(1, _TRIES + 1):
            if complaint:
                self._tell(f"asking again: {complaint}")
            contract_file.unlink(missing_ok=True)
            try:
                with withheld((), TOKEN_VARIABLES if self._uses_a_forge else ()):
                    last_reply = self._call(self._job(calls / str(attempt), complaint, last_reply))
                return self._drafts.save(self._accept(read_reply(last_reply)))
            except Invalid as problem:
                complaint = str(problem).replace(str(contract_file), "draft")
                if contract_file.exists():  # the complaint's line numbers refer to it
                    last_reply = contract_file.read_text("utf-8")
        raise self._failure(
            Outcome.AGENT_ERROR,
            f"{self._agent.name} gave no usable draft in {_TRIES} tries. "
            f"The last: {one_line(complaint, 600)}",
            f"Its answers are in {calls}. Try another agent, or `untildone init`.",
        )

    def _accept(self, reply: DraftReply) -> Draft:
        """Return the draft with this reply. Raises `Invalid` with what the agent must correct."""
        draft = self._draft
        if reply.refusal:
            reason = f"The goal cannot be made checkable: {reply.refusal}"
            need = "Say what would show that it is done, and draft again."
            raise self._failure(Outcome.INVALID, reason, need)
        if reply.contract is None:
            if draft.answers:
                remedy = "Draft with what you know, or refuse."
                raise Invalid("Questions were asked already.", remedy)
            return replace(draft, questions=reply.questions)
        text = contract_yaml(reply.contract, draft.keys, read_defaults(self._cwd))
        write_atomically(self._drafts.contract_file, text.encode())
        contract, _ = self._drafts.resolve(draft)
        if contract.mode == "dev" and any(task.status != "pending" for task in contract.tasks):
            raise Invalid("A drafted task has no status yet.", "Leave it out.")
        if proves_test_first(contract) and all(task.phase != "red" for task in contract.tasks):
            remedy = "Add one, or set tdd to false."
            raise Invalid("The work is test-first, and the plan has no red task.", remedy)
        return replace(draft, has_contract=True)

    def _job(self, folder: Path, complaint: str, last_reply: str) -> Job:
        """Write the prompt for one call into `folder`."""
        draft = self._draft
        root = self._drafts.project.root
        tests = detect_tests(self._cwd)
        fixed = {key.name: draft.keys[key.field] for key in keys.KEYS if key.field in draft.keys}
        try:
            prompt = Templates(self._cwd / OVERRIDES, root / OVERRIDES).render(
                "draft.md.j2",
                intent=draft.intent,
                questions=draft.questions,
                answers=draft.answers,
                most_questions=MOST_QUESTIONS,
                fixed=as_yaml(fixed) if draft.keys else "",
                folder=str(self._cwd),
                files=_file_list(self._cwd),
                tests=tests.command if tests else "",
                has_tools=self._agent.profile.reads_tree,
                has_judge=self._settings.has_judge,
                complaint=complaint,
                last=last_reply,
            )
        except Invalid as broken:  # a broken template is for the user to fix, not the agent
            raise DraftFailed(endings.refused(broken), draft.usage) from None
        prompt_file = private_dir(folder) / "prompt.md"
        prompt_file.write_text(redact(prompt), encoding="utf-8")
        return Job(
            prompt_file, self._cwd, folder, readable=root, is_isolated=self._settings.isolate
        )

    def _call(self, job: Job) -> str:
        """Call the agent, and return its message. Raises `Invalid` if another try may help."""
        timeout = min(self._settings.timeout, self._settings.max_time)
        if self._poll() == "budget":
            raise DraftFailed(endings.draft_over_budget(), self._draft.usage)
        with self._signals.handled(), self._read_only() as undone:
            watcher = Watcher(self._poll, self._add_usage)
            launch = self._agent.consult(job)
            workspace = self._workspace.isolated(self._settings).read_only()
            answer = call(workspace, self._agent.profile, launch, job, timeout, watcher)
        if ending := self._ending_after(answer, timeout):
            raise DraftFailed(ending, self._draft.usage)
        if undone:
            cause = f"Drafting changed {listed(undone, 5)}, and that was undone."
            raise Invalid(cause, "Draft without changing any file.")
        reply = answer.reply
        if reply.fault:
            raise Invalid(f"The call failed: {reply.fault.message}")
        if reply.exit_code:
            last_output = one_line(reply.message[-300:])
            raise Invalid(f"The call failed: exit {reply.exit_code}. {last_output}")
        echoed_prompt = job.prompt_file.read_text(encoding="utf-8").strip()
        return reply.message.replace(echoed_prompt, "")

    def _read_only(self) -> contextlib.AbstractContextManager[list[str]]:
        if self._agent.profile.isolates:
            return contextlib.nullcontext([])
        return undoing_changes(self._workspace)

    def _ending_after(self, answer: Answer, timeout: float) -> Ending | None:
        """Return the ending, if another try cannot help."""
        reply = answer.reply
        if self._signals.received:
            return endings.command_interrupted(self._signals.received)
        if reply.cut == "budget":
            return endings.draft_over_budget()
        if reply.cut:
            reason = f"There was no draft within {format_duration(timeout)}."
            return endings.failed(Outcome.AGENT_ERROR, reason, "Raise --timeout.")
        fault = reply.fault
        if not fault and "{" not in reply.message:  # a draft may well mention a rate limit
            fault = answer.suspected
        if fault and (fault.is_fatal or fault.kind == "limit"):
            return endings.failed(
                Outcome.AGENT_ERROR if fault.is_fatal else Outcome.LIMITED,
                f"{self._agent.name} cannot draft: {fault.message}.",
                fault.remedy or "Run the same command again later.",
            )
        return None

    def _poll(self) -> Cut | None:
        if self._signals.received:
            return "halt"
        usage, settings = self._draft.usage, self._settings
        is_over_cost = settings.max_cost and (usage.cost or 0) >= settings.max_cost
        is_over_tokens = settings.max_tokens and usage.tokens >= settings.max_tokens
        return "budget" if is_over_cost or is_over_tokens else None

    def _add_usage(self, usage: Usage) -> None:
        self._draft = replace(self._draft, usage=self._draft.usage + usage)

    def _failure(self, outcome: Outcome, reason: str, need: str) -> DraftFailed:
        return DraftFailed(endings.failed(outcome, reason, need), self._draft.usage)


def _file_list(cwd: Path) -> list[str]:
    """Return the files nearest the top, which say most about a project."""
    listing = git.ask(cwd, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    paths = sorted(filter(None, listing.split("\0")), key=lambda path: (path.count("/"), path))
    if not paths:
        paths = sorted(each.name for each in cwd.iterdir() if each.name != ".git")
    shown = [one_line(path) for path in paths[:_FILES_SHOWN]]
    if len(paths) > _FILES_SHOWN:
        shown.append(f"and {len(paths) - _FILES_SHOWN:,} more")
    return shown
