"""What an adapter is given and what it answers."""

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Protocol

from msgspec import Struct

from untildone.core.replies import Conversation, Fault, Usage

LOGIN_REMEDY = "Log the agent in, or check its API key, then run the same command again."


class Profile(Struct, frozen=True):
    name: str
    programs: tuple[str, ...] = ()  # the names it is typed by, its npm or PyPI package included
    tested_version: str = ""
    reports_cost: bool = False
    reports_tokens: bool = False
    resumes: bool = False
    isolates: bool = (
        False  # `consult` keeps it from writing, and from loading the tree's instructions
    )
    reads_tree: bool = True  # `consult` has tools to read with; else it must ask for files
    obeys_tree: bool = (
        False  # with those tools it loads the tree's instructions, so a judge goes without them
    )
    key_variables: tuple[str, ...] = ()  # these override a subscription login
    login_remedy: str = LOGIN_REMEDY


class Job(Struct, frozen=True):
    """One call, as the supervisor wants it."""

    prompt_file: Path
    cwd: Path
    scratch: Path  # for this call's own files
    conversation: Conversation | None = None  # to go on with
    commands: tuple[str, ...] = ()  # shell commands that the agent must be allowed to run
    readable: Path | None = None  # a folder outside the tree that it must be allowed to read
    ask_before: tuple[str, ...] = ()
    max_cost: float | None = None
    may_read: bool = True  # the tree, when consulted

    def is_in_tree(self, name: str) -> bool:
        """Whether the agent could have written this file, so that a judge must not load it."""
        path = (self.cwd / os.path.expanduser(name)).resolve()
        top = (
            self.readable if self.readable and self.cwd.is_relative_to(self.readable) else self.cwd
        )
        return path.is_relative_to(top.resolve()) and os.path.lexists(path)


class Activity(Struct, frozen=True):
    """What it is doing now. A sign of life: an earlier `Finished` no longer holds."""

    text: str


class Identified(Struct, frozen=True):
    conversation: str = ""
    model: str = ""


class Said(Struct, frozen=True):
    """Its message so far. The last one is the final text."""

    text: str


class Used(Struct, frozen=True):
    """The total for this call so far."""

    usage: Usage


class Finished(Struct, frozen=True):
    """Its closing event. A fatal fault ends the process at once, so that it does not retry for minutes."""

    fault: Fault | None = None


Signal = Activity | Identified | Said | Used | Finished


class Launch(Struct, frozen=True):
    argv: list[str]  # `{prompt}` and `{prompt_file}` are filled in later
    env: Mapping[str, str | None] = {}
    cwd: Path | None = None  # if not the job's
    granted: tuple[str, ...] = ()  # the permission flags that were added, for the banner
    warnings: tuple[str, ...] = ()
    asks_through: str = (
        ""  # how it enforces `Job.ask_before` itself, as in "a hook"; else it gets PATH shims
    )
    statuses: Mapping[int, int] = {}  # the HTTP status that an exit code stands for
    prepare: Callable[[], None] = lambda: (
        None
    )  # writes the files that it needs, only when it really starts
    on_event: Callable[[dict[str, Any]], Iterable[Signal]] | None = None  # each JSON line of stdout
    on_exit: Callable[[str], Iterable[Signal]] | None = (
        None  # the tail of stdout, for a CLI with no events
    )


class Adapter(Protocol):
    """`launcher` is the command up to and including the CLI's name, as in `npx -y @openai/codex`."""

    @property
    def profile(self) -> Profile: ...

    def prompt_in(self, arguments: list[str]) -> str:
        """The prompt that the user typed among the arguments, or ""."""

    def model_in(self, arguments: list[str]) -> str:
        """The model that the arguments name, or ""."""

    def work(self, launcher: list[str], arguments: list[str], job: Job) -> Launch:
        """The user's command without their prompt, and with what headless work needs. Their flags win."""

    def consult(self, launcher: list[str], arguments: list[str], job: Job) -> Launch:
        """The same model in a fresh context that can read the tree, but not change it or take orders from it."""
