"""The pinned gemini, opencode and aider, each aimed at a ModelServer: scratch HOME, dummy key, telemetry off.

The server needs `handler=Handler` from here, which adds Gemini's wire format.
"""

import json
import os
import shutil
from pathlib import Path

from tests.support import model_server
from tests.support.real_agents import KEY, write_in_home
from tests.support.tools import OUTER_ENVIRONMENT, need

_GOOGLE_STATUS = {400: "INVALID_ARGUMENT", 401: "UNAUTHENTICATED", 429: "RESOURCE_EXHAUSTED", 500: "INTERNAL"}


class Handler(model_server.Handler):
    def do_POST(self):
        if ":countTokens" in self.path:
            self.read_body()
            self.reply(200, {"totalTokens": 100})
        elif ":streamGenerateContent" in self.path:
            self.answer_gemini(self.server.take_step(self.path, self.headers, json.loads(self.read_body())))
        else:
            super().do_POST()

    def answer_gemini(self, step):
        if status := step.get("status"):
            error = {"code": status, "message": "scripted", "status": _GOOGLE_STATUS[status], **step.get("error", {})}
            self.reply(status, {"error": error})
            return
        tokens_in, tokens_out = step.get("usage", model_server.USAGE)
        answer = {
            "candidates": [{"content": {"role": "model", "parts": [_part(step)]}, "finishReason": "STOP"}],
            "usageMetadata": {
                "promptTokenCount": tokens_in,
                "candidatesTokenCount": tokens_out,
                "totalTokenCount": tokens_in + tokens_out,
            },
        }
        self.reply(200, f"data: {json.dumps(answer)}\n\n".encode(), content_type="text/event-stream")


def _part(step):
    match step:
        case {"shell": command}:
            return {"functionCall": {"name": "run_shell_command", "args": {"command": command}}}
        case {"write": path}:
            args = {"file_path": path, "content": step.get("content", "")}
            return {"functionCall": {"name": "write_file", "args": args}}
        case {"tool": name}:
            return {"functionCall": {"name": name, "args": step.get("input", {})}}
    return {"text": step["text"]}


def aim(name, model):
    """Writes the CLI's settings into the test's scratch HOME, and returns the variables to add to its environment."""
    assert str(Path.home()) != OUTER_ENVIRONMENT.get("HOME"), "an agent CLI must never see the real home"
    need(f"{name}/version")
    folders = [need(f"{name}/bin"), *os.environ["PATH"].split(":")]
    if name == "gemini":
        folders.append(Path(shutil.which("node", path=OUTER_ENVIRONMENT["PATH"])).parent)
    variables = {"gemini": _gemini, "opencode": _opencode, "aider": _aider}[name](model.url)
    return {**variables, "PATH": ":".join(map(str, folders)), "npm_config_offline": "true"}


def _gemini(url):
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False, "maxAttempts": 1},
        "model": {"name": "gemini-2.5-flash"},
        "tools": {"useRipgrep": False},
    }
    write_in_home(".gemini/settings.json", settings)
    return {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": url, "GEMINI_CLI_NO_RELAUNCH": "true"}


def _opencode(url):
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{url}/v1", "apiKey": KEY},
        "models": {"m": {"cost": {"input": 3, "output": 15}}},
    }
    config = {"model": "scripted/m", "enabled_providers": ["scripted"], "provider": {"scripted": provider}}
    switches = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "CLAUDE_CODE")
    return {
        "OPENCODE_CONFIG_CONTENT": json.dumps({**config, "autoupdate": False, "share": "disabled"}),
        "npm_config_registry": url,  # it installs its plugin package in the background
        **{f"OPENCODE_DISABLE_{switch}": "1" for switch in switches},
    }


def _aider(url):
    prices = {"input_cost_per_token": 3e-6, "output_cost_per_token": 15e-6}
    model = {"max_input_tokens": 128000, "max_output_tokens": 4096, "litellm_provider": "openai", "mode": "chat"}
    write_in_home(".aider.model.metadata.json", {"openai/scripted": {**model, **prices}})
    write_in_home(".aider.conf.yml", "model: openai/scripted\nedit-format: diff\nstream: false\n")
    write_in_home(".aider/caches/model_prices_and_context_window.json", {"none": {}})  # else it fetches the list
    return {"OPENAI_API_KEY": KEY, "OPENAI_API_BASE": f"{url}/v1", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
