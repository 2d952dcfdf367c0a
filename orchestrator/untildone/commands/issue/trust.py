"""Who may steer the work on an issue: only people with write access."""

import functools

from untildone.commands.issue.markers import digest, marker_in
from untildone.forge.protocol import Forge
from untildone.forge.records import Comment, Issue, Labelling


class Trust:
    """Asks the forge once about each person. `login` is the token's."""

    def __init__(self, forge: Forge, login: str) -> None:
        self._login = login
        self.may_steer = functools.cache(forge.can_write)

    def is_ours(self, comment: Comment) -> bool:
        """Whether untildone wrote it, with this token or with a writer's."""
        if marker_in(comment.body) is None:
            return False
        return comment.author == self._login or self.may_steer(comment.author)

    def steers(self, comment: Comment) -> bool:
        """Whether a writer wrote it. The token may be that person's own."""
        return marker_in(comment.body) is None and self.may_steer(comment.author)

    def why_it_waits(self, issue: Issue, label: str, accepted: str = "") -> str:
        """Return why the label does not hand this issue over, or "" if it does.

        `accepted` is the `text_digest` of the issue when it was last worked on.
        """
        labelling = issue.labelling(label)
        if labelling is None:
            return f"the forge does not say who put the label {label} on it"
        if not self.may_steer(labelling.by):
            return f"{labelling.by} put the label {label} on it, and has no write access"
        return self._unvouched_edit(issue, labelling, accepted)

    def why_a_named_issue_waits(self, issue: Issue, accepted: str = "") -> str:
        """The same for an issue that the user has named. Any writer's label vouches for it."""
        by_writers = [each for each in issue.labellings if self.may_steer(each.by)]
        if by_writers:
            return self._unvouched_edit(issue, max(by_writers, key=lambda it: it.at), accepted)
        editors = [edit.by for edit in issue.edits if not self.may_steer(edit.by)]
        if editors and accepted not in ("", text_digest(issue)):
            return f"{editors[-1]}, who has no write access, has edited it since the work began"
        return ""

    def _unvouched_edit(self, issue: Issue, labelling: Labelling, accepted: str) -> str:
        if accepted == text_digest(issue):
            return ""
        for edit in issue.edits_since(labelling):
            if not self.may_steer(edit.by):
                edited = "edited" if edit.is_certain else "may have edited"
                return f"{edit.by}, who has no write access, {edited} it after it was labelled"
        return ""


def text_digest(issue: Issue) -> str:
    return digest(issue.title, issue.body)
