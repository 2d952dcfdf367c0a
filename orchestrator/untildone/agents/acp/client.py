"""The ACP client: a program that starts an agent, drives one call, and prints signals.

    client REQUEST_FILE AGENT_ARGUMENT...

It is a process of its own so that the SDK stays out of the supervisor, and so that a sandbox
confines it together with the agent. SIGTERM cancels the prompt.
"""

import asyncio
import contextlib
import logging
import os
import re
import signal
import sys
from pathlib import Path

import acp
from pydantic import ValidationError

from untildone.agents.acp import wire
from untildone.agents.acp.session import Session
from untildone.agents.adapter import Finished
from untildone.agents.faults import fault_in_output
from untildone.core.replies import Fault
from untildone.system.capture import Tail
from untildone.system.text import one_line, plain

_START_SECONDS = 180  # a launcher such as npx may download the agent first
_CANCEL_SECONDS = 1.5  # this and the next must fit in the keeper's grace
_EXIT_SECONDS = 1.0
_SAVE_SECONDS = 4.0  # to save the session, within the time that a finished CLI may linger
_STACK_FRAME = re.compile(r"^\s+at .*\n?", re.MULTILINE)  # Node prints these after the cause
_NOT_A_SERVER = (
    "Check that the agent starts when you run it alone, and that the command starts its ACP "
    "server, as `NAME --acp` or `NAME acp` often does."
)


class _Client:
    """A running agent, and the session with it."""

    def __init__(self, request: wire.Request, agent: asyncio.subprocess.Process) -> None:
        assert agent.stdin and agent.stdout and agent.stderr
        self._name = request.name
        self._agent = agent
        self._input = agent.stdin
        self._session = Session(request, agent.stdin, agent.stdout)
        self._errors = Tail(8000)
        self._relay = asyncio.create_task(self._relay_errors(agent.stderr))

    async def run(self, stop: asyncio.Event) -> int:
        """Drive the call until it ends or `stop` is set, and return the exit code."""
        call = asyncio.create_task(self._call())
        stopping = asyncio.create_task(stop.wait())
        await asyncio.wait([call, stopping], return_when=asyncio.FIRST_COMPLETED)
        if stop.is_set():  # with no `Finished`, the supervisor knows that the call was cut
            with contextlib.suppress(TimeoutError, ConnectionError):
                async with asyncio.timeout(_CANCEL_SECONDS):
                    await self._session.cancel()
                    await call
            await self._end_agent(0)
            return 128 + signal.SIGTERM
        fault = call.result()
        wire.send(Finished(fault))
        await self._end_agent(_SAVE_SECONDS)
        return 1 if fault and fault.kind != "denied" else 0

    async def _call(self) -> Fault | None:
        try:
            await asyncio.wait_for(self._session.initialize(), _START_SECONDS)
        except (ConnectionError, TimeoutError, acp.RequestError, ValidationError):
            return await self._failure("did not answer as an ACP server", at_start=True)
        try:
            return await self._session.run()
        except ConnectionError:
            return await self._failure("exited before it had answered")
        except ValidationError as error:
            return Fault("other", f"{self._name} sent an invalid reply: {one_line(str(error))}")

    async def _failure(self, what: str, at_start: bool = False) -> Fault:
        """Return the fault of an agent that broke off, with the last words on its stderr."""
        await self._end_agent(_EXIT_SECONDS)
        errors = _STACK_FRAME.sub("", plain(self._errors.value())).strip()
        if fault := fault_in_output("", errors, 1, ""):
            return fault
        details = [f"exit {self._agent.returncode}", one_line(errors[-300:], 300)]
        message = f"{self._name} {what} ({': '.join(filter(None, details))})"
        return Fault("missing", message, _NOT_A_SERVER) if at_start else Fault("other", message)

    async def _end_agent(self, patience: float) -> None:
        """Close its input, then signal it. The keeper ends whatever is left."""
        self._input.close()
        exits = [asyncio.create_task(self._agent.wait()), self._relay]
        await asyncio.wait(exits, timeout=patience)
        if self._agent.returncode is None:
            with contextlib.suppress(OSError):
                os.killpg(self._agent.pid, signal.SIGTERM)
            await asyncio.wait(exits, timeout=_EXIT_SECONDS)

    async def _relay_errors(self, stream: asyncio.StreamReader) -> None:
        while chunk := await stream.read(1 << 16):
            self._errors.write(chunk)
            sys.stderr.buffer.write(chunk)
            sys.stderr.buffer.flush()


async def main(request: wire.Request, argv: list[str]) -> int:
    """Run the agent, and return our exit code."""
    stop = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
    pipe = asyncio.subprocess.PIPE
    try:
        # In a session of its own, it does not get the SIGTERM that is meant for us.
        agent = await asyncio.create_subprocess_exec(
            *argv, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
        )
    except OSError as error:
        cause = f"cannot start {argv[0]}: {error.strerror}"
        wire.send(Finished(Fault("missing", cause, "Install it, or give its full path.")))
        return 127
    return await _Client(request, agent).run(stop)


if __name__ == "__main__":
    _request = wire.read_request(Path(sys.argv[1]))
    # The SDK logs a traceback for each line of the agent's that is not JSON.
    _log = logging.FileHandler(_request.job.scratch / "acp-client.log", delay=True)
    logging.basicConfig(handlers=[_log])
    # No clean-up of the event loop, which would wait for any process that holds our pipes.
    os._exit(asyncio.new_event_loop().run_until_complete(main(_request, sys.argv[2:])))
