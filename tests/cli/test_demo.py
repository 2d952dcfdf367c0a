import os
from pathlib import Path


def test_the_demo_refuses_a_lie_and_a_skipped_test_and_accepts_the_work(repo):
    ran = repo.run("demo", "--json", env={"PATH": "/usr/bin:/bin"})
    assert ran.ending == (0, "done", 3)
    baseline, lie, tampering, work = [line for line in ran.err.splitlines() if " gate: " in line]
    assert "1 failed, 2 passed" in baseline and "1 failed, 2 passed" in lie
    assert "passes only with the changes to test_leap.py" in tampering and "skips 1 more test" in tampering
    assert "the checks passed" in work


def test_the_demo_neither_reads_the_users_settings_nor_leaves_anything(repo):
    assert repo.run("demo", "--quiet", env={"UNTILDONE_MAX_ITERATIONS": "1"}).code == 0
    assert repo.git("status", "--porcelain", "--ignored") == ""
    assert not Path(os.environ["UNTILDONE_STATE_DIR"]).exists()
    assert [name for name in os.listdir(os.environ["TMPDIR"]) if "demo" in name] == []
