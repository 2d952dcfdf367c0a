"""What keeps proved work from being handed over."""

from untildone.core.events import Ending
from untildone.core.outcome import Outcome


class Obstacle(Exception):
    def __init__(self, outcome: Outcome, reason: str, need: str) -> None:
        self.ending = Ending(outcome, f"the work is proved, but {reason}", need)
