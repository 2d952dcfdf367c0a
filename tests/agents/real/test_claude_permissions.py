"""What the permissions that untildone adds let the real claude do, and what they do not."""

import json

import pytest


def denied(repo):
    lines = (repo.folders()[-1].call_dir(1) / "output.log").read_text().split("\n")
    result = next(json.loads(line) for line in lines if '"permission_denials"' in line)
    return [denial["tool_input"].get("command") or denial["tool_name"] for denial in result["permission_denials"]]


CHECKS = {
    "python -m pytest -q tests": ["python -m pytest tests/test_a.py::test_a -x", "python -m pytest -q 2>&1 | tail -5"],
    "cd tests && MODE=ci pytest -q -k 'a or b' | tee ../log": ["MODE=ci pytest -x"],
    'python -c "import os, sys; sys.exit(len(os.sep))"': [],
    "./check.sh --all; ./check.sh tests/*.py": [],
    'test "$(./check.sh count)" = 3': [],
    "./check.sh one > log 2>&1\n[ -f ok ]": [],
    "for part in a b; do ./check.sh $part; done": [],
}


@pytest.mark.parametrize("verify", CHECKS)
def test_it_may_run_the_check_and_no_more(repo, model, wrap, verify):
    repo.commit({"tests/test_a.py": "def test_a():\n    assert False\n", "check.sh": "#!/bin/sh\nexit 1\n"})
    others = ["python -c 'print(1)'", "bash -c 'make x'", "python -m venv v"]
    model.script(*({"shell": command} for command in [verify, *CHECKS[verify], *others]), {"text": "Looked."})
    ran = wrap("claude", verify=verify, options=["--max-iterations", "1"])
    assert denied(repo) == others
    assert "added --permission-mode acceptEdits --allowedTools" in ran.err
    assert "bypass" not in ran.err


def test_it_may_read_the_full_log(repo, model, wrap):
    def read_the_log(request):
        [log] = repo.folders()[-1].path.glob("checks/*/*.log")
        assert str(log) in request.text
        return {"tool": "Read", "input": {"file_path": str(log), "offset": 2500, "limit": 1}}

    (repo.outside / "other").write_text("not for the agent")
    elsewhere = {"tool": "Read", "input": {"file_path": str(repo.outside / "other")}}
    model.script({"from": read_the_log}, elsewhere, {"text": "Read."})
    wrap("claude", verify="seq -f 'line-%g-of-many' 5000; false", options=["--max-iterations", "1"])
    assert "line-2500-of-many" not in model.requests[0].text
    assert "line-2500-of-many" in model.requests[1].text
    assert denied(repo) == ["Read"]
