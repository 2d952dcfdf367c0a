"""Running the contract's services for as long as some checks take."""

import contextlib
import math
import re
import socket
import threading
import time
from collections import deque
from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from untildone.contract.model import Service
from untildone.core.gate_report import SERVICE, Check
from untildone.core.phrases import format_duration
from untildone.gate.commands import missing_program, new_log, output_of, shell_argv
from untildone.gate.context import GateContext
from untildone.system.process import POLL_SECONDS, Exit
from untildone.system.text import one_line
from untildone.workspace.workspace import Workspace

PORT = "UNTILDONE_PORT"
READY_SECONDS = 60.0
SILENT_START_SECONDS = 3.0  # for a service that gives no sign of being ready
_SHORTEST_LIFE_SECONDS = 0.5  # or quick checks could be over before a service fails to start
_NAMES_THE_PORT = re.compile(rf"\$\{{?{PORT}\b")

_recent_ports: deque[int] = deque(maxlen=1000)
_choosing_a_port = threading.Lock()


class ServiceFailed(Exception):
    """A service exited, or was not ready in time."""

    def __init__(self, check: Check) -> None:
        super().__init__(f"the service `{one_line(check.command)}` failed: {check.summary}")
        self.check = check


def free_port() -> int:
    """Return a free port that no other worker has lately been given."""
    with _choosing_a_port:
        while True:
            with socket.socket() as probe:
                probe.bind(("127.0.0.1", 0))
                port: int = probe.getsockname()[1]
            if port not in _recent_ports:
                _recent_ports.append(port)
                return port


@contextlib.contextmanager
def running(
    context: GateContext, env: Mapping[str, str] | None = None, *, for_hidden_check: bool = False
) -> Iterator[Workspace]:
    """Start the services in order, and yield the workspace for the commands that use them.

    Raises `ServiceFailed` before the block if one is not ready, and after it if one has exited.
    """
    port = {PORT: str(free_port())} if context.contract.services else {}
    with contextlib.ExitStack() as stack:
        workspace = stack.enter_context(context.isolated(for_hidden_check).in_one_sandbox())
        workspace = replace(workspace, env={**workspace.env, **(env or {}), **port})
        started = []
        for service in context.contract.services:
            process = _ServiceProcess(replace(context, workspace=workspace), service)
            stack.callback(process.stop)
            process.await_ready()
            started.append(process)
        yield workspace
        for process in started:
            process.require_survival()


class _ServiceProcess:
    """One service, which a thread follows. Its keeper ends it if the supervisor is killed."""

    def __init__(self, context: GateContext, service: Service) -> None:
        self._context = context
        self._service = service
        # Or a stopped one's log would be empty.
        self._env = {"PYTHONUNBUFFERED": "1", **context.workspace.env}
        self._log = new_log(context.logs, "service")
        self._ready_log = self._log.with_suffix(".ready.log")
        self._ready_exit: int | None = None
        self._ended: Exit | None = None
        self._stopping = threading.Event()
        context.active(f"starting {service.run}")
        self._thread = threading.Thread(target=self._follow, daemon=True)
        self._began = time.monotonic()
        self._thread.start()

    def _follow(self) -> None:
        try:
            self._ended = self._context.workspace.run(
                shell_argv(self._context, self._service.run),
                log=self._log,
                timeout=math.inf,
                env=self._env,
                poll=self._stopping.is_set,
            )
        except OSError as error:
            self._ended = Exit(127, 0.0, start_error=str(error))

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()

    def await_ready(self) -> None:
        service, began = self._service, self._began
        limit = self._context.settings.verify_timeout or READY_SECONDS
        gives_a_sign = service.ready or _NAMES_THE_PORT.search(service.run)
        while not self._is_ready(limit - (time.monotonic() - began)):
            self._context.poll()
            self._require_running("before it was ready")
            waited = time.monotonic() - began
            if not gives_a_sign and waited > SILENT_START_SECONDS:
                return
            if gives_a_sign and waited > limit:
                raise self._not_ready(limit)
            time.sleep(POLL_SECONDS)

    def require_survival(self) -> None:
        self._thread.join(max(0.0, self._began + _SHORTEST_LIFE_SECONDS - time.monotonic()))
        self._require_running("while the checks ran")

    def _require_running(self, when: str) -> None:
        if self._thread.is_alive():
            return
        ended = self._ended
        assert ended
        if ended.start_error:
            raise self._failure(f"cannot start: {ended.start_error}")
        hint = "" if ended.code else "; a service must stay in the foreground"
        raise self._failure(f"exited {ended.code} {when}{hint}", ended.code)

    def _is_ready(self, seconds_left: float) -> bool:
        context, ready = self._context, self._service.ready
        if not ready:
            return self._accepts_connections()

        def has_exited() -> bool:
            context.poll()
            return not self._thread.is_alive()

        argv, limit = shell_argv(context, ready), max(1.0, seconds_left)
        ended = context.workspace.run(
            argv, log=self._ready_log, timeout=limit, env=self._env, poll=has_exited
        )
        self._ready_exit = ended.code
        said = Check(SERVICE, "fail", "", ready, ended.code, output_of(self._ready_log))
        if program := missing_program(said, context.workspace.root):
            raise ServiceFailed(Check(SERVICE, "error", f"{program} is not installed", ready))
        return not (ended.code or ended.timed_out or ended.stopped)

    def _accepts_connections(self) -> bool:
        workspace, port = self._context.workspace, self._env[PORT]
        if workspace.sandbox:  # whose loopback we cannot reach
            argv = ["bash", "-c", f": 3<>/dev/tcp/localhost/{port}"]
            return not workspace.run(argv, log=self._ready_log, timeout=1).code
        try:
            socket.create_connection(("localhost", int(port)), timeout=1).close()
        except OSError:
            return False
        return True

    def _not_ready(self, limit: float) -> ServiceFailed:
        late = f"was not ready in {format_duration(limit)}"
        if not self._service.ready:
            return self._failure(f"{late}: nothing listens on ${PORT}")
        said = one_line(output_of(self._ready_log))
        ready = f"`{one_line(self._service.ready)}` exits {self._ready_exit}"
        return self._failure(": ".join(filter(None, (late, ready, said))))

    def _failure(self, problem: str, exit_code: int | None = None) -> ServiceFailed:
        self.stop()
        command, output, log = self._service.run, output_of(self._log), str(self._log)
        check = Check(SERVICE, "fail", problem, command, exit_code, output, log)
        if program := missing_program(check, self._context.workspace.root):
            check = replace(check, status="error", summary=f"{program} is not installed")
        return ServiceFailed(check)
