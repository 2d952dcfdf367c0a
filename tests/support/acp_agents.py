"""The pinned copilot and qwen, each aimed at a ModelServer: scratch HOME, dummy key, telemetry off."""

import os
from pathlib import Path

from tests.support.real_agents import KEY, program, write_in_home
from tests.support.tools import OUTER_ENVIRONMENT, need


def aim(name, model):
    """Writes the CLI's settings into the test's scratch HOME, and returns the variables to add to its environment."""
    assert str(Path.home()) != OUTER_ENVIRONMENT.get("HOME"), "an agent CLI must never see the real home"
    installed = need("acp-agents/installed").parent
    path = f"{installed / 'bin'}:{program('node').parent}:{os.environ['PATH']}"
    variables = _copilot(model.url, installed) if name == "copilot" else _qwen(model.url)
    return {**variables, "PATH": path, "npm_config_offline": "true"}


def _copilot(url, installed):
    return {
        "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
        "COPILOT_PROVIDER_API_KEY": KEY,
        "COPILOT_MODEL": "scripted",
        "COPILOT_OFFLINE": "true",
        "COPILOT_AUTO_UPDATE": "false",
        "COPILOT_PKG_CACHE_HOME": str(installed / "unpacked"),
    }


def _qwen(url):
    # Its memory and its suggestions make requests of their own, which would take the script's steps.
    memory = {"enableManagedAutoMemory": False, "enableManagedAutoDream": False, "enableAutoSkill": False}
    settings = {"memory": memory, "ui": {"enableFollowupSuggestions": False}, "general": {"enableAutoUpdate": False}}
    write_in_home(".qwen/settings.json", settings)
    return {
        "OPENAI_BASE_URL": f"{url}/v1",
        "OPENAI_API_KEY": KEY,
        "OPENAI_MODEL": "scripted",
        "QWEN_USAGE_STATISTICS_ENABLED": "false",
        "QWEN_CODE_NO_RELAUNCH": "true",
    }


def writing(name, path, content="yes\n"):
    """The step that calls the CLI's tool for a new file."""
    if name == "copilot":
        return {"tool": "create", "input": {"path": str(path), "file_text": content}}
    return {"tool": "write_file", "input": {"file_path": str(path), "content": content}}


def reading(name, path):
    if name == "copilot":
        return {"tool": "view", "input": {"path": str(path)}}
    return {"tool": "read_file", "input": {"file_path": str(path)}}


def running(name, command):
    tool = "bash" if name == "copilot" else "run_shell_command"
    return {"tool": tool, "input": {"command": command, "description": "ls"}}
