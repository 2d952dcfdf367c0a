"""The only code that decides whose change is whose: the user's, the agent's or a check's.

A run is placed by four checkpoints, its `Trees`:

    baseline   the user's tree: the start, and their own changes since
    work       the baseline and the agent's changes
    settled    the disk when `work` was last brought up to date, so with what checks have written
    disk       the disk when last seen

A change is attributed by when it happens. Between starts it is the user's, during a turn the
agent's, and during a check the check's. Each function here takes the trees and one such change,
writes it to the disk through `writer` if it is ours to make, and returns the new trees.
"""

from untildone.workspace.tracker.checks import CheckTracker
from untildone.workspace.tracker.stand_ins import run_with_stand_ins
from untildone.workspace.tracker.trees import (
    after_crash,
    after_gate,
    as_users,
    pull,
    restore_work,
    settled_at,
    since,
    with_byproducts,
    with_home_edits,
    with_hook_changes,
    with_merged,
    with_user_changes,
    with_work,
    without_work,
    write_unchecked,
)

__all__ = [
    "CheckTracker",
    "after_crash",
    "after_gate",
    "as_users",
    "pull",
    "restore_work",
    "run_with_stand_ins",
    "settled_at",
    "since",
    "with_byproducts",
    "with_home_edits",
    "with_hook_changes",
    "with_merged",
    "with_user_changes",
    "with_work",
    "without_work",
    "write_unchecked",
]
