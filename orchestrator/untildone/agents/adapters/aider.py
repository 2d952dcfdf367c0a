"""The adapter for aider, which has no events and exits 0 after an API error. We read its logs."""

import contextlib
import json
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from untildone.agents.adapter import Finished, Identified, Job, Launch, Profile, Said, Signal, Used
from untildone.agents.faults import classify
from untildone.agents.flags import CommandLine, FlagSyntax, prompt_from
from untildone.contract.files import read_text
from untildone.core.replies import Fault, Usage
from untildone.system import git

_MODEL_FLAGS = (
    "--model --openai-api-key --anthropic-api-key --openai-api-base --openai-api-type "
    "--openai-api-version --openai-api-deployment-id --openai-organization-id --set-env --api-key "
    "--alias --reasoning-effort --thinking-tokens --timeout"
)
_MODEL_SHORTCUTS = (
    "--opus --sonnet --haiku --4 -4 --4o --mini --4-turbo --deepseek --o1-mini --o1-preview"
)
_SETTINGS_FILE_FLAGS = "--model-settings-file --model-metadata-file --env-file -c --config"
_MESSAGE_FLAGS = ("-m", "--msg", "--message")
_MESSAGE_FILE_FLAGS = ("-f", "--message-file")
_SYNTAX = FlagSyntax(
    one=f"{_MODEL_FLAGS} {_SETTINGS_FILE_FLAGS} {' '.join(_MESSAGE_FLAGS + _MESSAGE_FILE_FLAGS)} "
    "--edit-format --chat-mode --weak-model --editor-model --editor-edit-format "
    "--max-chat-history-tokens --cache-keepalive-pings --map-tokens --map-refresh "
    "--map-multiplier-no-files --input-history-file --chat-history-file --llm-history-file "
    "--code-theme --aiderignore --commit-prompt --lint-cmd --test-cmd --analytics-log --file "
    "--read --chat-language --commit-language --load --encoding --line-endings "
    "--notifications-command --editor"
)
# These go before the user's flags, because the last one wins. Without them, --yes-always would make
# aider fetch every URL in the prompt and upgrade itself.
_HEADLESS = (
    "--no-auto-commits --no-dirty-commits --no-gitignore --no-pretty --no-fancy-input "
    "--no-detect-urls --no-suggest-shell-commands --no-check-update --no-show-release-notes "
    "--no-show-model-warnings --no-analytics"
)
_ENV = {
    "BROWSER": "true",  # it opens the URLs in an error message
    "COLUMNS": "2000",  # it wraps error messages
}
# Even with commits off, it stages each file that it creates, and writes a made-up author into
# .git/config.
_READ_ONLY_GIT = """\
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
    """The `Adapter` for `aider`."""

    profile = Profile(
        "aider",
        programs=("aider", "aider-chat"),
        tested_version="0.86.2",
        reports_cost=True,
        reports_tokens=True,
        resumes=True,
        isolates=True,
        reads_tree=False,
        login_remedy="Give aider a --model and a valid API key for its provider; "
        "then run the same command again.",
    )

    def prompt_in(self, arguments: list[str]) -> str:
        given = _SYNTAX.parse(arguments)
        messages = given.values(*_MESSAGE_FLAGS)
        for name in given.values(*_MESSAGE_FILE_FLAGS):
            if name not in ("{prompt_file}", "/dev/stdin"):
                messages.append(read_text(Path(name), name))
        return prompt_from(messages)

    def model_in(self, arguments: list[str]) -> str:
        return _SYNTAX.parse(arguments).value("--model")

    def work(self, launcher: list[str], arguments: list[str], job: Job) -> Launch:
        given = _SYNTAX.parse(arguments)
        logs = _Logs(job)
        git_shim = job.scratch / "aider-git"
        root = git.ask(job.cwd, "rev-parse", "--show-toplevel")
        # --yes-always does not approve shell commands.
        granted = () if given.has("--yes-always", "--yes") else ("--yes-always",)

        argv = [*launcher, *_HEADLESS.split(), *granted]
        if not root:
            argv.append("--no-git")  # or it runs `git init`
        argv += given.without(*_MESSAGE_FLAGS, *_MESSAGE_FILE_FLAGS)
        argv += [*logs.flags(), *given.words]
        if root:
            argv += _untracked_files_in_prompt(job)

        env = dict(_ENV)
        if not given.has("--auto-commits", "--dirty-commits"):
            env["GIT_PYTHON_GIT_EXECUTABLE"] = str(git_shim)

        def prepare() -> None:
            git_shim.write_text(_READ_ONLY_GIT)
            git_shim.chmod(0o700)
            # The history is copied, because a sandbox lets aider write only in `scratch`.
            if job.conversation and os.path.exists(job.conversation.id):
                shutil.copyfile(job.conversation.id, logs.chat)
            if root and given.value("--map-tokens") != "0":
                _create_ignored_folder(Path(root) / _MAP_CACHE)

        return Launch(argv, env, granted=granted, prepare=prepare, on_exit=logs.read)

    def consult(self, launcher: list[str], arguments: list[str], job: Job) -> Launch:
        """Run in an empty folder: in the tree it would load .aider.conf.yml and .env."""
        given = _SYNTAX.parse(arguments)
        logs = _Logs(job)
        empty = job.scratch / "empty"
        argv = [*launcher, *given.only(*_MODEL_FLAGS.split(), *_MODEL_SHORTCUTS.split())]
        argv += _settings_outside_tree(given, job)
        argv += [*_HEADLESS.split(), "--no-git", "--chat-mode", "ask", "--dry-run", *logs.flags()]
        return Launch(
            argv, _ENV, empty, prepare=lambda: empty.mkdir(exist_ok=True), on_exit=logs.read
        )


def _untracked_files_in_prompt(job: Job) -> list[str]:
    """Return `--file` for each untracked file that the prompt names.

    aider opens only tracked files by itself, and those that it made in earlier turns are untracked.
    """
    if not job.prompt_file.exists():
        return []
    prompt = job.prompt_file.read_text(encoding="utf-8")
    words = {word.rstrip(".") for word in re.split(r"""[\s,:;()"'`]+""", prompt)}
    untracked = git.ask(job.cwd, "ls-files", "-z", "--others", "--exclude-standard").split("\0")
    return [f"--file={name}" for name in untracked if name in words and (job.cwd / name).is_file()]


def _create_ignored_folder(folder: Path) -> None:
    """Create a folder that git ignores, so that aider's cache does not count as work."""
    with contextlib.suppress(OSError):
        folder.mkdir(exist_ok=True)
        with (folder / ".gitignore").open("x") as file:
            file.write("*\n")


def _settings_outside_tree(given: CommandLine, job: Job) -> Iterator[str]:
    """Yield the flags for settings files that the agent cannot edit, with absolute paths."""
    for flag in _SETTINGS_FILE_FLAGS.split():
        for name in given.values(flag):
            if not job.is_in_tree(name):
                yield from (flag, str(job.cwd / os.path.expanduser(name)))


class _Logs:
    """The files in which aider records one call."""

    def __init__(self, job: Job) -> None:
        self._resumed = job.conversation is not None
        self.chat = job.scratch / "aider-chat.md"
        self._events = job.scratch / "aider-events.jsonl"
        self._replies = job.scratch / "aider-llm.txt"

    def flags(self) -> list[str]:
        """Return the flags that point aider at these files."""
        files = {
            "--message-file": "{prompt_file}",  # on stdin, each line would be a message of its own
            "--input-history-file": os.devnull,
            "--chat-history-file": self.chat,
            "--llm-history-file": self._replies,
            "--analytics-log": self._events,
        }
        flags = [f"{flag}={file}" for flag, file in files.items()]
        if self._resumed:
            flags.append("--restore-chat-history")
        return flags

    def read(self, stdout: str) -> Iterator[Signal]:
        """Yield the signals for a call that has ended."""
        usage = Usage()
        unanswered = False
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
        errors = _API_ERROR.findall(stdout)
        if unanswered and errors:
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
