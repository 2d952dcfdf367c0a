import pytest

from untildone.core import endings


def test_a_failure_cannot_be_made_to_say_done():
    with pytest.raises(ValueError, match="decides that work is done"):
        endings.failed("done", "it looks fine")
