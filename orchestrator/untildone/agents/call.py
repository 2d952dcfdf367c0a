"""One call of an agent CLI, from its launch to a `Reply`."""

import contextlib
import json
import re
import time
from collections.abc import Callable, Iterable

from msgspec import Struct
from msgspec.structs import replace

from untildone.agents import placeholders, prices
from untildone.agents.adapter import (
    UNKNOWN_SHAPE,
    Activity,
    Denied,
    Finished,
    Identified,
    Job,
    Launch,
    Profile,
    Said,
    Signal,
    Unpriced,
    Used,
)
from untildone.agents.faults import classify, fault_in_output
from untildone.core.replies import Conversation, Cut, Fault, Reply, Usage
from untildone.system.capture import Lines, Tail
from untildone.system.secrets import redact
from untildone.system.text import one_line, plain
from untildone.workspace.isolation.access import Access
from untildone.workspace.workspace import Workspace

LINGER_SECONDS = 5.0  # how long a CLI may keep running after its last event
_FATAL_LINGER_SECONDS = 0.5
_METER_SECONDS = 0.5
_GAVE_UP = re.compile(r"[*_`]{0,3}CONTRACT_BLOCKED[*_`]{0,3}(?::[*_`]{0,3}\s*(.*?)[*_]{0,3})?")
_TAIL_BYTES = 256 << 10
_DENIALS_KEPT = 10
_LONGEST_DENIED_COMMAND = 900  # reports clip a longer line


class Watcher(Struct, frozen=True):
    """Callbacks for a call in progress."""

    poll: Callable[[], Cut | None] = lambda: None  # returns a reason to end the call early
    spent: Callable[[Usage], None] = lambda _: None
    active: Callable[[str], None] = lambda _: None  # gets a line on what the agent is doing
    unpriced: Callable[[str], None] = lambda _: None  # gets a warning about a model's price


class Answer(Struct, frozen=True):
    """The result of a call."""

    reply: Reply  # with the whole final message
    suspected: Fault | None  # read from plain output, so believe it only if the call did nothing


def call(
    workspace: Workspace,
    profile: Profile,
    launch: Launch,
    job: Job,
    timeout: float,
    watcher: Watcher,
) -> Answer:
    """Run an agent CLI once in `workspace`, and return what it answered."""
    launch.prepare()
    if launch.meter:
        prices.load_list()
    prompt = job.prompt_file.read_text(encoding="utf-8")
    argv = placeholders.fill(launch.argv, prompt, job.prompt_file)
    output = _OutputReader(launch, watcher)
    ended = _with_own_access(workspace, profile, launch.argv, job).run(
        argv,
        log=job.scratch / "output.log",
        timeout=timeout,
        env=launch.env,
        stdin=launch.stdin or (job.prompt_file if argv == launch.argv else None),
        cwd=launch.cwd or job.cwd,
        poll=output.poll,
        stdout=output.on_stdout,
        stderr=output.stderr.write,
    )
    stdout, stderr = plain(output.close()), plain(output.stderr.value())
    if launch.on_exit:
        output.take(launch.on_exit(stdout))

    finished = output.finished
    only_lingered = finished and ended.stopped and not output.cut
    code = 0 if only_lingered else ended.code
    cut: Cut | None = None
    if not finished:
        cut = output.cut or ("timeout" if ended.timed_out else None)

    fault = finished.fault if finished else None
    status = launch.statuses.get(code)
    if status and (fault is None or fault.kind in ("other", "transient")):
        fault = classify(fault.message if fault else stderr[-2000:], status)
    if ended.start_error:
        cause = f"cannot start {argv[0]}: {ended.start_error}"
        fault = Fault("missing", cause, "Install it, or give its full path.")
    suspected = None
    if not (finished or cut):
        suspected = fault_in_output("" if output.has_events else stdout, stderr, code, prompt)

    message = plain(output.text) if output.has_events else stdout
    blocked, claims_done = read_claims(message, prompt)
    reply = Reply(
        exit_code=code,
        seconds=ended.seconds,
        message=message.strip() or (stderr.strip() if code else ""),
        fault=_for_the_user(fault, profile),
        cut=cut,
        conversation=_conversation(output, job),
        model=output.model,
        blocked=blocked,
        claims_done=claims_done,
        denied=_denied_commands(output.denied),
    )
    return Answer(reply, _for_the_user(suspected, profile))


def _with_own_access(
    workspace: Workspace, profile: Profile, argv: list[str], job: Job
) -> Workspace:
    """Under --isolate, add the CLI's state, login and model, and the call's own folder."""
    if workspace.access is None:
        return workspace
    from untildone.workspace.isolation import agent_access

    records = (job.prompt_file, job.scratch / "output.log")
    own = agent_access.for_agent(profile.name, argv, [workspace.root, workspace.cwd])
    return workspace.granting(own + Access(scratch=(job.scratch,), read_only=records))


def read_claims(message: str, prompt: str) -> tuple[str, bool]:
    """Return why the agent gave up, or "", and whether it says that it is done."""
    last_line = message.strip().rpartition("\n")[2].strip()
    is_echo = last_line in (line.strip() for line in prompt.splitlines())
    gave_up = None if is_echo else _GAVE_UP.fullmatch(last_line[:4000])
    blocked = (one_line(gave_up[1] or "", 1000) or "no reason given") if gave_up else ""
    return blocked, last_line.strip("*_`. ") == "CONTRACT_MET"


def _for_the_user(fault: Fault | None, profile: Profile) -> Fault | None:
    """Return the fault with its remedy, and without the key that a provider may quote."""
    if fault is None:
        return None
    remedy = profile.login_remedy if fault.kind == "login" else fault.remedy
    return replace(fault, message=redact(fault.message), remedy=remedy)


def _denied_commands(commands: list[str]) -> tuple[str, ...]:
    """Return the last few, without those that a person could not read whole and as they are."""
    short = (each for each in commands if 0 < len(each) <= _LONGEST_DENIED_COMMAND)
    readable = (redact(each) for each in short if re.sub("[\n\t]", "", each).isprintable())
    return tuple(dict.fromkeys(readable))[-_DENIALS_KEPT:]


def _conversation(output: "_OutputReader", job: Job) -> Conversation | None:
    """Return the call's conversation, with its usage over all of its calls."""
    if not output.conversation:
        return None
    earlier = Usage()
    if job.conversation and job.conversation.id == output.conversation:
        earlier = job.conversation.usage
    return Conversation(output.conversation, earlier + output.usage)


class _OutputReader:
    """Collects a CLI's output, and what its adapter reads from the events in it."""

    def __init__(self, launch: Launch, watcher: Watcher) -> None:
        self._on_event = launch.on_event
        self._meter = launch.meter
        self._metered_at = 0.0
        self._watcher = watcher
        self._lines = Lines(self._on_line)
        self._stdout = Tail(_TAIL_BYTES)
        self._finished_at = 0.0
        self._bytes_shown = 0
        self.stderr = Tail(_TAIL_BYTES)
        self.has_events = False
        self.text = self.conversation = self.model = ""
        self.usage = Usage()
        self.denied: list[str] = []
        self.finished: Finished | None = None
        self.cut: Cut | None = None

    def on_stdout(self, chunk: bytes) -> None:
        self._stdout.write(chunk)
        if self._on_event:
            self._lines.write(chunk)

    def close(self) -> bytes:
        """Read the last line, and return the end of stdout."""
        self._lines.close()
        self._poll_meter()
        return self._stdout.value()

    def poll(self) -> bool:
        """Show the agent's activity, and return whether to end its process."""
        if not self._on_event and self._stdout.seen > self._bytes_shown:
            self._bytes_shown = self._stdout.seen
            last_line = plain(self._stdout.value()[-400:]).strip().rpartition("\n")[2]
            self._watcher.active(one_line(last_line))
        if time.monotonic() - self._metered_at > _METER_SECONDS:
            self._poll_meter()
        self.cut = self._watcher.poll()
        if self.cut or not self.finished:
            return bool(self.cut)
        is_fatal = self.finished.fault and self.finished.fault.is_fatal
        limit = _FATAL_LINGER_SECONDS if is_fatal else LINGER_SECONDS
        return time.monotonic() - self._finished_at > limit

    def take(self, signals: Iterable[Signal]) -> None:
        """Apply what the adapter has read."""
        for signal in signals:
            self.has_events = True
            match signal:
                case Activity(text):
                    self.finished = None
                    self._watcher.active(one_line(str(text)))
                case Said(text):
                    self.text = str(text)
                    self._watcher.active(one_line(self.text))
                case Identified(conversation, model):
                    self.conversation = str(conversation or self.conversation)
                    self.model = str(model or self.model)
                case Used(usage, is_correction):
                    more = usage - self.usage if is_correction else usage.beyond(self.usage)
                    self.usage += more
                    if more.cost or more.tokens:
                        self._watcher.spent(more)
                case Unpriced(warning):
                    self._watcher.unpriced(warning)
                case Denied(command):
                    self.denied.append(str(command).strip())
                case Finished():
                    if not self.finished:
                        self._finished_at = time.monotonic()
                    self.finished = signal

    def _poll_meter(self) -> None:
        if self._meter:
            self.take(self._meter.poll())
            self._metered_at = time.monotonic()

    def _on_line(self, line: bytes) -> None:
        if not self._on_event or line[:1] not in b"{[":
            return
        signals: list[Signal] = []
        with contextlib.suppress(*UNKNOWN_SHAPE):
            parsed = json.loads(line.decode(errors="replace"))
            for event in parsed if isinstance(parsed, list) else [parsed]:
                with contextlib.suppress(*UNKNOWN_SHAPE):
                    signals.extend(self._meter.read(event) if self._meter else ())
                signals.extend(self._on_event(event))
        self.take(signals)
