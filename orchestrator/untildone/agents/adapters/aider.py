"""aider. It prints no events and exits 0 after an API error, so its side logs tell what happened."""

import contextlib
import json
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from untildone.agents.adapter import Finished, Identified, Job, Launch, Profile, Said, Signal, Used
from untildone.agents.faults import classify
from untildone.agents.flags import Grammar, Parsed, prompt_from
from untildone.contract.files import read_text
from untildone.core.replies import Fault, Usage
from untildone.system import git

_MODEL_FLAGS = (
    "--model --openai-api-key --anthropic-api-key --openai-api-base --openai-api-type --openai-api-version "
    "--openai-api-deployment-id --openai-organization-id --set-env --api-key --alias --reasoning-effort "
    "--thinking-tokens --timeout"
)
_MODEL_SHORTCUTS = (
    "--opus --sonnet --haiku --4 -4 --4o --mini --4-turbo --deepseek --o1-mini --o1-preview"
)
_SETTINGS_FILE_FLAGS = "--model-settings-file --model-metadata-file --env-file -c --config"
_MESSAGE_FLAGS, _MESSAGE_FILE_FLAGS = ("-m", "--msg", "--message"), ("-f", "--message-file")
_GRAMMAR = Grammar(
    one=f"{_MODEL_FLAGS} {_SETTINGS_FILE_FLAGS} {' '.join(_MESSAGE_FLAGS + _MESSAGE_FILE_FLAGS)} --edit-format "
    "--chat-mode --weak-model --editor-model --editor-edit-format --max-chat-history-tokens --cache-keepalive-pings "
    "--map-tokens --map-refresh --map-multiplier-no-files --input-history-file --chat-history-file --llm-history-file "
    "--code-theme --aiderignore --commit-prompt --lint-cmd --test-cmd --analytics-log --file --read --chat-language "
    "--commit-language --load --encoding --line-endings --notifications-command --editor"
)
# These go before the user's flags, because the last one wins. With --yes-always it would otherwise fetch every URL in
# the prompt and upgrade itself.
_HEADLESS = (
    "--no-auto-commits --no-dirty-commits --no-gitignore --no-pretty --no-fancy-input --no-detect-urls "
    "--no-suggest-shell-commands --no-check-update --no-show-release-notes --no-show-model-warnings --no-analytics"
)
_ENV = {
    "BROWSER": "true",
    "COLUMNS": "2000",
}  # it opens the URLs in an error message, and wraps the message
# Even with commits off, it stages each file that it creates, and writes a made-up author into .git/config.
_GIT_THAT_WRITES_NOTHING = """\
#!/bin/sh
case "$1 $2" in
  "add "*) exit 0 ;;
  "config --get") git "$@" || echo unset ;;
  *) GIT_OPTIONAL_LOCKS=0 exec git "$@" ;;
esac
"""
_MAP_CACHE = ".aider.tags.cache.v4"
_API_ERROR = re.compile(r"^litellm\.\w+:.*", re.MULTILINE)


class Aider:
    profile = Profile(
        "aider",
        programs=("aider", "aider-chat"),
        tested_version="0.86.2",
        reports_cost=True,
        reports_tokens=True,
        resumes=True,
        isolates=True,
        reads_tree=False,
        login_remedy="Give aider a --model and a valid API key for its provider; then run the same command again.",
    )

    def prompt_in(self, arguments: list[str]) -> str:
        given = _GRAMMAR.parse(arguments)
        files = [
            name
            for name in given.values(*_MESSAGE_FILE_FLAGS)
            if name not in ("{prompt_file}", "/dev/stdin")
        ]
        return prompt_from(
            [*given.values(*_MESSAGE_FLAGS), *(read_text(Path(name), name) for name in files)]
        )

    def model_in(self, arguments: list[str]) -> str:
        return _GRAMMAR.parse(arguments).value("--model")

    def work(self, launcher: list[str], arguments: list[str], job: Job) -> Launch:
        given, logs, shim = _GRAMMAR.parse(arguments), _Logs(job), job.scratch / "aider-git"
        root = git.ask(job.cwd, "rev-parse", "--show-toplevel")
        commits = given.has("--auto-commits", "--dirty-commits")
        granted = (
            () if given.has("--yes-always", "--yes") else ("--yes-always",)
        )  # it never says yes to a command
        argv = [
            *launcher,
            *_HEADLESS.split(),
            *granted,
            *([] if root else ["--no-git"]),
        ]  # else it runs `git init`
        argv += [*given.without(*_MESSAGE_FLAGS, *_MESSAGE_FILE_FLAGS), *logs.flags(), *given.words]
        argv += _untracked_files_in_prompt(job) if root else []

        def prepare() -> None:
            shim.write_text(_GIT_THAT_WRITES_NOTHING)
            shim.chmod(0o700)
            if job.conversation and os.path.exists(
                job.conversation.id
            ):  # a sandbox lets it write only in `scratch`
                shutil.copyfile(job.conversation.id, logs.chat)
            if root and given.value("--map-tokens") != "0":
                _make_self_ignoring(Path(root) / _MAP_CACHE)

        env = _ENV if commits else {**_ENV, "GIT_PYTHON_GIT_EXECUTABLE": str(shim)}
        return Launch(argv, env, granted=granted, prepare=prepare, on_exit=logs.read)

    def consult(self, launcher: list[str], arguments: list[str], job: Job) -> Launch:
        """From an empty folder: in the tree it would load .aider.conf.yml and .env. It has no tools to read with."""
        given, logs, drafts = _GRAMMAR.parse(arguments), _Logs(job), job.scratch / "desk"
        model = [
            *given.only(*_MODEL_FLAGS.split(), *_MODEL_SHORTCUTS.split()),
            *_settings_outside_tree(given, job),
        ]
        argv = [
            *launcher,
            *model,
            *_HEADLESS.split(),
            "--no-git",
            "--chat-mode",
            "ask",
            "--dry-run",
            *logs.flags(),
        ]
        return Launch(
            argv, _ENV, drafts, prepare=lambda: drafts.mkdir(exist_ok=True), on_exit=logs.read
        )


def _untracked_files_in_prompt(job: Job) -> list[str]:
    """aider opens the tracked files that a prompt names. Those that it made in earlier turns are not tracked."""
    if not job.prompt_file.exists():
        return []
    words = {
        word.rstrip(".")
        for word in re.split(r"""[\s,:;()"'`]+""", job.prompt_file.read_text(encoding="utf-8"))
    }
    untracked = git.ask(job.cwd, "ls-files", "-z", "--others", "--exclude-standard").split("\0")
    return [f"--file={name}" for name in untracked if name in words and (job.cwd / name).is_file()]


def _make_self_ignoring(folder: Path) -> None:
    """So that aider's cache is neither the agent's work nor a line of `git status`."""
    with contextlib.suppress(OSError):
        folder.mkdir(exist_ok=True)
        with (folder / ".gitignore").open("x") as file:
            file.write("*\n")


def _settings_outside_tree(given: Parsed, job: Job) -> Iterator[str]:
    for flag in _SETTINGS_FILE_FLAGS.split():
        for name in given.values(flag):
            if not job.is_in_tree(name):
                yield from (flag, str(job.cwd / os.path.expanduser(name)))


class _Logs:
    def __init__(self, job: Job) -> None:
        self._resumed = job.conversation is not None
        self.chat = job.scratch / "aider-chat.md"
        self._events = job.scratch / "aider-events.jsonl"
        self._replies = job.scratch / "aider-llm.txt"

    def flags(self) -> list[str]:
        files = {
            "--message-file": "{prompt_file}",  # on stdin, each line would be a message of its own
            "--input-history-file": os.devnull,
            "--chat-history-file": self.chat,
            "--llm-history-file": self._replies,
            "--analytics-log": self._events,
        }
        return [f"{flag}={file}" for flag, file in files.items()] + [
            "--restore-chat-history"
        ] * self._resumed

    def read(self, stdout: str) -> Iterator[Signal]:
        usage, unanswered = Usage(), False
        for line in _lines(self._events):
            with contextlib.suppress(ValueError):
                match json.loads(line):
                    case {"event": "message_send_starting"}:
                        unanswered = True
                    case {"event": "message_send", "properties": dict(sent)}:
                        usage += Usage(sent.get("cost") or None, sent.get("total_tokens", 0))
                        unanswered = False
        if usage.tokens:
            yield from (Identified(str(self.chat)), Used(usage), Said(self._last_reply()))
        if unanswered and (errors := _API_ERROR.findall(stdout)):
            yield Finished(classify(errors[-1]))
        elif not usage.tokens and "no API keys were provided" in stdout:
            yield Finished(Fault("login", "aider has no model and no API key"))

    def _last_reply(self) -> str:
        reply: list[str] = []
        for line in _lines(self._replies):
            if line.startswith(("TO LLM ", "LLM RESPONSE ")):
                reply = []
            elif line.startswith("ASSISTANT "):
                reply.append(line.removeprefix("ASSISTANT "))
        return "".join(reply)


def _lines(path: Path) -> Iterator[str]:
    with (
        contextlib.suppress(FileNotFoundError),
        path.open(encoding="utf-8", errors="replace") as file,
    ):
        yield from file
