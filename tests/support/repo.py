"""A real git repository, and the real `untildone` command run in it."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

from untildone.store.folders import Project
from untildone.store.runs import Run, events_of

UNTILDONE = [str(Path(sys.executable).with_name("untildone"))]
PATIENCE = 120


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def ending(self):
        """The exit code, the outcome and the number of turns."""
        assert self.code == self.json["exitCode"], self
        return self.code, self.json["outcome"], self.json["iterations"]


class Repo:
    def __init__(self, path):
        self.path = path
        self.outside = path.parent / f"{path.name}-outside"  # for a scripted agent's own counters
        self.path.mkdir(parents=True, exist_ok=True)
        self.outside.mkdir(exist_ok=True)
        self._started = []

    def write(self, name, content="", executable=False):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        if executable:
            file.chmod(0o755)
        return file

    def read(self, name):
        return (self.path / name).read_text()

    def has(self, name):
        return os.path.lexists(self.path / name)

    def git(self, *arguments):
        return subprocess.run(["git", *arguments], cwd=self.path, check=True, capture_output=True, text=True).stdout

    def shell(self, script, env=None):
        env = {**os.environ, "OUT": str(self.outside), **(env or {})}
        argv = ["bash", "-e", "-o", "pipefail", "-c", script]
        return subprocess.run(argv, cwd=self.path, env=env, input="", capture_output=True, text=True)

    def commit(self, files=None):
        for name, content in (files or {}).items():
            self.write(name, content, executable=isinstance(content, str) and content.startswith("#!"))
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "commit")

    def start(self, *arguments, env=None, cwd=".", **popen):
        """`untildone ARGUMENTS` in the background. Scripts find `outside` as $OUT."""
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen(
            [*UNTILDONE, *map(str, arguments)],
            cwd=self.path / cwd,
            env={**os.environ, "OUT": str(self.outside), **(env or {})},
            **{**streams, **popen},
        )
        self._started.append(process)
        return process

    def run(self, *arguments, **how):
        return finish(self.start(*arguments, **how))

    def wrap(self, script, *options, verify="test -f ok", judge="none", **how):
        """`wrap --json` around a shell script. `judge` is a spec or a shell command; None leaves an option out."""
        return self.run(*wrap_arguments(script, *options, verify=verify, judge=judge), **how)

    def start_wrap(self, script, *options, verify="test -f ok", judge="none", **how):
        return self.start(*wrap_arguments(script, *options, verify=verify, judge=judge), **how)

    def count(self, name):
        """The lines that scripts have added with `echo >> $OUT/NAME`."""
        file = self.outside / name
        return len(file.read_text().splitlines()) if file.exists() else 0

    def folders(self):
        return Project(self.path).runs()

    def state(self):
        return Run.open(self.folders()[-1]).state

    def events(self, kind=object):
        return [event for event in events_of(self.folders()[-1]) if isinstance(event, kind)]

    def prompts(self):
        return [file.read_text() for file in sorted(self.folders()[-1].path.glob("turns/*/prompt.md"))]

    def end_processes(self):
        for process in self._started:
            if process.poll() is None:
                process.kill()
                process.wait()


def wrap_arguments(script, *options, verify="test -f ok", judge="none"):
    chosen = [] if judge is None else ["--judge-cmd" if " " in judge else "--judge", judge]
    return ["wrap", "--json", *(["--verify", verify] if verify else []), *chosen, *options, "--", "sh", "-c", script]


def finish(process):
    out, err = process.communicate(timeout=PATIENCE * 4)
    return Ran(process.returncode, (out or b"").decode(), (err or b"").decode())


def judge_saying(verdict="done", reason="looks right", **items):
    """A scripted judge that counts its calls in $OUT/judged and keeps its last prompt in $OUT/judge-prompt."""
    criteria = [{"id": item, "verdict": ruling, "evidence": "seen"} for item, ruling in items.items()]
    answer = json.dumps({"verdict": verdict, "reason": reason, "criteria": criteria})
    return f"cat > $OUT/judge-prompt; echo >> $OUT/judged; echo '{answer}'"


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def is_running(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
