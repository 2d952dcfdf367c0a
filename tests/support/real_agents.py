"""The pinned claude, pi and codex, each aimed at a ModelServer: scratch HOME, dummy key, telemetry off.

with ModelServer([{"shell": "touch ok"}, {"text": "Done."}]) as model:
    repo.run("wrap", "--verify", "test -f ok", "--", "claude", env=aim("claude", model))
"""

import json
import os
from pathlib import Path

from tests.support.tools import OUTER_ENVIRONMENT, TOOLS, need

AGENTS = ("claude", "pi", "codex")
KEY = "dummy-key-for-tests"
JUDGE = "You are an independent judge"  # in every request for a verdict, and in no other
# Dollars for a million tokens, as pi is told them. Claude knows its own prices; Codex reports none.
PI_PRICES = {"input": 3, "output": 15, "cacheRead": 0, "cacheWrite": 0}

_CODEX_CONFIG = """\
model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = {{ plugins = false, apps = false, unbounded_connection_retries = false }}

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
wire_api = "responses"
env_key = "SCRIPTED_API_KEY"
request_max_retries = 0
stream_max_retries = 0
"""


def program(name):
    """The full path of claude, pi, codex, node or npx."""
    need("agents/installed")
    return TOOLS / "agents/bin" / name


def aim(name, model):
    """Writes the CLI's settings into the test's scratch HOME, and returns the variables to add to its environment."""
    assert str(Path.home()) != OUTER_ENVIRONMENT.get("HOME"), "an agent CLI must never see the real home"
    variables = {"claude": _claude, "pi": _pi, "codex": _codex}[name](model.url)
    return {**variables, "PATH": f"{program(name).parent}:{os.environ['PATH']}", "npm_config_offline": "true"}


def write_in_home(name, content):
    file = Path.home() / name
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(content if isinstance(content, str) else json.dumps(content))
    return file


def _claude(url):
    return {
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": KEY,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
        "DISABLE_TELEMETRY": "1",
    }


def _pi(url):
    provider = {"baseUrl": url, "api": "anthropic-messages", "apiKey": KEY, "models": [{"id": "m", "cost": PI_PRICES}]}
    write_in_home(".pi/agent/models.json", {"providers": {"scripted": provider}})
    settings = {"defaultProvider": "scripted", "defaultModel": "m", "retry": {"enabled": False}}
    write_in_home(".pi/agent/settings.json", settings)
    return {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"}


def _codex(url):
    write_in_home(".codex/config.toml", _CODEX_CONFIG.format(url=url))
    return {"SCRIPTED_API_KEY": KEY}


def judge_step(verdict="done", reason="looks right", **more):
    """A step that answers only the judge."""
    return {"when": JUDGE, "text": json.dumps({"verdict": verdict, "reason": reason}), **more}
