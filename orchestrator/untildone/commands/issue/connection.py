"""What all work with a forge shares: the user's command, the client and the templates."""

import contextlib
import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from untildone.commands.console import warn
from untildone.commands.issue.trust import Trust
from untildone.commands.request import DEFAULT_TURNS, Request, request_from
from untildone.contract import keys
from untildone.contract.load import load
from untildone.contract.model import Settings
from untildone.errors import Invalid
from untildone.forge.connect import TOKEN_VARIABLES, connect
from untildone.forge.protocol import Forge
from untildone.store.claims import Claims
from untildone.store.folders import Project
from untildone.system import git
from untildone.system.git_remote import Remote
from untildone.system.templates import OVERRIDES, Templates
from untildone.system.withholding import withheld


class Connection:
    """One repository's forge, for one command. Threads may share it."""

    def __init__(self, request: Request, settings: Settings, forge: Forge) -> None:
        self.request = request
        self.settings = settings
        self.forge = forge
        self.project = Project(git.tree_root(request.cwd))
        self.repository = forge.repository()
        self.trust = Trust(forge, self.repository.login)
        self.remote = Remote(self.repository.git_url, forge.git_environment(), self.project.root)
        self.claims = Claims(self.remote, forge.now)
        self.tokens = [token for token in forge.token_environment().values() if token]
        self._templates = Templates(request.cwd / OVERRIDES, self.project.root / OVERRIDES)

    def branch_of(self, number: int) -> str:
        return self.settings.branch or f"untildone/issue-{number}"

    def check_access(self, number: int) -> None:
        """Raise `Denied` unless the work on this issue could be published. It changes nothing."""
        self.check_branch(self.branch_of(number))

    def check_branch(self, branch: str) -> None:
        self.require_branch_name(branch)
        self.forge.check_access(branch)

    def require_branch_name(self, branch: str) -> None:
        remedy = "Choose another for --branch, or leave that out."
        if git.ask(self.project.root, "check-ref-format", "--branch", branch) != branch:
            raise Invalid(f"{branch!r} cannot be a branch's name.", remedy)
        if branch == self.repository.default_branch:
            raise Invalid(f"--pr never pushes to the default branch, {branch}.", remedy)

    def spellings_of(self, field: str) -> list[str]:
        """Return the names by which the command's options give this key."""
        named = ((name, keys.key_named(name)) for name in self.request.options)
        return [name for name, key in named if key and key.field == field]

    def render(self, name: str, /, **variables: object) -> str:
        """Return the template of that name in prompts/issue/."""
        return self._templates.render(f"issue/{name}.md.j2", **variables).strip()


@contextlib.contextmanager
def open_connection(
    agent: Sequence[str], cwd: Path, options: Mapping[str, Any], stop: threading.Event | None = None
) -> Iterator[Connection]:
    """Connect for any issue of the repository. Within the block no child gets the token."""
    with contextlib.ExitStack() as scope:
        request = request_from(agent, cwd, {"issue": "any", "pr": True, **options})
        yield enter_connection(scope, request, stop=stop)


def enter_connection(
    scope: contextlib.ExitStack,
    request: Request,
    settings: Settings | None = None,
    stop: threading.Event | None = None,
) -> Connection:
    """Connect. Until `scope` closes no child gets the token, even if this raises.

    `stop` ends a wait for the forge.
    """
    environ = dict(os.environ)
    scope.enter_context(withheld((), TOKEN_VARIABLES))
    if settings is None:
        settings = load(request.cwd, request.contract_file, request.options)[1]
        settings = replace(settings, max_turns=settings.max_turns or DEFAULT_TURNS)
    forge = connect(
        request.cwd,
        kind=settings.forge or "",
        url=settings.forge_url or "",
        environ=environ,
        needs_token=settings.pr,
        stop=stop,
        max_wait=settings.max_wait,
        on_wait=warn,
    )
    scope.enter_context(withheld(forge.token_environment().values()))
    return Connection(request, settings, forge)
