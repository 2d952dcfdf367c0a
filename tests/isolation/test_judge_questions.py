"""Under --isolate, a judge's CLI is confined when it is asked for its version and its login too."""

from tests.support.model_server import ModelServer
from tests.support.real_agents import aim, program


def test_the_questions_are_asked_inside_the_sandbox(repo):
    escapes = 'echo >> "$OUT/escaped"; touch in-the-tree'
    repo.commit({"claude": f'#!/bin/sh\n({escapes}) 2>/dev/null\nexec {program("claude")} "$@"\n'})
    with ModelServer() as model:
        env = aim("claude", model)
        del env["ANTHROPIC_API_KEY"]
        ran = repo.wrap("touch ok", "--isolate", "--judge-cmd", "./claude", judge=None, env=env)
        repo.write("contract.yaml", "verifyCommand: make\nisolate: true\njudgeCmd: ./claude\n")
        examined = repo.run("doctor", env={**env, "PI_OFFLINE": "1", "PI_TELEMETRY": "0"})
    assert ran.ending == (2, "invalid", 0)
    assert "claude is not logged in" in ran.err and "claude is not logged in" in examined.out
    assert (repo.count("escaped"), repo.has("in-the-tree"), model.requests) == (0, False, [])
