"""The adapter for any ACP server. `clis` has what is known of particular ones."""

import importlib.util
import os
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

from msgspec.structs import replace

from untildone.agents.acp import wire
from untildone.agents.adapter import Job, Launch, Profile
from untildone.errors import AgentMissing
from untildone.system.paths import private_dir
from untildone.system.process import own_module

SERVER_FLAGS = ("--acp", "--experimental-acp")
_SERVER_PROGRAM = re.compile(r".+-acp(?:@[^/]*)?")


class Acp:
    """The `Adapter` that runs an ACP server as typed, under our client."""

    dialect = wire.Dialect()

    def __init__(self, profile: Profile) -> None:
        self.profile = profile

    def prompt_in(self, arguments: list[str]) -> str:
        return ""

    def model_in(self, arguments: list[str]) -> str:
        return ""

    def work(self, launcher: list[str], arguments: list[str], job: Job) -> Launch:
        return self._launch([*launcher, *arguments], job, "work")

    def consult(self, launcher: list[str], arguments: list[str], job: Job) -> Launch:
        """Open the session in an empty folder, and refuse all but reading."""
        return self._launch([*launcher, *arguments], job, "consult")

    def _launch(self, server: list[str], job: Job, role: Literal["work", "consult"]) -> Launch:
        file = job.scratch / "acp-request.json"
        folder = job.cwd if role == "work" else job.scratch / "empty"
        # The client has no use for the settings, which may hold a key.
        job = replace(job, tree_settings={})
        if role == "consult":
            job = replace(job, conversation=None)

        def prepare() -> None:
            private_dir(folder)
            wire.write_request(
                file, wire.Request(self.profile.name, job, role, folder, self.dialect)
            )

        argv = own_module("untildone.agents.acp.client", str(file), *server)
        return Launch(argv, prepare=prepare, on_event=wire.read_event)


def unknown_server(program: str) -> Acp:
    """Return the adapter for a server that may, for all we know, act without asking."""
    return Acp(Profile(os.path.basename(program), resumes=True, obeys_tree=True))


def starts_server(program: str, arguments: Sequence[str]) -> bool:
    """Whether the command starts an ACP server, in one of the ways that agents spell it."""
    return bool(
        _SERVER_PROGRAM.fullmatch(os.path.basename(program))
        or any(flag in arguments for flag in SERVER_FLAGS)
        or list(arguments[:1]) == ["acp"]
        or ("--output-format", "acp") in pairwise(arguments)
    )


def require_sdk(name: str) -> None:
    """Raise `AgentMissing` unless the protocol's SDK is installed."""
    if importlib.util.find_spec("acp") is None:
        raise AgentMissing(
            f"{name} is driven over ACP, which needs the agent-client-protocol package.",
            "Install untildone with its `acp` extra: ./install.sh does, "
            "and so does `pip install '.[acp]'`.",
        )
