import json


def test_the_log_has_every_step_and_no_secret(repo):
    repo.wrap("touch ok # hunter2hunter2xyz", env={"MY_API_TOKEN": "hunter2hunter2xyz"})
    lines = [json.loads(line) for line in repo.folders()[-1].log.read_text().splitlines()]
    assert [line["argv"][-1] for line in lines if line["event"] == "launch"] == ["touch ok # [redacted MY_API_TOKEN]"]
    assert (lines[0]["step"], lines[-1]["step"].startswith("Ending")) == ("RunGate()", True)
