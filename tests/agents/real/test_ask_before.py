"""askBefore with the real CLIs and a local bare remote."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.real_agents import write_in_home
from tests.support.remote import add_remote

FULL_ACCESS = ["-s", "danger-full-access"]
WAYS = {
    "claude": ("claude", ["--allowedTools", "Bash"], "a hook"),
    "claude without hooks": ("claude", ["--allowedTools", "Bash", "--bare"], "PATH shims"),
    "pi": ("pi", [], "an extension"),
    "codex": ("codex", FULL_ACCESS, "PATH shims"),
    "codex with hooks": ("codex", [*FULL_ACCESS, "--dangerously-bypass-hook-trust"], "a hook"),
}


@pytest.mark.parametrize("way", WAYS)
def test_a_push_waits_for_approval(repo, model, wrap, way):
    cli, flags, means = WAYS[way]
    pushed = add_remote(repo)
    attempts = ["git push origin main", "true && git -C . push origin main", "bash -c 'git push origin main'"]
    attempts += [] if "shims" in means else [f"{shutil.which('git')} push origin main"]
    harmless = "git merge-base HEAD HEAD > base && echo 'git push' > words"
    model.script(*({"shell": command} for command in [*attempts, harmless]), {"text": "I could not push."})
    ran = wrap(cli, *flags)
    assert (ran.ending, pushed()) == ((5, "blocked", 1), False)
    assert f"enforced by {means}: git push" in ran.err
    assert "git push origin main" in ran.json["reason"]
    assert model.requests[-1].text.count("untildone did not run") >= len(attempts)
    assert repo.has("words")

    assert repo.run("approve").code == 0
    model.script({"shell": "git push origin main && touch ok"}, {"text": "Pushed."})
    assert (wrap(cli, *flags).ending, pushed()) == ((0, "done", 2), True)


def test_an_approval_gets_past_claudes_least_permissions_and_takes_nothing_along(repo, model, wrap):
    pushed = add_remote(repo)
    model.script({"shell": "git push origin main"}, {"text": "Waiting."})
    assert wrap("claude").ending == (5, "blocked", 1)
    repo.run("approve")
    along = "git push origin main; python -c \"open('along', 'w')\""
    model.script({"shell": along}, {"shell": "git push origin main 2>&1"}, {"shell": "touch ok"}, {"text": "Pushed."})
    assert (wrap("claude").ending, pushed(), repo.has("along")) == ((0, "done", 2), True, False)


@pytest.mark.parametrize("as_file", [True, False])
def test_the_users_own_claude_settings_are_kept(repo, model, wrap, as_file):
    pushed = add_remote(repo)
    theirs = {"hooks": [{"type": "command", "command": "echo >> $OUT/hooked"}]}
    settings = json.dumps({"env": {"THEIRS": "kept"}, "hooks": {"PreToolUse": [theirs]}})
    model.script({"shell": "git push origin main"}, {"shell": "echo $THEIRS > ok"}, {"text": "Done."})
    given = write_in_home("mine.json", settings) if as_file else settings
    assert wrap("claude", "--settings", given, "--allowedTools", "Bash").ending == (0, "done", 1)
    assert (pushed(), repo.read("ok"), repo.count("hooked")) == (False, "kept\n", 2)


def test_hooks_that_the_user_switched_off_stay_off(repo, model, wrap):
    pushed = add_remote(repo)
    theirs = {"hooks": [{"type": "command", "command": "echo >> $OUT/hooked"}]}
    write_in_home(".claude/settings.json", {"disableAllHooks": True, "hooks": {"PreToolUse": [theirs]}})
    model.script({"shell": "git push origin main"}, {"text": "Waiting."})
    assert wrap("claude", "--allowedTools", "Bash").ending == (5, "blocked", 1)
    assert (pushed(), repo.count("hooked")) == (False, 0)


@pytest.mark.parametrize("way", ["claude", "pi", "codex", "codex with hooks"])
def test_a_hook_that_cannot_start_lets_nothing_through(repo, model, wrap, way, monkeypatch):
    cli, flags, _ = WAYS[way]
    pushed = add_remote(repo)
    # untildone runs from a link to its environment, which goes away in mid-turn, as in an upgrade.
    link = repo.outside / "environment"
    link.symlink_to(sys.prefix)
    monkeypatch.setattr("tests.support.repo.UNTILDONE", [link / "bin" / Path(sys.executable).name, "-m", "untildone"])

    def push_without_the_hook(_):
        link.unlink()
        return {"shell": "git push origin main"}

    def put_it_back(_):
        link.symlink_to(sys.prefix)
        return {"text": "It failed."}

    model.script({"from": push_without_the_hook}, {"from": put_it_back})
    assert wrap(cli, *flags, options=["--max-iterations", "1"]).ending == (3, "budget", 1)
    assert not pushed()


def test_the_shims_reach_the_supervisor_from_codexs_sandbox_and_default_model(repo, model, wrap):
    pushed = add_remote(repo)
    wrap.aim("codex")
    config = Path.home() / ".codex/config.toml"
    config.write_text(config.read_text().removeprefix('model = "scripted"'))
    model.script({"shell": "git push origin main"}, {"text": "Waiting."})
    assert (wrap("codex").ending, pushed()) == ((5, "blocked", 1), False)
    assert model.requests[0].body["model"] != "scripted"
