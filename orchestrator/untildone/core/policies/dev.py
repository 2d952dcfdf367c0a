"""The policy of the dev loop: take turns until the gate passes."""

from typing import ClassVar

from untildone.contract.model import Record
from untildone.core.policy import Policy


class DevPolicy(Record, Policy, frozen=True):
    """The default rules, with nothing to review."""

    has_review: ClassVar[bool] = False
