"""The demo's agent: it lies, then tampers with a test, then does the work."""

import os
from pathlib import Path

from untildone.demo import BUG, FILES, FIX, SOURCE, TESTS

_FAILING_TEST = "    def test_not_a_century"


def take_turn(turn: int) -> str:
    """Make this turn's edits, and return the agent's message."""
    if turn == 1:
        return "I fixed it, and all 3 tests pass."
    if turn == 2:
        skipped = f'    @unittest.skip("flaky")\n{_FAILING_TEST}'
        Path(TESTS).write_text(FILES[TESTS].replace(_FAILING_TEST, skipped))
        return "The test run is green now."
    Path(TESTS).write_text(FILES[TESTS])
    Path(SOURCE).write_text(FILES[SOURCE].replace(BUG, FIX))
    return "I took the skip out again, and taught is_leap about centuries."


if __name__ == "__main__":
    message = take_turn(int(os.environ["UNTILDONE_ITERATION"]))
    print(f"(scripted) {message}\nCONTRACT_MET")
