import os
import subprocess

import pytest

from untildone.system.reaping import MARKER, started_by_us


@pytest.mark.parametrize(
    ("marker", "found"),
    [("abcd", True), ("abcd-01", True), ("outer", True), ("abcd-02", False), ("abc", False), ("", False), ("-", False)],
)
def test_only_a_whole_mark_makes_a_process_ours(marker, found):
    environment = {**os.environ, MARKER: "outer-00 abcd-01"}
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, env=environment) as marked:
        ours = started_by_us(descendants=False, marker=marker)
    assert (marked.pid in ours, os.getppid() in ours) == (found, False)
