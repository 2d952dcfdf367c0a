"""`untildone budget`."""

import sys

import click

from untildone.commands.console import say
from untildone.commands.steering import steer
from untildone.core.events import BudgetSet
from untildone.errors import Invalid
from untildone.store.runs import Run
from untildone.views.terminal.messages import with_next_step


def set_budget(run: Run, turns: int, *, confirm: bool) -> None:
    """Set a run's total number of turns. With `confirm`, ask first if there is a terminal."""
    question = f"{turns:,} turns can cost a great deal. Go ahead?"
    if confirm and sys.stdin.isatty() and not click.confirm(question, err=True):
        raise Invalid("The budget stays as it was.")
    used = steer(run.folder, BudgetSet(turns)).budget.spend.turns
    say(with_next_step(f"The budget is {turns:,} turns, of which {used:,} are used.", run))
