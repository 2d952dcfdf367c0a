import pytest

from untildone.core import endings
from untildone.errors import Busy, Invalid, StorageError


@pytest.mark.parametrize(("kind", "code"), [(Invalid, 5), (Busy, 75), (StorageError, 70)])
def test_a_failed_write_names_its_cause_and_never_says_that_nothing_was_started(kind, code):
    ending = endings.write_failed(kind("Cannot write a.txt: no space left."))
    assert (ending.exit_code, ending.reason) == (code, "Cannot write a.txt: no space left")
    assert "untildone resume" in ending.need


def test_a_failure_cannot_be_made_to_say_done():
    with pytest.raises(ValueError, match="decides that work is done"):
        endings.failed("done", "it looks fine")
