"""The banner's lines on what a run will publish, and on who could reach the token."""

from collections.abc import Iterator

from untildone.commands.issue.connection import Connection
from untildone.contract.model import Settings
from untildone.core.events import Notice
from untildone.system import git
from untildone.system.withholding import forms_of


def notices(connection: Connection, settings: Settings, base: str) -> Iterator[Notice]:
    if settings.pr:
        yield Notice(
            f"pull request: from {settings.branch} into {base} of {connection.repository.name}; "
            "your tree is left as it is"
        )
    if not settings.isolate:
        text = (
            "the forge's token is in no command's environment, but without --isolate the agent "
            "can read whatever you can, such as this process and your git credentials"
        )
        yield Notice(text, "warning")
    if settings.isolate and settings.pr:  # the sandbox hides the configuration
        return
    configuration = git.ask(connection.project.root, "config", "--local", "--includes", "--list")
    if any(form in configuration for secret in connection.tokens for form in forms_of(secret)):
        text = (
            "this repository's git configuration holds the forge's token, where the agent can "
            "read it. Take it out; for actions/checkout, set `persist-credentials: false`"
        )
        yield Notice(text, "warning")
