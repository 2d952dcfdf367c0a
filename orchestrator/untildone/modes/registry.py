"""The modes, by `Contract.kind`. Each is imported only when used."""

import pkgutil

from untildone.contract.model import Contract
from untildone.modes.mode import Mode

MODES = {
    "dev": "untildone.modes.mode:Mode",
    "plan": "untildone.modes.plan:Plan",
    "punchlist": "untildone.modes.punchlist:Punchlist",
    "optimize": "untildone.modes.optimize:Optimize",
    "research": "untildone.modes.research:Research",
    "bughunt": "untildone.modes.bughunt:BugHunt",
}


def mode_of(contract: Contract) -> Mode:
    mode: Mode = pkgutil.resolve_name(MODES[contract.kind])()
    return mode
