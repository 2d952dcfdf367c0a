"""One call over an open ACP connection: start or load a session, prompt it, answer its requests."""

import asyncio
import contextlib
import re
from typing import Any, cast

import acp
from acp import schema
from acp.connection import StreamDirection, StreamEvent

from untildone import __version__
from untildone.agents.acp import wire
from untildone.agents.acp.permissions import Refusal, refusal_of
from untildone.agents.acp.transcript import Transcript
from untildone.agents.adapter import Activity, Denied, Identified
from untildone.agents.faults import classify
from untildone.core.replies import Fault
from untildone.system.text import one_line

_AUTHENTICATION_REQUIRED = -32000
_MOST_CONTINUATIONS = 20
_ALLOW_EDITS = (
    "It may edit the working folder, but not .git or its own settings. "
    "For anything else, add the agent's own permission flags to its command."
)


class Session:
    """Our side of the connection. It offers the agent no file system and no terminal."""

    def __init__(
        self, request: wire.Request, to_agent: asyncio.StreamWriter, output: asyncio.StreamReader
    ) -> None:
        self._request = request
        self._transcript = Transcript(request, wire.send)
        self._agent = acp.connect_to_agent(
            cast(acp.Client, self), to_agent, output, observers=[self._observe]
        )
        self._id = ""
        self._can_load = False
        self._is_prompted = False  # until then, updates replay a loaded session
        self._cancelled = False
        self._refusals: list[Refusal] = []
        self._texts_at_refusal = -1
        self._refused_edits: dict[str, str] = {}

    async def initialize(self) -> None:
        """Agree on the protocol."""
        info = schema.Implementation(name="untildone", version=__version__)
        reply = await self._agent.initialize(acp.PROTOCOL_VERSION, client_info=info)
        self._can_load = bool(reply.agent_capabilities and reply.agent_capabilities.load_session)

    async def run(self) -> Fault | None:
        """Give the agent the job's prompt, and return what kept it from working, if anything."""
        try:
            await self._open()
            return await self._converse()
        except acp.RequestError as error:
            return _fault_of(error)
        finally:
            self._transcript.end_message()

    async def cancel(self) -> None:
        """Ask the agent to stop. It then replies to the prompt, with its usage."""
        self._cancelled = True
        if self._is_prompted:
            await self._agent.cancel(self._id)

    async def _open(self) -> None:
        folder, earlier = str(self._request.folder), self._request.job.conversation
        opened: schema.LoadSessionResponse | schema.NewSessionResponse | None = None
        if earlier and self._can_load:
            with contextlib.suppress(acp.RequestError):  # it is gone; the prompt stands alone
                opened = await self._agent.load_session(folder, earlier.id)
                self._id = earlier.id
                self._transcript.earlier_cost = earlier.usage.cost or 0
        if opened is None:
            opened = await self._agent.new_session(folder)
            self._id = opened.session_id
        wire.send(Identified(self._id if self._can_load else "", _model_in(opened)))

    async def _converse(self) -> Fault | None:
        """Prompt the agent, and again each time that a refusal makes it stop.

        The protocol cannot give a reason for a refusal, and most agents take one to mean "stop".
        """
        prompt = self._request.job.prompt_file.read_text(encoding="utf-8")
        explained: set[Refusal] = set()
        for _ in range(_MOST_CONTINUATIONS + 1):
            if self._cancelled:
                break
            if fault := await self._prompt(prompt):
                return fault
            news = [each for each in dict.fromkeys(self._refusals) if each not in explained]
            if not news or self._transcript.texts_seen > self._texts_at_refusal:
                break
            explained.update(news)
            prompt = self._explanation(news)
        return self._denial()

    async def _prompt(self, text: str) -> Fault | None:
        self._is_prompted = True
        reply = await self._agent.prompt(self._id, [acp.text_block(text)])
        self._transcript.end_message()
        if reply.usage:
            self._transcript.count(reply.usage.total_tokens)
        if reply.stop_reason == "refusal":
            return Fault("other", "the model refused to continue")
        return classify(self._transcript.error) if self._transcript.error else None

    def _explanation(self, refusals: list[Refusal]) -> str:
        from untildone.system.templates import Templates  # slow to load

        checks = self._request.job.commands
        return Templates().render("acp_refusals.md.j2", refusals=refusals, commands=checks)

    def _denial(self) -> Fault | None:
        """Return a fault if every edit that it tried was refused."""
        if not self._refused_edits or self._transcript.edits.difference(self._refused_edits):
            return None
        first = one_line(next(iter(self._refused_edits.values())))
        message = f"{self._request.name} was denied every edit ({first})"
        return Fault("denied", message, _ALLOW_EDITS)

    def _observe(self, event: StreamEvent) -> None:
        """Read updates as they arrive, and unvalidated, so that a newer kind does no harm."""
        match event.message:
            case {"method": "session/update", "params": {"update": dict(update)}}:
                if self._is_prompted and event.direction is StreamDirection.INCOMING:
                    if "toolCallId" in update:
                        wire.log(update)
                    self._transcript.read(update)

    async def session_update(self, **_: Any) -> None:
        """Do nothing: `_observe` has read it."""

    async def request_permission(
        self, tool_call: schema.ToolCallUpdate, options: list[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        """Answer for this one call. An option for always would be saved in the user's settings."""
        call = self._transcript.tool_call(tool_call.model_dump(mode="json", by_alias=True))
        refusal = await refusal_of(call, self._request)
        if refusal:
            self._refusals.append(refusal)
            self._texts_at_refusal = self._transcript.texts_seen
            wire.send(Activity(f"refused: {call}"))
            if refusal.why == "command":
                wire.send(Denied(call.command))
            elif refusal.why == "edit":
                self._refused_edits[call.id] = refusal.action
        wanted = "reject_once" if refusal else "allow_once"
        option = next((each.option_id for each in options if each.kind == wanted), None)
        if option is None or self._cancelled:
            cancelled = schema.DeniedOutcome(outcome="cancelled")
            return schema.RequestPermissionResponse(outcome=cancelled)
        selected = schema.AllowedOutcome(outcome="selected", option_id=option)
        return schema.RequestPermissionResponse(outcome=selected)


def _model_in(opened: schema.LoadSessionResponse | schema.NewSessionResponse) -> str:
    for option in opened.config_options or ():
        if option.category == "model":
            # qwen wraps the name, as in `$runtime|openai|NAME(openai)`.
            return re.sub(r"^\$runtime\|.*\||\([\w-]+\)$", "", str(option.current_value))
    return ""


def _fault_of(error: acp.RequestError) -> Fault:
    """Classify an error reply. Agents put the provider's words in its message or in its data."""
    data = error.data
    details = (data.get("details") or data.get("message")) if isinstance(data, dict) else data
    message = str(error)
    if details and str(details) not in message:
        message = str(details) if message == "Internal error" else f"{message}: {details}"
    fault = classify(message, error.code if error.code in range(400, 600) else None)
    # Some agents use this code for any failure, so the words come first.
    if fault.kind == "other" and error.code == _AUTHENTICATION_REQUIRED:
        return classify(message, kind="login")
    return fault
