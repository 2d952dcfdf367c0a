"""The adapter for any other command."""

from msgspec.structs import replace

from untildone.agents.adapter import Job, Launch, Profile
from untildone.system.process import own_module

_RELAY = own_module("untildone.system.pty_relay")


class Generic:
    """The `Adapter` that runs a command as typed."""

    profile = Profile("generic")

    def prompt_in(self, arguments: list[str]) -> str:
        return ""

    def model_in(self, arguments: list[str]) -> str:
        return ""

    def work(self, launcher: list[str], arguments: list[str], job: Job) -> Launch:
        return Launch([*launcher, *arguments])

    consult = work


def on_terminal(launch: Launch) -> Launch:
    """Return the same launch with a terminal for its input and output."""
    if launch.argv[: len(_RELAY)] == _RELAY:
        return launch
    return replace(launch, argv=[*_RELAY, *launch.argv])
