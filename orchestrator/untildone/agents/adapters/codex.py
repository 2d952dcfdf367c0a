"""The adapter for Codex CLI."""

import json
import re

from untildone.agents.adapter import (
    Job,
    Launch,
    Profile,
)
from untildone.agents.adapters.codex_events import EventReader
from untildone.agents.adapters.codex_meter import CodexMeter
from untildone.agents.adapters.codex_sandbox import NO_SANDBOX, sandbox_for
from untildone.agents.ask_hook_config import command_hook, enforceable
from untildone.agents.flags import CommandLine, FlagSyntax, prompt_from

_SYNTAX = FlagSyntax(
    one="-c --config --enable --disable --env --remote --remote-auth-token-env -i --image -m "
    "--model --local-provider -p --profile -s --sandbox -C --cd --add-dir --thread-source "
    "--output-schema --color -o --output-last-message -a --ask-for-approval"
)
# `exec` refuses these, so they go before it.
_TOP_LEVEL_FLAGS = ("-a", "--ask-for-approval", "--search", "--no-alt-screen", "--no-daemon")
_RESUME_FLAGS = ("--last", "--all")
_MODEL_FLAGS = (
    "-m",
    "--model",
    "-p",
    "--profile",
    "--oss",
    "--local-provider",
    "--ignore-user-config",
)
_MODEL_SETTING = re.compile(
    r"\s*(?:model(?!_instructions)|\w+_base_url|oss_provider|service_tier|\w*(?:auth|login))"
)
_ISOLATION = "--skip-git-repo-check --ephemeral --disable hooks"
_ISOLATING_SETTINGS = (
    'approval_policy="never"',
    'web_search="disabled"',
    "project_doc_max_bytes=0",
)


class Codex:
    """The `Adapter` for `codex`."""

    profile = Profile(
        "codex",
        programs=("codex", "@openai/codex"),
        tested_version="0.177.3",
        reports_cost=True,
        reports_tokens=True,
        resumes=True,
        isolates=True,
        takes_images=True,
        key_variables=("CODEX_API_KEY",),
        login_remedy="Run `codex login`, or set a valid API key; then run the same command again.",
    )

    def prompt_in(self, arguments: list[str]) -> str:
        _, prompt_words = _split_off_resume(_SYNTAX.parse(arguments))
        return prompt_from(prompt_words)

    def model_in(self, arguments: list[str]) -> str:
        return _SYNTAX.parse(arguments).value("-m", "--model")

    def work(self, launcher: list[str], arguments: list[str], job: Job) -> Launch:
        given = _SYNTAX.parse(arguments)
        sandbox = sandbox_for(given, job)
        uses_hook = bool(enforceable(job.ask_before)) and _runs_our_hooks(given)
        typed_resume, _ = _split_off_resume(given)

        argv = [*launcher, *given.only(*_TOP_LEVEL_FLAGS), "exec"]
        replaced = ("-s", "--sandbox") if job.is_isolated else ()
        argv += [*given.without(*_TOP_LEVEL_FLAGS, *_RESUME_FLAGS, *replaced), *sandbox.flags]
        argv += [*given.unless_given("--json"), *given.unless_given("--skip-git-repo-check")]
        # A login shell resets PATH, which takes `untildone` off it.
        if not _sets(given, "allow_login_shell"):
            argv += ["-c", "allow_login_shell=false"]
        if uses_hook:
            argv += ["-c", _hook_setting(job)]
        if job.conversation and not given.has("--ephemeral"):
            argv += ["resume", job.conversation.id]
        else:
            argv += typed_resume
        return Launch(
            [*argv, "-"],
            granted=sandbox.flags,
            limits=sandbox.limits,
            warnings=sandbox.warnings,
            asks_through="a hook" if uses_hook else "",
            on_event=EventReader().read,
            meter=CodexMeter(launcher, given, job),
        )

    def consult(self, launcher: list[str], arguments: list[str], job: Job) -> Launch:
        """Run in an empty folder: from there it can read the tree, but loads nothing from it."""
        given = _SYNTAX.parse(arguments)
        empty = job.scratch / "empty"
        argv = [*launcher, "exec", *given.only(*_MODEL_FLAGS)]
        argv += [f"--image={image}" for image in job.images]
        argv += ["--json", "-C", str(empty), *_ISOLATION.split()]
        argv += NO_SANDBOX if job.is_isolated else ("-s", "read-only")
        model_settings = filter(_MODEL_SETTING.match, given.values("-c", "--config"))
        for setting in (*model_settings, *_ISOLATING_SETTINGS):
            argv += ["-c", setting]
        return Launch(
            [*argv, "-"],
            prepare=lambda: empty.mkdir(exist_ok=True),
            on_event=EventReader().read,
            meter=CodexMeter(launcher, given, job),
        )


def _split_off_resume(given: CommandLine) -> tuple[list[str], tuple[str, ...]]:
    """Return the user's own `resume ID` or `resume --last`, if any, and the prompt's words."""
    words = given.words
    if words and words[0] in ("exec", "e"):
        words = words[1:]
    if not words or words[0] not in ("resume", "fork"):
        return [], words
    length = 1 if given.has("--last") else 2
    return [*words[:length], *given.only(*_RESUME_FLAGS)], words[length:]


def _sets(given: CommandLine, *keys: str) -> bool:
    """Whether the user sets one of these keys with `-c`."""
    settings = given.values("-c", "--config")
    return any(setting.partition("=")[0].strip() in keys for setting in settings)


def _runs_our_hooks(given: CommandLine) -> bool:
    """Whether Codex would run our hook. It skips hooks silently unless the user bypasses trust."""
    if "hooks" in given.values("--disable"):
        return False
    if _sets(given, "hooks", "hooks.PreToolUse", "features.hooks"):
        return False
    return given.has("--dangerously-bypass-hook-trust")


def _hook_setting(job: Job) -> str:
    """Return the askBefore hook as a TOML setting."""
    hook = command_hook(job.ask_before, "hook")
    fields = ",".join(f"{key}={json.dumps(value)}" for key, value in hook.items())
    return f'hooks.PreToolUse=[{{matcher="Bash",hooks=[{{{fields}}}]}}]'
