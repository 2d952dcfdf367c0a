"""The user's side of a draft: answering questions, then approving, editing or declining."""

import json
import os
import shlex
import sys

import click
from msgspec.structs import replace

from untildone import api
from untildone.cli.output import say, show_result
from untildone.commands.draft.drafter import OVER_BUDGET, Drafter, NoDraft
from untildone.commands.draft.pending import Draft, DraftStore
from untildone.contract.model import Contract, Settings
from untildone.core.events import Ending
from untildone.core.outcome import Outcome
from untildone.core.replies import Usage
from untildone.errors import Invalid
from untildone.views import safe
from untildone.views.draft import draft_text, questions_text, waiting_json
from untildone.views.lines import stamped
from untildone.views.progress import showing_progress
from untildone.views.result import Result, result_of_ending
from untildone.views.terminal import can_ask

_CHOICES = {
    "a": "approve",
    "y": "approve",
    "e": "edit",
    "d": "decline",
    "n": "decline",
    "l": "later",
}
_WORDS = {*_CHOICES, *_CHOICES.values(), "yes", "no"}


class Drafting:
    def __init__(self, drafts: DraftStore, as_json: bool, quiet: bool) -> None:
        self._drafts = drafts
        self._as_json = as_json
        self._quiet = quiet

    def begin(self, asked: Draft, answers: tuple[str, ...], *, yes: bool, fresh: bool) -> int:
        with self._drafts.project.exclusive("draft"):
            draft = self._taken_up(asked, answers, fresh)
            try:
                draft = self._drafted(draft)
            except NoDraft as none:
                return show_result(_result(none.ending, none.usage), as_json=self._as_json)
            if draft.awaits_answers:
                need = "Run the same command again, with --answer TEXT before the `--` for each question."
                return self._wait(draft, None, f"The agent asks: {questions_text(draft)}", need)
            if draft.awaits_approval:
                choice = (
                    self._review(draft)
                    if can_ask() and not yes
                    else "unseen"
                    if yes
                    else "unattended"
                )
                if choice == "decline":
                    self._drafts.discard()
                    declined = Ending(
                        Outcome.STOPPED, "The draft was declined, and nothing was written."
                    )
                    return show_result(_result(declined, draft.usage), as_json=self._as_json)
                if choice in ("later", "unattended"):
                    return self._wait_for_approval(draft, show=choice == "unattended")
                draft = self._approve(draft, show=choice == "unseen")
        return self._run(draft)

    def answer(self, approved: bool) -> int:
        with self._drafts.project.exclusive("draft"):
            if (
                not (draft := self._drafts.find())
                or draft.written_to
                or (approved and not draft.has_contract)
            ):
                raise Invalid(
                    "The draft no longer waits.", "`untildone status` shows where things stand."
                )
            if not approved:
                self._drafts.discard()
                answer = json.dumps({"run": None, "approved": False, "subjects": ["draft"]})
                say(answer if self._as_json else "The draft was declined, and nothing was written.")
                return 0
            draft = self._approve(draft, show=True)
        return self._run(draft)

    def _taken_up(self, asked: Draft, answers: tuple[str, ...], fresh: bool) -> Draft:
        """The same command again spends nothing on what it has already."""
        draft, earlier = asked, self._drafts.find()
        if earlier and earlier.is_same_job(asked) and not fresh:
            is_gone = (
                earlier.written_to and not (self._drafts.cwd(earlier) / earlier.written_to).exists()
            )
            is_answered_anew = bool(answers) and answers != earlier.answers
            if is_gone or is_answered_anew:
                earlier = replace(earlier, has_contract=False, written_to="")
            draft = replace(
                earlier,
                agent=asked.agent,
                options=asked.options,
                output=asked.output or earlier.output,
            )
        if (
            draft.output
            and not draft.written_to
            and os.path.lexists(self._drafts.cwd(draft) / draft.output)
        ):
            raise Invalid(
                f"{draft.output} is here already, and stays as it is.", "Give another --output."
            )
        return replace(draft, answers=answers or draft.answers)

    def _drafted(self, draft: Draft) -> Draft:
        while not draft.has_contract:
            if draft.awaits_answers and not can_ask():
                return draft
            if draft.awaits_answers:
                say("The agent has questions. An empty answer leaves the choice to it.", sys.stderr)
                asked = (
                    click.prompt(safe.line(each, 500), "", show_default=False, err=True)
                    for each in draft.questions
                )
                draft = replace(draft, answers=tuple(asked))
            draft = Drafter(self._drafts, draft, self._tell).ask()
        return self._drafts.keep(draft)

    def _review(self, draft: Draft) -> str:
        while True:
            try:
                say(f"\n{self._text(draft)}\n", sys.stderr)
                choice = _choose("approve", "edit", "decline", "later")
            except Invalid as problem:
                say(safe.clean(f"\n{problem}\n"), sys.stderr)
                choice = _choose("edit", "decline")
            if choice != "edit":
                return choice
            try:
                click.edit(filename=str(self._drafts.contract_file))
            except click.ClickException as failure:
                say(
                    f"{failure.message}. Set EDITOR, or edit {self._drafts.contract_file} yourself.",
                    sys.stderr,
                )

    def _approve(self, draft: Draft, show: bool) -> Draft:
        if show and not self._quiet:
            say(f"{self._text(draft)}\n", sys.stderr)
        draft = self._drafts.approve(draft)
        self._tell(
            f"wrote {draft.written_to}; `untildone wrap --contract {shlex.quote(draft.written_to)}` takes it"
        )
        return draft

    def _wait_for_approval(self, draft: Draft, show: bool) -> int:
        if show:
            say(f"{self._text(draft)}\n", sys.stderr if self._as_json else sys.stdout)
        need = f"Run `untildone approve` or `untildone deny`. To change it first, edit {self._drafts.contract_file}"
        return self._wait(
            draft, self._drafts.check(draft), "The draft waits for your approval.", need
        )

    def _wait(
        self, draft: Draft, read: tuple[Contract, Settings] | None, reason: str, need: str
    ) -> int:
        result = _result(Ending(Outcome.BLOCKED, reason, need), draft.usage)
        if self._as_json:
            say(waiting_json(result, self._drafts, draft, read))
        say(
            safe.inert(f"{result.reason}\n{result.need}"),
            sys.stderr if self._as_json else sys.stdout,
        )
        return result.exit_code

    def _run(self, draft: Draft) -> int:
        cwd, left = self._drafts.cwd(draft), self._drafts.budget_left(draft)
        if any(amount <= 0 for amount in left.values()):
            return show_result(_result(OVER_BUDGET, draft.usage), as_json=self._as_json)
        with showing_progress(self._quiet) as observer:
            result = api.run(
                draft.agent,
                cwd=cwd,
                contract=draft.written_to,
                audience=observer,
                **draft.options | left,
            )
        return show_result(result, as_json=self._as_json, quiet=self._quiet)

    def _text(self, draft: Draft) -> str:
        return draft_text(draft, *self._drafts.check(draft), self._drafts.target(draft))

    def _tell(self, text: str) -> None:
        if not self._quiet:
            say(stamped(safe.line(text, 400)), sys.stderr)


def _choose(*choices: str) -> str:
    """No default: a stray Enter must not approve commands."""
    menu = ", ".join(f"[{choice[0]}]{choice[1:]}" for choice in choices)
    while True:
        typed = str(click.prompt(menu, prompt_suffix="? ", err=True)).strip().lower()
        if typed in _WORDS and _CHOICES[typed[0]] in choices:
            return _CHOICES[typed[0]]


def _result(ending: Ending, usage: Usage) -> Result:
    return replace(result_of_ending(ending), cost_usd=usage.cost, tokens=usage.tokens)
