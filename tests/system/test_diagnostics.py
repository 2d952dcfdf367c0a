import json
import sys
from pathlib import Path


def test_the_log_has_every_step_and_no_secret(repo):
    repo.wrap("touch ok # hunter2hunter2xyz", env={"MY_API_TOKEN": "hunter2hunter2xyz"})
    lines = [json.loads(line) for line in repo.folders()[-1].log.read_text().splitlines()]
    assert [line["argv"][-1] for line in lines if line["event"] == "launch"] == ["touch ok # [redacted MY_API_TOKEN]"]
    assert (lines[0]["step"], lines[-1]["step"].startswith("Ending")) == ("RunGate()", True)


def test_a_log_that_cannot_be_loaded_in_mid_turn_stops_nothing_and_loses_no_line(repo, monkeypatch):
    link = repo.outside / "environment"  # goes away for a while, as in an upgrade
    link.symlink_to(sys.prefix)
    monkeypatch.setattr("tests.support.repo.UNTILDONE", [link / "bin" / Path(sys.executable).name, "-m", "untildone"])
    assert repo.wrap(f"mv {link} $OUT/away; sleep 2; mv $OUT/away {link}; touch ok").ending == (0, "done", 1)
    assert json.loads(repo.folders()[-1].log.read_text().splitlines()[0])["step"] == "RunGate()"
