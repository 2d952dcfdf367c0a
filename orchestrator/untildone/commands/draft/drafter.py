"""Asking the agent, read-only, until it gives a usable contract, questions or a refusal."""

import contextlib
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec.structs import replace

from untildone.agents.adapter import Job
from untildone.agents.call import Answer, Watcher, call
from untildone.agents.registry import identify
from untildone.commands.draft.answer import MOST_QUESTIONS, Proposal, read_proposal
from untildone.commands.draft.pending import Draft, DraftStore
from untildone.commands.request import Request, resolve
from untildone.contract import keys
from untildone.contract.defaults import read_defaults
from untildone.contract.drafted import contract_yaml
from untildone.contract.model import Settings
from untildone.contract.survey import propose_tests
from untildone.contract.yaml_writer import as_yaml
from untildone.core.events import Ending
from untildone.core.outcome import Outcome
from untildone.core.phrases import format_duration
from untildone.core.policies.tasks.board import proves_test_first
from untildone.core.replies import Cut, Usage
from untildone.errors import Invalid
from untildone.loop.recovery import recover_crashed_runs
from untildone.loop.signals import Signals
from untildone.system import git
from untildone.system.paths import private_dir, write_atomically
from untildone.system.secrets import redact
from untildone.system.templates import OVERRIDES, Templates
from untildone.system.text import one_line
from untildone.workspace.workspace import Workspace

TRIES = 3
FILES_SHOWN = 200
_NEED_A_CONTRACT = ("jobs", "race", "rivals")
OVER_BUDGET = Ending(
    Outcome.BUDGET, "Drafting used up the budget.", "Raise --max-cost or --max-tokens."
)


class NoDraft(Exception):
    def __init__(self, ending: Ending, usage: Usage) -> None:
        self.ending = ending
        self.usage = usage


class Drafter:
    def __init__(self, drafts: DraftStore, draft: Draft, tell: Callable[[str], None]) -> None:
        """Makes every refusal that needs no draft, before anything is spent."""
        self._drafts = drafts
        self._draft = draft
        self._tell = tell
        self._cwd = drafts.cwd(draft)
        self._agent = identify(draft.agent)
        self._signals = Signals()
        keys.convert(draft.keys | draft.options)
        options = {
            name: value for name, value in draft.options.items() if name not in _NEED_A_CONTRACT
        }
        self._settings: Settings = resolve(
            Request(draft.agent, self._cwd, None, options | {"verify": "true"})
        )[1]

    def ask(self) -> Draft:
        """The draft, kept, with a contract or with questions. Raises `NoDraft`."""
        self._drafts.keep(self._draft)  # the user's answers outlive a failure
        shutil.rmtree(self._drafts.folder / "calls", ignore_errors=True)
        complaint = last = ""
        for attempt in range(1, TRIES + 1):
            self._tell(
                f"asking again: {complaint}"
                if complaint
                else f"{self._agent.name} is drafting, read-only"
            )
            self._drafts.contract_file.unlink(missing_ok=True)
            try:
                last = self._call(self._job(attempt, complaint, last))
                return self._drafts.keep(self._accept(read_proposal(last)))
            except Invalid as problem:
                complaint = str(problem).replace(str(self._drafts.contract_file), "draft")
                last = (
                    self._drafts.contract_file.read_text("utf-8")
                    if self._drafts.contract_file.exists()
                    else last
                )
        reason = f"{self._agent.name} gave no usable draft in {TRIES} tries. The last: {one_line(complaint, 600)}"
        need = f"Its answers are in {self._drafts.folder / 'calls'}. Try another agent, or `untildone init`."
        raise self._ended(Outcome.AGENT_ERROR, reason, need)

    def _accept(self, proposal: Proposal) -> Draft:
        draft = self._draft
        if proposal.refusal:
            reason = f"The goal cannot be made checkable: {proposal.refusal}"
            raise self._ended(
                Outcome.INVALID, reason, "Say what would show that it is done, and draft again."
            )
        if proposal.contract is None:
            if draft.answers:
                raise Invalid(
                    "Questions were asked already.", "Draft with what you know, or refuse."
                )
            return replace(draft, questions=proposal.questions)
        text = contract_yaml(proposal.contract, draft.keys, read_defaults(self._cwd))
        write_atomically(self._drafts.contract_file, text.encode())
        contract, _ = self._drafts.check(draft)
        if contract.mode == "dev" and any(task.status != "pending" for task in contract.tasks):
            raise Invalid("A drafted task has no status yet.", "Leave it out.")
        if proves_test_first(contract) and all(task.phase != "red" for task in contract.tasks):
            raise Invalid(
                "The work is test-first, and the plan has no red task.",
                "Add one, or set tdd to false.",
            )
        return replace(draft, has_contract=True)

    def _job(self, attempt: int, complaint: str, last: str) -> Job:
        draft, root = self._draft, self._drafts.project.root
        scratch = private_dir(self._drafts.folder / "calls" / str(attempt))
        tests = propose_tests(self._cwd)
        try:
            prompt = Templates(self._cwd / OVERRIDES, root / OVERRIDES).render(
                "draft.md.j2",
                intent=draft.intent,
                questions=draft.questions,
                answers=draft.answers,
                most_questions=MOST_QUESTIONS,
                fixed=as_yaml(_by_name(draft.keys)) if draft.keys else "",
                folder=str(self._cwd),
                files=_listing(self._cwd),
                tests=tests.command if tests else "",
                has_tools=self._agent.profile.reads_tree,
                has_judge=self._settings.has_judge,
                complaint=complaint,
                last=last,
            )
        except Invalid as broken:  # the user's to mend, not the agent's
            raise self._ended(Outcome.INVALID, broken.cause, broken.remedy) from None
        (scratch / "prompt.md").write_text(redact(prompt), encoding="utf-8")
        return Job(scratch / "prompt.md", self._cwd, scratch, readable=root)

    def _call(self, job: Job) -> str:
        limit = min(self._settings.timeout, self._settings.max_time)
        if self._poll() == "budget":
            raise self._over_budget()
        with self._signals.handled(), self._read_only() as undone:
            answer = call(
                self._agent.profile,
                self._agent.consult(job),
                job,
                limit,
                Watcher(self._poll, self._spent),
            )
        self._end_if_hopeless(answer, limit)
        reply = answer.reply
        if undone:
            self._tell(undone[0])
            raise Invalid(undone[0], "Draft without changing any file.")
        if reply.fault or reply.exit_code:
            why = (
                reply.fault.message
                if reply.fault
                else f"exit {reply.exit_code}. {one_line(reply.message[-300:])}"
            )
            raise Invalid(f"The call failed: {why}")
        return reply.message.replace(
            job.prompt_file.read_text(encoding="utf-8").strip(), ""
        )  # an echo says nothing

    def _end_if_hopeless(self, answer: Answer, limit: float) -> None:
        reply = answer.reply
        if self._signals.received:
            raise NoDraft(
                Ending(Outcome.INTERRUPTED, "Interrupted.", "", self._signals.received),
                self._draft.usage,
            )
        if reply.cut == "budget":
            raise self._over_budget()
        if reply.cut:
            raise self._ended(
                Outcome.AGENT_ERROR,
                f"There was no draft within {format_duration(limit)}.",
                "Raise --timeout.",
            )
        fault = reply.fault or (answer.suspected if "{" not in reply.message else None)
        if fault and (fault.is_fatal or fault.kind == "limit"):
            outcome = Outcome.AGENT_ERROR if fault.is_fatal else Outcome.LIMITED
            reason = f"{self._agent.name} cannot draft: {fault.message}."
            raise self._ended(outcome, reason, fault.remedy or "Run the same command again later.")

    @contextlib.contextmanager
    def _read_only(self) -> Iterator[list[str]]:
        """Nothing keeps an unknown command from writing, so what it changes is undone, and said in the list."""
        undone: list[str] = []
        if self._agent.profile.isolates:
            yield undone
            return
        project = self._drafts.project
        recover_crashed_runs(project)
        with project.exclusive():
            checkpoints = Workspace.in_place(project, self._draft.subdir).checkpoints
            checkpoints.prepare()
            checkpoints.recover()
            before = checkpoints.first_snapshot()
            try:
                yield undone
            finally:
                after = checkpoints.thorough_snapshot()
                if changed := ", ".join(
                    change.path for change in checkpoints.changes(before, after)[:5]
                ):
                    checkpoints.restore(after, before)
                    undone.append(
                        f"Drafting changed {changed}; that was undone, and is in checkpoint {after[:12]}."
                    )

    def _poll(self) -> Cut | None:
        usage, settings = self._draft.usage, self._settings
        caps = ((usage.cost or 0, settings.max_cost), (usage.tokens, settings.max_tokens))
        is_spent = any(cap and used >= cap for used, cap in caps)
        return "halt" if self._signals.received else "budget" if is_spent else None

    def _spent(self, usage: Usage) -> None:
        self._draft = replace(self._draft, usage=self._draft.usage + usage)

    def _over_budget(self) -> NoDraft:
        return self._ended(OVER_BUDGET.outcome, OVER_BUDGET.reason, OVER_BUDGET.need)

    def _ended(self, outcome: Outcome, reason: str, need: str) -> NoDraft:
        return NoDraft(Ending(outcome, reason, need), self._draft.usage)


def _by_name(fields: dict[str, object]) -> dict[str, object]:
    return {key.name: fields[key.field] for key in keys.KEYS if key.field in fields}


def _listing(cwd: Path) -> list[str]:
    """The shallowest files, which say most about a project."""
    listed = git.ask(cwd, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split(
        "\0"
    )
    paths = sorted(filter(None, listed), key=lambda path: (path.count("/"), path))
    paths = paths or sorted(each.name for each in cwd.iterdir() if each.name != ".git")
    more = [f"and {len(paths) - FILES_SHOWN:,} more"] if len(paths) > FILES_SHOWN else []
    return [one_line(path) for path in paths[:FILES_SHOWN]] + more
