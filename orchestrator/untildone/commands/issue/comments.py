"""Writing to an issue, each thing once."""

from collections.abc import Mapping

from untildone.commands.issue.connection import Connection
from untildone.commands.issue.markers import Marker, digest, marker_in


def post_once(
    connection: Connection,
    number: int,
    key: str,
    markdown: str,
    *,
    asks: str = "",
    findings: Mapping[str, str] | None = None,
) -> None:
    """Add a comment, unless one of ours has this key. `markdown` is escaped already.

    A question is asked again only if a writer has spoken since.
    """
    comments = connection.forge.comments(number)
    answers = [each.id for each in comments if connection.trust.steers(each)] if asks else []
    marker = Marker(digest(key, answers[-1:]), asks, dict(findings or {}))
    known = (marker_in(each.body) for each in comments if connection.trust.is_ours(each))
    if all(each and each.key != marker.key for each in known):
        connection.forge.add_comment(number, f"{marker.line()}\n{markdown}")
