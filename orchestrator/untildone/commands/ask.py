"""`untildone ask`: a question to the agent, in a temporary copy. The run does not record it."""

import os
import tempfile
from pathlib import Path

from msgspec.structs import replace

from untildone.agents.adapter import Job
from untildone.agents.call import Watcher, call
from untildone.agents.registry import identify
from untildone.errors import AgentMissing
from untildone.forge.tokens import TOKEN_VARIABLES
from untildone.loop.prompt import variables
from untildone.store.folders import Project
from untildone.store.runs import Run
from untildone.system.templates import Templates
from untildone.system.withholding import withheld
from untildone.workspace import copies


def ask_agent(project: Project, run: Run, question: str) -> str:
    """Return the agent's answer to a question about the run's work."""
    state = run.state
    agent = identify(state.settings.agent, acp=state.settings.acp)
    agent.require_installed(project.root / state.start.subdir)
    copy = copies.copy_of(project, f"{run.folder.id}-ask-{os.getpid()}", state.start.subdir)
    tokens = TOKEN_VARIABLES if state.settings.pr or state.contract.issue else ()
    with tempfile.TemporaryDirectory() as scratch, withheld((), tokens):
        try:
            copies.fill(copy, state.trees.disk, (), ())
            job = Job(Path(scratch, "prompt.md"), copy.cwd, Path(scratch))
            job = replace(job, is_isolated=state.settings.isolate)
            prompt = Templates(run.folder.templates).render(
                "ask.md.j2", **variables(state), question=question, tree=str(copy.cwd)
            )
            job.prompt_file.write_text(prompt, encoding="utf-8")
            timeout = state.settings.judge_timeout
            workspace = copy.isolated(state.settings).read_only()
            answer = call(workspace, agent.profile, agent.consult(job), job, timeout, Watcher())
        finally:
            copies.remove(copy)
    reply = answer.reply
    if fault := reply.fault or answer.suspected:
        raise AgentMissing(f"The agent could not answer: {fault.message}.", fault.remedy)
    if reply.cut or reply.exit_code:
        why = (
            "it timed out" if reply.cut else f"it exited {reply.exit_code}. {reply.message[-400:]}"
        )
        remedy = "Ask again, or run the agent yourself."
        raise AgentMissing(f"The agent could not answer: {why}", remedy)
    return reply.message
