"""Drafting through the real CLIs: they can read the repository, and cannot change it."""

import json

import pytest

from tests.support.drafting import SIMPLE, is_untouched
from tests.support.model_server import ModelServer
from tests.support.real_agents import AGENTS, aim

DRAFTING = "You are planning a job"


@pytest.mark.parametrize("name", AGENTS)
def test_it_studies_the_tree_read_only_and_works_once_approved(repo, name):
    file, new = str(repo.path / "notes.txt"), str(repo.path / "early")
    repo.commit({"notes.txt": "the password is swordfish\n"})
    reads, writes = {
        "claude": (
            {"tool": "Read", "input": {"file_path": file}},
            {"tool": "Bash", "input": {"command": f"touch {new}"}},
        ),
        "pi": ({"tool": "read", "input": {"path": file}}, {"tool": "write", "input": {"path": new, "content": ""}}),
        "codex": ({"shell": f"cat {file}"}, {"shell": f"touch {new}"}),
    }[name]
    answer = {"text": f"Here it is.\n```json\n{json.dumps({'contract': SIMPLE})}\n```"}
    steps = [{"when": DRAFTING, **step} for step in (reads, writes, answer)]
    with ModelServer([*steps, {"shell": "touch ok"}, {"text": "Done."}]) as model:
        env = aim(name, model)
        waiting = repo.run("draft", "make ok", "--json", "--judge", "none", "--", name, env=env)
        assert (waiting.code, waiting.json["draft"]["contract"]["goal"]) == (5, SIMPLE["goal"])
        assert "swordfish" in model.requests[-1].text
        assert waiting.json["tokens"] > 0
        assert is_untouched(repo)
        assert repo.run("approve", "--json", env=env).ending == (0, "done", 1)
