"""The kinds of loop, in one table. The options, the schema and the driver all read it."""

from typing import NamedTuple


class Kind(NamedTuple):
    mode_class: str  # in `modes/`, and imported only when used
    proves: str = ""  # what `done` says, beyond the gate
    has_tasks: bool = False  # which --jobs can run side by side
    can_race: bool = True


KINDS = {
    "dev": Kind("mode:Mode"),
    "plan": Kind("tasks.plan:Plan", "every task is closed", has_tasks=True),
    "punchlist": Kind("tasks.punchlist:Punchlist", "every item is closed", has_tasks=True),
    "optimize": Kind("measure.optimize:Optimize"),
    "research": Kind("measure.research:Research", can_race=False),
    "bughunt": Kind("bughunt.hunt:BugHunt", "the reports are complete", can_race=False),
}
MODES = tuple(name for name in KINDS if name != "plan")  # a plan is a dev loop with tasks
