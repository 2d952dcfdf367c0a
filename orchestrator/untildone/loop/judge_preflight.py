"""Before anything is paid for: will the judge be able to answer?"""

from untildone.agents.registry import identify
from untildone.core import endings
from untildone.core.events import Ending
from untildone.errors import Invalid
from untildone.gate.judge.readiness import Readiness, judging_cli
from untildone.loop.session import Session


def ending_if_judge_is_unable(session: Session) -> Ending | None:
    """Return the ending if the judge is a CLI that is too old, or that has no login."""
    state, workspace = session.state, session.workspace
    judge = judging_cli(state.settings, workspace.cwd)
    if judge is None:
        return None
    context, agent = session.context(), identify(state.settings.agent)
    confined = context.isolated().read_only()
    readiness = Readiness(judge, confined, context.logs / "judge-readiness", context.poll)
    try:
        readiness.require_flags_once(workspace.project.path / "judge-program")
        readiness.require_login(is_the_agent=not state.settings.judge_cmd)
    except Invalid as refusal:
        return endings.judge_is_unable(refusal, before_any_turn=not state.budget.calls)
    if agent.name == judge.name:
        for warning in readiness.warnings():
            context.warn(warning)
    return None
