"""The user's side of a draft: answering questions, then approving, editing or declining."""

import json
import os
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from untildone.commands.console import say, show_result
from untildone.commands.draft.drafter import Drafter, DraftFailed
from untildone.commands.draft.store import Draft, DraftStore
from untildone.commands.foreground import wrap_in_foreground
from untildone.commands.questions import can_ask
from untildone.contract import keys
from untildone.contract.model import Contract
from untildone.core import endings
from untildone.core.events import Ending
from untildone.core.replies import Usage
from untildone.errors import Invalid
from untildone.store.folders import Project
from untildone.views import sanitize
from untildone.views.result import Result, result_of_ending
from untildone.views.terminal.draft import approval_json, draft_text, questions_json
from untildone.views.terminal.event_lines import timestamped

_SPELLINGS = {
    "approve": ("a", "approve", "y", "yes"),
    "edit": ("e", "edit"),
    "decline": ("d", "decline", "n", "no"),
    "later": ("l", "later"),
}


def new_draft(
    project: Project, intent: str, agent: tuple[str, ...], options: Mapping[str, Any], output: str
) -> Draft:
    """Return a draft for this folder, with the options split between the contract and the run."""
    keys.convert(options)  # refuses bad values
    for_contract: dict[str, Any] = {}
    for_run: dict[str, Any] = {}
    for name, value in options.items():
        if key := keys.key_named(name):
            for_run[key.field] = value
    for field in Contract.__struct_fields__:
        # The contract's file will be in the tree, where the agent could read a hidden check.
        if field in for_run and field != "hidden_verify":
            for_contract[field] = for_run.pop(field)
    return Draft(intent, agent, project.subdir(Path.cwd()), for_contract, for_run, output)


class DraftDialogue:
    """Takes a draft as far as it can go now: to a question, to approval, or through its run."""

    def __init__(self, drafts: DraftStore, *, as_json: bool, quiet: bool) -> None:
        self._drafts = drafts
        self._as_json = as_json
        self._quiet = quiet
        self._text_stream = sys.stderr if as_json else sys.stdout

    def begin(self, asked: Draft, answers: tuple[str, ...], *, yes: bool, fresh: bool) -> int:
        """Do what `untildone draft` does, and return the exit code."""
        with self._drafts.project.exclusive("draft"):
            draft = self._new_or_continued(asked, answers, fresh)
            try:
                draft = self._draft_contract(draft)
            except DraftFailed as failure:
                return self._end(failure.ending, failure.usage)
            if draft.awaits_answers:
                return self._wait_for_answers(draft)
            if draft.awaits_approval:
                if not yes and not can_ask():
                    say(f"{self._text(draft)}\n", self._text_stream)
                    return self._wait_for_approval(draft)
                choice = "approve" if yes else self._review(draft)
                if choice == "decline":
                    self._drafts.discard()
                    return self._end(endings.draft_declined(), draft.usage)
                if choice == "later":
                    return self._wait_for_approval(draft)
                draft = self._approve(draft, show=yes)
        return self._run(draft)

    def answer(self, approved: bool) -> int:
        """Do what `untildone approve` or `deny` does with a draft, and return the exit code."""
        with self._drafts.project.exclusive("draft"):
            draft = self._drafts.find()
            if not draft or draft.written_to or (approved and not draft.has_contract):
                remedy = "`untildone status` shows where things stand."
                raise Invalid("The draft no longer waits.", remedy)
            if not approved:
                self._drafts.discard()
                answer = json.dumps({"run": None, "approved": False, "subjects": ["draft"]})
                say(answer if self._as_json else endings.draft_declined().reason)
                return 0
            draft = self._approve(draft, show=True)
        return self._run(draft)

    def _new_or_continued(self, asked: Draft, answers: tuple[str, ...], fresh: bool) -> Draft:
        """Continue the stored draft if it is the same job, so that nothing is paid for twice."""
        draft = asked
        cwd = self._drafts.cwd(asked)
        earlier = self._drafts.find()
        if earlier and earlier.is_same_job(asked) and not fresh:
            file_is_gone = earlier.written_to and not (cwd / earlier.written_to).exists()
            has_new_answers = answers and answers != earlier.answers
            if file_is_gone or has_new_answers:
                earlier = replace(earlier, has_contract=False, written_to="")
            output = asked.output or earlier.output
            draft = replace(earlier, agent=asked.agent, options=asked.options, output=output)
        if draft.output and not draft.written_to and os.path.lexists(cwd / draft.output):
            cause = f"{draft.output} is here already, and stays as it is."
            raise Invalid(cause, "Give another --output.")
        return replace(draft, answers=answers or draft.answers)

    def _draft_contract(self, draft: Draft) -> Draft:
        """Call the agent until there is a contract, or questions that nobody here can answer."""
        while not draft.has_contract:
            if draft.awaits_answers:
                if not can_ask():
                    return draft
                say("The agent has questions. An empty answer leaves the choice to it.", sys.stderr)
                draft = replace(draft, answers=tuple(map(_ask_user, draft.questions)))
            draft = Drafter(self._drafts, draft, self._tell).ask()
        return self._drafts.save(draft)

    def _review(self, draft: Draft) -> str:
        """Show the draft, and let the user edit it, until they approve, decline or postpone."""
        file = self._drafts.contract_file
        while True:
            try:
                say(f"\n{self._text(draft)}\n", sys.stderr)
                choice = _choose("approve", "edit", "decline", "later")
            except Invalid as problem:
                say(sanitize.clean(f"\n{problem}\n"), sys.stderr)
                choice = _choose("edit", "decline")
            if choice != "edit":
                return choice
            try:
                click.edit(filename=str(file))
            except click.ClickException as failure:
                say(f"{failure.message}. Set EDITOR, or edit {file} yourself.", sys.stderr)

    def _approve(self, draft: Draft, show: bool) -> Draft:
        if show and not self._quiet:
            say(f"{self._text(draft)}\n", sys.stderr)
        draft = self._drafts.approve(draft)
        command = f"untildone wrap --contract {shlex.quote(draft.written_to)}"
        self._tell(f"wrote {draft.written_to}; `{command}` takes it")
        return draft

    def _wait_for_answers(self, draft: Draft) -> int:
        numbered = " ".join(f"({number}) {text}" for number, text in enumerate(draft.questions, 1))
        need = "Run the same command again, with --answer TEXT before the `--` for each question."
        result = _result(endings.blocked(f"The agent asks: {numbered}", need), draft.usage)
        return self._wait(result, questions_json(result, draft.questions))

    def _wait_for_approval(self, draft: Draft) -> int:
        file = str(self._drafts.contract_file)
        need = f"Run `untildone approve` or `untildone deny`. To change it first, edit {file}"
        result = _result(endings.blocked("The draft waits for your approval.", need), draft.usage)
        contract, settings = self._drafts.resolve(draft)
        target = self._drafts.target(draft)
        return self._wait(result, approval_json(result, contract, settings, file, target))

    def _wait(self, result: Result, as_json: str) -> int:
        if self._as_json:
            say(as_json)
        say(sanitize.escape_ci(f"{result.reason}\n{result.need}"), self._text_stream)
        return result.exit_code

    def _run(self, draft: Draft) -> int:
        budget_left = self._drafts.budget_left(draft)
        if any(amount <= 0 for amount in budget_left.values()):
            return self._end(endings.draft_over_budget(), draft.usage)
        options = {**draft.options, **budget_left, "contract": draft.written_to}
        cwd = self._drafts.cwd(draft)
        return wrap_in_foreground(
            draft.agent, options, cwd=cwd, as_json=self._as_json, quiet=self._quiet
        )

    def _end(self, ending: Ending, usage: Usage) -> int:
        return show_result(_result(ending, usage), as_json=self._as_json)

    def _text(self, draft: Draft) -> str:
        contract, settings = self._drafts.resolve(draft)
        target = self._drafts.target(draft)
        return draft_text(contract, settings, draft.agent, target, draft.usage.cost)

    def _tell(self, text: str) -> None:
        if not self._quiet:
            say(timestamped(sanitize.line(text, 400)), sys.stderr)


def _ask_user(question: str) -> str:
    return str(click.prompt(sanitize.line(question, 500), "", show_default=False, err=True))


def _choose(*choices: str) -> str:
    """Ask until one of `choices` is typed. There is no default, so Enter approves nothing."""
    menu = ", ".join(f"[{choice[0]}]{choice[1:]}" for choice in choices)
    while True:
        typed = str(click.prompt(menu, prompt_suffix="? ", err=True)).strip().lower()
        for choice in choices:
            if typed in _SPELLINGS[choice]:
                return choice


def _result(ending: Ending, usage: Usage) -> Result:
    return replace(result_of_ending(ending), cost_usd=usage.cost, tokens=usage.tokens)
