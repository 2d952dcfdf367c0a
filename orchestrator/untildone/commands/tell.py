"""`untildone tell`."""

from untildone.commands.console import say
from untildone.commands.steering import steer
from untildone.core.events import Told
from untildone.errors import Invalid
from untildone.store.runs import Run
from untildone.views.terminal.messages import why_finished, with_next_step

_LONGEST_MESSAGE = 8000


def tell_agent(run: Run, text: str) -> None:
    """Record a message for the run's next prompts."""
    if not text.strip() or len(text) > _LONGEST_MESSAGE:
        cause = f"A message has 1 to {_LONGEST_MESSAGE:,} characters."
        raise Invalid(cause, "Put a long one in a file, and name it.")
    steer(run.folder, Told(text.strip()))
    say(with_next_step("Noted." if why_finished(run.state) else "The next turn will see it.", run))
