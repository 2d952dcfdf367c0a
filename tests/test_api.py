import signal
import threading

import pytest

import untildone


def test_run_returns_the_result_and_reports_events(repo):
    events, handler = [], signal.getsignal(signal.SIGINT)
    result = untildone.run(["touch", "ok"], cwd=repo.path, verify="test -f ok", judge="none", on_event=events.append)
    assert (result.outcome, result.exit_code, result.iterations) == (untildone.Outcome.DONE, 0, 1)
    names = [type(event).__name__ for event in events if type(event).__name__ != "Notice"]
    assert names == ["Started", "Gated", "TurnStarted", "TurnEnded", "Gated", "Ended"]
    assert signal.getsignal(signal.SIGINT) is handler


def test_keys_take_python_values_and_it_works_off_the_main_thread(repo):
    results = []
    keys = {"criteria": [{"text": "there", "exists": "ok"}], "judge": "none", "max_turns": 1, "max_time": 90.5}
    thread = threading.Thread(target=lambda: results.append(untildone.run(["true"], cwd=repo.path, **keys)))
    thread.start()
    thread.join()
    assert (results[0].outcome, results[0].criteria[0].status) == ("budget", "fail")


@pytest.mark.parametrize(("agent", "keys"), [("claude", {}), (["true"], {"verfy": "true"}), (["true"], {})])
def test_bad_usage_raises(repo, agent, keys):
    with pytest.raises(untildone.Invalid):
        untildone.run(agent, cwd=repo.path, **keys)
