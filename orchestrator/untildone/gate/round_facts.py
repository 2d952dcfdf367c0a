"""Decides the facts of `contract/round_facts.py`."""

import json
import re
from collections.abc import Callable

from untildone.contract.round_facts import DIFFERS_FROM, NO_MARKERS_IN, TURN_AFTER
from untildone.core.phrases import listed
from untildone.gate.context import GateContext
from untildone.workspace.authorship import all_work

_MARKER = re.compile(rb"^(?:<{7}|>{7}) [0-9a-f]{40}", re.MULTILINE)


def decide(context: GateContext, fact: str, value: str) -> tuple[bool, str]:
    """Return whether the fact holds, and a line that says so."""
    if context.first is None:  # the baseline owes nothing, so this must not make it red
        return True, "not asked of the base"
    return DECIDERS[fact](context, value)


def _differs(context: GateContext, checkpoint: str) -> tuple[bool, str]:
    checkpoints = context.workspace.checkpoints
    changed = checkpoints.changed_paths(checkpoint, all_work(checkpoints, context.trees))
    if paths := sorted(changed.difference(context.byproducts)):
        return True, f"changed since the last push: {listed(paths)}"
    return False, "nothing has changed since the last push"


def _has_no_markers(context: GateContext, paths: str) -> tuple[bool, str]:
    checkpoints, wanted = context.workspace.checkpoints, json.loads(paths)
    files = checkpoints.entries(context.trees.disk)
    present = (path for path in wanted if path in files)
    if left := [path for path in present if _MARKER.search(checkpoints.read(files[path]))]:
        return False, f"conflict markers are left in {listed(left)}"
    return True, f"no conflict marker is left in {listed(wanted)}"


def _had_a_turn(context: GateContext, _comment: str) -> tuple[bool, str]:
    if context.turn_ended_cleanly:
        return True, "the agent has taken a turn since"
    return False, "the agent has not finished a turn since"


DECIDERS: dict[str, Callable[[GateContext, str], tuple[bool, str]]] = {
    DIFFERS_FROM: _differs,
    NO_MARKERS_IN: _has_no_markers,
    TURN_AFTER: _had_a_turn,
}
