"""A real CLI as a judge that has commands run."""

import json

from tests.support.real_agents import JUDGE, judge_step


def test_claude_is_shown_what_it_had_run(repo, model, wrap):
    env = wrap.aim("claude")
    model.script({"when": JUDGE, "text": json.dumps({"run": ["expr 6 '*' 7007"]})}, judge_step())
    ran = repo.wrap("touch ok", "--judge-cmd", "claude", "--judge-runs", judge=None, env=env)
    assert ran.ending == (0, "done", 1)
    assert ["42042" in request.text for request in model.requests] == [False, True]
