"""The kinds of loop, in one table. The options, the schema, the core and the driver read it."""

from typing import NamedTuple


class Kind(NamedTuple):
    """One kind of loop. Both classes are named as `module:Class`, and imported when needed."""

    policy: str  # its state, events and stop rules
    effects: str  # what it does to files and prompts
    has_tasks: bool = False  # which --jobs can run side by side
    can_race: bool = True


KINDS = {
    "dev": Kind("untildone.core.policies.dev:DevPolicy", "untildone.modes.mode:Mode"),
    "plan": Kind(
        "untildone.core.policies.tasks.policy:PlanPolicy",
        "untildone.modes.tasks.plan:PlanMode",
        has_tasks=True,
    ),
    "punchlist": Kind(
        "untildone.core.policies.tasks.policy:ChecklistPolicy",
        "untildone.modes.tasks.punchlist:Punchlist",
        has_tasks=True,
    ),
    "optimize": Kind(
        "untildone.core.policies.measure.optimize:OptimizePolicy",
        "untildone.modes.measure.optimize:Optimize",
    ),
    "research": Kind(
        "untildone.core.policies.measure.research:ResearchPolicy",
        "untildone.modes.measure.research:Research",
        can_race=False,
    ),
    "bughunt": Kind(
        "untildone.core.policies.bughunt.policy:BugHuntPolicy",
        "untildone.modes.bughunt.hunt:BugHunt",
        can_race=False,
    ),
}
MODES = tuple(name for name in KINDS if name != "plan")  # a plan is a dev loop with tasks
