"""One call of an agent CLI, from its launch to a `Reply`."""

import contextlib
import json
import re
import time
from collections.abc import Callable, Iterable

from msgspec import Struct
from msgspec.structs import replace

from untildone.agents import placeholders
from untildone.agents.adapter import (
    Activity,
    Finished,
    Identified,
    Job,
    Launch,
    Profile,
    Said,
    Signal,
    Used,
)
from untildone.agents.faults import classify, suspect
from untildone.core.replies import Conversation, Cut, Fault, Reply, Usage
from untildone.system import process
from untildone.system.capture import Lines, Tail
from untildone.system.secrets import redact
from untildone.system.text import one_line, plain

LINGER_SECONDS = 5.0  # between its closing event and our ending it
_TAIL_BYTES = 256 << 10
_GAVE_UP = re.compile(r"[*_`]{0,3}CONTRACT_BLOCKED[*_`]{0,3}(?::[*_`]{0,3}\s*(.*?)[*_]{0,3})?")


class Watcher(Struct, frozen=True):
    """`poll` may name a reason to cut the call short."""

    poll: Callable[[], Cut | None] = lambda: None
    spent: Callable[[Usage], None] = lambda _: None
    active: Callable[[str], None] = lambda _: None


class Answer(Struct, frozen=True):
    reply: Reply  # with the whole final message
    suspected: (
        Fault | None
    )  # read from plain output, so only to be believed if the call did nothing


def call(profile: Profile, launch: Launch, job: Job, timeout: float, watcher: Watcher) -> Answer:
    launch.prepare()
    prompt = job.prompt_file.read_text(encoding="utf-8")
    argv = placeholders.fill(launch.argv, prompt, job.prompt_file)
    stdin = job.prompt_file if argv == launch.argv else None
    command = process.Command(
        argv, launch.cwd or job.cwd, job.scratch / "output.log", timeout, launch.env, stdin
    )
    listener = _Listener(launch, watcher)
    ended = process.run(
        command, poll=listener.poll, stdout=listener.on_stdout, stderr=listener.stderr.write
    )
    stdout, stderr = plain(listener.close()), plain(listener.stderr.value())
    if launch.on_exit:
        listener.hear(launch.on_exit(stdout))

    message = plain(listener.text) if listener.heard else stdout
    code = 0 if listener.closing and ended.stopped and not listener.cut else ended.code
    cut = None if listener.closing else listener.cut or ("timeout" if ended.timed_out else None)
    fault = listener.closing.fault if listener.closing else None
    if (status := launch.statuses.get(code)) and (fault is None or fault.kind == "other"):
        fault = classify(fault.message if fault else stderr[-2000:], status)
    if ended.start_error:
        fault = Fault(
            "missing",
            f"cannot start {argv[0]}: {ended.start_error}",
            "Install it, or give its full path.",
        )
    suspected = (
        None
        if listener.closing or cut
        else suspect("" if listener.heard else stdout, stderr, code, prompt)
    )
    blocked, claims_done = read_claims(message, prompt)
    reply = Reply(
        exit_code=code,
        seconds=ended.seconds,
        message=message.strip() or (stderr.strip() if code else ""),
        fault=_for_the_user(fault, profile),
        cut=cut,
        conversation=_conversation(listener, job),
        model=listener.model,
        blocked=blocked,
        claims_done=claims_done,
    )
    return Answer(reply, _for_the_user(suspected, profile))


def read_claims(message: str, prompt: str) -> tuple[str, bool]:
    """Why the agent gave up, or "", and whether it says that it is done."""
    last_line = message.strip().rpartition("\n")[2].strip()
    own_line = "" if last_line in (line.strip() for line in prompt.splitlines()) else last_line
    gave_up = _GAVE_UP.fullmatch(own_line[:4000])
    blocked = (one_line(gave_up[1] or "", 1000) or "no reason given") if gave_up else ""
    return blocked, last_line.strip("*_`. ") == "CONTRACT_MET"


def _for_the_user(fault: Fault | None, profile: Profile) -> Fault | None:
    """With its remedy, and without the key that a provider may quote."""
    if fault is None:
        return None
    remedy = profile.login_remedy if fault.kind == "login" else fault.remedy
    return replace(fault, message=redact(fault.message), remedy=remedy)


def _conversation(listener: "_Listener", job: Job) -> Conversation | None:
    if not listener.conversation:
        return None
    earlier = (
        job.conversation.usage
        if job.conversation and job.conversation.id == listener.conversation
        else Usage()
    )
    return Conversation(listener.conversation, earlier + listener.usage)


class _Listener:
    def __init__(self, launch: Launch, watcher: Watcher) -> None:
        self._on_event = launch.on_event
        self._watcher = watcher
        self._lines = Lines(self._on_line)
        self._stdout = Tail(_TAIL_BYTES)
        self._closed_at = 0.0
        self._shown = 0
        self.stderr = Tail(_TAIL_BYTES)
        self.heard = False
        self.text = self.conversation = self.model = ""
        self.usage = Usage()
        self.closing: Finished | None = None
        self.cut: Cut | None = None

    def on_stdout(self, chunk: bytes) -> None:
        self._stdout.write(chunk)
        if self._on_event:
            self._lines.write(chunk)

    def close(self) -> bytes:
        self._lines.close()
        return self._stdout.value()

    def poll(self) -> bool:
        if not self._on_event and self._stdout.seen > self._shown:
            self._shown = self._stdout.seen
            self._watcher.active(
                one_line(plain(self._stdout.value()[-400:]).strip().rpartition("\n")[2])
            )
        self.cut = self._watcher.poll()
        if self.cut or not self.closing:
            return bool(self.cut)
        fatal = self.closing.fault and self.closing.fault.is_fatal
        return time.monotonic() - self._closed_at > (0.5 if fatal else LINGER_SECONDS)

    def _on_line(self, line: bytes) -> None:
        if self._on_event and line[:1] in b"{[":
            signals: list[Signal] = []
            # An event of a shape that we do not know must not end the run.
            with contextlib.suppress(
                ValueError, TypeError, AttributeError, LookupError, RecursionError
            ):
                parsed = json.loads(line.decode(errors="replace"))
                for event in parsed if isinstance(parsed, list) else [parsed]:
                    signals.extend(self._on_event(event))
            self.hear(signals)

    def hear(self, signals: Iterable[Signal]) -> None:
        for signal in signals:
            self.heard = True
            match signal:
                case Activity(text):
                    self.closing = None
                    self._watcher.active(one_line(str(text)))
                case Said(text):
                    self.text = str(text)
                    self._watcher.active(one_line(self.text))
                case Identified(conversation, model):
                    self.conversation, self.model = (
                        str(conversation or self.conversation),
                        str(model or self.model),
                    )
                case Used(usage):
                    more = usage.beyond(self.usage)
                    self.usage += more
                    if more.cost or more.tokens:
                        self._watcher.spent(more)
                case Finished():
                    self._closed_at = self._closed_at if self.closing else time.monotonic()
                    self.closing = signal
