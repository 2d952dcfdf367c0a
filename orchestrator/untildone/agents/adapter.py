"""The adapter protocol: an adapter turns a `Job` into a `Launch`, and its output into signals."""

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Protocol

from msgspec import Struct

from untildone.agents.command_permissions import AllowedCommand
from untildone.core.replies import Conversation, Fault, Usage

LOGIN_REMEDY = "Log the agent in, or check its API key, then run the same command again."
# What reading an event of a shape that we do not know raises. It must not end the run.
UNKNOWN_SHAPE = (ValueError, TypeError, AttributeError, LookupError, RecursionError)


class Profile(Struct, frozen=True):
    """What a CLI is called and what it supports."""

    name: str
    programs: tuple[str, ...] = ()  # the names that users type, including its npm or PyPI package
    tested_version: str = ""
    reports_cost: bool = False
    reports_tokens: bool = False
    resumes: bool = False
    # `consult` keeps it from writing, and from loading the tree's instructions.
    isolates: bool = False
    # `consult` gives it tools to read files with. Without them it must ask for each file.
    reads_tree: bool = True
    # With those tools it loads the tree's instructions, so a judge does not get them.
    obeys_tree: bool = False
    takes_images: bool = False  # `consult` sends the job's images with the prompt
    key_variables: tuple[str, ...] = ()  # these override a subscription login
    login_remedy: str = LOGIN_REMEDY


class Job(Struct, frozen=True):
    """What the supervisor wants from one call of a CLI."""

    prompt_file: Path
    cwd: Path
    scratch: Path  # a folder for this call's own files
    conversation: Conversation | None = None  # the one to continue
    commands: tuple[str, ...] = ()  # shell commands that the agent must be allowed to run
    readable: Path | None = None  # a folder outside the tree that it must be allowed to read
    ask_before: tuple[str, ...] = ()
    max_cost: float | None = None
    may_read: bool = True  # whether `consult` may read the tree
    approved: tuple[str, ...] = ()  # shell commands that the user has granted, exactly as they are
    # The CLIs' settings files in the tree, with the text that the user left in each.
    tree_settings: Mapping[Path, str] = {}
    is_isolated: bool = False  # the operating system confines it, so it need not ask to run things
    images: tuple[Path, ...] = ()  # files in `scratch`, for `consult`

    def is_in_tree(self, name: str) -> bool:
        """Whether the agent could have written this file. A judge must not load such a file."""
        path = (self.cwd / os.path.expanduser(name)).resolve()
        top = self.cwd
        if self.readable and self.cwd.is_relative_to(self.readable):
            top = self.readable
        return path.is_relative_to(top.resolve()) and os.path.lexists(path)


class Activity(Struct, frozen=True):
    """What the CLI is doing now. It cancels an earlier `Finished`."""

    text: str


class Identified(Struct, frozen=True):
    """The id of the CLI's conversation, or the name of its model."""

    conversation: str = ""
    model: str = ""


class Said(Struct, frozen=True):
    """The CLI's message so far. The last one is its final text."""

    text: str


class Used(Struct, frozen=True):
    """The total usage of this call so far."""

    usage: Usage
    is_correction: bool = False  # it replaces an estimate, so it may be less than before


class Unpriced(Struct, frozen=True):
    """A model's price is unknown or assumed. This matters under --max-cost."""

    warning: str


class Denied(Struct, frozen=True):
    """The CLI did not run this shell command, for lack of a permission that `approve` can give."""

    command: str


class Finished(Struct, frozen=True):
    """The CLI's last event. A fatal fault ends the process at once, to cut its retries short."""

    fault: Fault | None = None


Signal = Activity | Identified | Said | Used | Unpriced | Denied | Finished


class Limits(Struct, frozen=True):
    """What a CLI will refuse in a turn, for the prompt: other commands, or leaving a sandbox."""

    commands: tuple[AllowedCommand, ...] = ()
    approved: tuple[str, ...] = ()
    rules: tuple[str, ...] = ()  # the user's own for more commands, in the CLI's syntax
    has_filters: bool = True  # `| tail` or `; echo $?` may follow a command
    sandbox: str = ""  # "read-only" or "workspace-write"
    has_network: bool = False
    writable: tuple[str, ...] = ()  # folders besides the tree and the temp folder


class UsageReader(Protocol):
    """Finds what a call uses, in its events and in the CLI's own files."""

    def read(self, event: dict[str, Any]) -> Iterable[Signal]: ...

    def poll(self) -> Iterable[Signal]:
        """Return what is new in the files. Called while the CLI runs, and after its exit."""


class Launch(Struct, frozen=True):
    """How to start a CLI and how to read its output."""

    argv: list[str]  # `{prompt}` and `{prompt_file}` are filled in later
    env: Mapping[str, str | None] = {}
    cwd: Path | None = None  # None means the job's
    stdin: Path | None = None  # in place of the prompt file
    granted: tuple[str, ...] = ()  # the permission flags that were added, for the banner
    limits: Limits | None = None
    warnings: tuple[str, ...] = ()
    # How it enforces `Job.ask_before` itself, such as "a hook". If empty, it gets PATH shims.
    asks_through: str = ""
    needs_shims: bool = False  # it gets them even so
    statuses: Mapping[int, int] = {}  # the HTTP status that an exit code stands for
    # Writes the files that it needs. A dry run does not call it.
    prepare: Callable[[], None] = lambda: None
    # Called with each JSON line of stdout.
    on_event: Callable[[dict[str, Any]], Iterable[Signal]] | None = None
    # Called after the exit with the tail of stdout, for a CLI that has no last event.
    on_exit: Callable[[str], Iterable[Signal]] | None = None
    meter: UsageReader | None = None  # where `on_event` yields no `Used`


class Adapter(Protocol):
    """What the supervisor needs to know about one CLI.

    `launcher` is the command up to and including the CLI's name, such as `npx -y @openai/codex`.
    `arguments` is the rest of the user's command.
    """

    @property
    def profile(self) -> Profile: ...

    def prompt_in(self, arguments: list[str]) -> str:
        """Return the prompt that the user typed among the arguments, or ""."""

    def model_in(self, arguments: list[str]) -> str:
        """Return the model that the arguments name, or ""."""

    def work(self, launcher: list[str], arguments: list[str], job: Job) -> Launch:
        """Return the user's command for a headless turn, without their prompt. Their flags win."""

    def consult(self, launcher: list[str], arguments: list[str], job: Job) -> Launch:
        """Return a read-only call of the same model that ignores the tree's instructions."""
