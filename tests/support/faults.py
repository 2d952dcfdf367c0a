"""Running a function in a child process, with a fault that strikes at its Nth file operation."""

import contextlib
import errno
import os
import pickle
import resource
import signal
import sys
import traceback
from dataclasses import dataclass

import psutil

from untildone.errors import Refusal

_CHANGES = {"os.rename", "os.remove", "os.rmdir", "os.chmod", "os.chown", "os.utime"}
_ALLOCATES = {"open", "os.mkdir", "os.symlink", "os.link"}
ERRORS = {"full disk": errno.ENOSPC, "denied once": errno.EACCES, "read-only": errno.EROFS}
DEATHS = {"SIGTERM": signal.SIGTERM, "SIGQUIT": signal.SIGQUIT, "SIGKILL": signal.SIGKILL}
KINDS = [*ERRORS, *DEATHS, "power cut", "short write"]


@dataclass
class Attempt:
    value: object = None
    error: str = ""
    signal: int = 0
    struck: bool = False
    operations: int = 0
    stderr: str = ""

    @property
    def succeeded(self):
        return not (self.error or self.signal)


class _Injector:
    """An audit hook. Python calls it before each operation, and an exception stops that operation."""

    def __init__(self, fault, at):
        self.fault, self.at = fault, at
        self.operations, self.struck, self.armed = 0, False, True

    def __call__(self, event, arguments):
        if not self.armed or event not in _CHANGES | _ALLOCATES:
            return
        if event == "open" and (isinstance(arguments[0], int) or not arguments[2] & os.O_CREAT):
            return
        self.operations += 1
        if self.struck and (self.fault == "read-only" or (self.fault == "full disk" and event in _ALLOCATES)):
            self._fail()
        if self.fault and self.operations == self.at:
            self.struck = True
            self._strike()

    def _strike(self):
        if callable(self.fault):
            self.armed = False
            self.fault()
        elif self.fault == "short write":
            resource.setrlimit(resource.RLIMIT_FSIZE, (8, 8))
        elif self.fault in ERRORS:
            self._fail()
        elif self.fault == "power cut":
            cut_the_power()
        else:
            os.kill(os.getpid(), DEATHS[self.fault])

    def _fail(self):
        raise OSError(ERRORS[self.fault], os.strerror(ERRORS[self.fault]))


def cut_the_power():
    """Kill this process and its children, the watchdog among them."""
    for child in psutil.Process().children():
        child.kill()
    os.kill(os.getpid(), signal.SIGKILL)


def attempt(function, fault=None, at=0):
    """`fault` is one of KINDS, or something to call. Anything but a refusal or an OSError fails the test."""
    (results, results_in), (stderr, stderr_in) = os.pipe(), os.pipe()
    pid = os.fork()
    if not pid:
        with contextlib.suppress(BaseException), open(results_in, "wb") as stream:
            sys.stderr = os.fdopen(stderr_in, "w", buffering=1)
            pickle.dump(_in_child(function, _Injector(fault, at)), stream)
        os._exit(0)
    os.close(results_in)
    os.close(stderr_in)
    with open(results, "rb") as first, open(stderr) as second:
        pickled, printed = first.read(), second.read()
    status = os.waitpid(pid, 0)[1]
    outcome = Attempt(signal=os.WTERMSIG(status), struck=True) if os.WIFSIGNALED(status) else pickle.loads(pickled)
    assert isinstance(outcome, Attempt), outcome
    outcome.stderr = printed
    return outcome


def _in_child(function, injector):
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for number in (signal.SIGTERM, signal.SIGQUIT):
        signal.signal(number, signal.SIG_DFL)
    sys.addaudithook(injector)
    outcome = Attempt()
    try:
        outcome.value = function()
    except (Refusal, OSError) as error:
        outcome.error = str(error)
    except Exception:
        return traceback.format_exc()
    outcome.struck, outcome.operations = injector.struck, injector.operations
    return outcome
