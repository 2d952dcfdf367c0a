"""What the supervisor itself costs, each figure beside its baseline from the same run.

.venv/bin/python benchmarks/overhead.py [turn startup memory drift history start calls jobs isolate]
"""

import functools
import json
import os
import platform
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from untildone.agents.ask_hook_config import hook_argv
from untildone.contract.model import DEFAULT_ASK_BEFORE
from untildone.store.folders import Project

UNTILDONE = str(Path(sys.executable).with_name("untildone"))
NO_JUDGE = ("--judge", "none", "--quiet")
ENDLESS = ("--verify", "test -f ok", "--stall-after", "0", *NO_JUDGE)
SUPERVISOR_STATUS = (
    "/proc/$(ps -o ppid= $PPID | tr -d ' ')/status"  # an agent's parent is the keeper
)
SCRATCH = Path(tempfile.mkdtemp(prefix="untildone-benchmark-")).resolve()


def run(*argv, cwd=SCRATCH, expect=0, stdin=b""):
    """Seconds of wall time."""
    began = time.perf_counter()
    done = subprocess.run(argv, cwd=cwd, input=stdin, capture_output=True)
    assert done.returncode == expect, (
        argv,
        done.returncode,
        done.stdout[-2000:],
        done.stderr[-2000:],
    )
    return time.perf_counter() - began


def interleaved(times, *jobs):
    """Return each job's median time. They take turns, so that drift hits them alike."""
    rounds = [[job() for job in jobs] for _ in range(times)]
    return [statistics.median(samples) for samples in zip(*rounds, strict=True)]


def new_repository(files=1):
    root = Path(tempfile.mkdtemp(dir=SCRATCH))
    for number in range(files):
        folder = root / f"pkg{number // 5000}" / f"mod{number // 50}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"file{number}.py").write_text(f"VALUE = {number}\n" * 40)
    time.sleep(1.1)  # git rereads files as young as its index
    run(
        "sh",
        "-c",
        "git init -q && git -c core.bigFileThreshold=1 add -A && git commit -qm start",
        cwd=root,
    )
    return root


repository = functools.cache(new_repository)


def wrap(root, *options, script=None, expect=3):
    agent = ("sh", "-c", script) if script else ("true",)
    return run(UNTILDONE, "wrap", *options, "--", *agent, cwd=root, expect=expect)


def turn_times(root):
    events = map(json.loads, Project(root).runs()[-1].journal.read_bytes().splitlines())
    return [event["at"] for event in events if event["type"] == "TurnStarted"]


def row(what, ours, baseline, goal, unit="ms", at_least=False):
    scale = 1000 if unit == "ms" else 1
    ratio = baseline / ours if at_least else ours / baseline
    verdict = "met" if (ratio >= goal if at_least else ratio <= goal) else "**missed**"
    figures = f"{ours * scale:,.1f} {unit} | {baseline * scale:,.1f} {unit}"
    print(
        f"| {what} | {figures} | {ratio:.2f} | {'≥' if at_least else '≤'} {goal} | {verdict} |",
        flush=True,
    )


def turn():
    def ours(root, turns):
        wrap(root, *ENDLESS, "--fresh", "--max-iterations", str(turns + 1))
        times = turn_times(root)
        return (times[-1] - times[0]) / turns

    def shell(root, turns):
        step = "/bin/true; bash -e -o pipefail -c 'test -f ok'; git add -A; git write-tree"
        return run("bash", "-c", f"for _ in $(seq {turns}); do {step}; done", cwd=root) / turns

    for files, turns in ((1000, 100), (10_000, 40), (100_000, 12)):
        jobs = (partial(job, repository(files), turns) for job in (ours, shell))
        row(f"A no-op turn, {files:,} files, against a shell loop", *interleaved(5, *jobs), 2)


def startup():
    root = new_repository()
    wrap(root, *ENDLESS, "--max-iterations", "20")

    def hook(command):
        request = json.dumps({"tool_name": "Bash", "tool_input": {"command": command}})
        return partial(run, *hook_argv(DEFAULT_ASK_BEFORE, "hook"), stdin=request.encode())

    jobs = {
        "`--help`": partial(run, UNTILDONE, "--help"),
        "`status`": partial(run, UNTILDONE, "status", cwd=root),
        "The hook before `pytest -q`": hook("pytest -q"),
        "The hook before `git merge-base a b`, which it parses": hook("git merge-base a b"),
    }
    *ours, python = interleaved(
        41, *jobs.values(), partial(run, sys.executable, "-c", "import argparse, json, subprocess")
    )
    for what, seconds in zip(jobs, ours, strict=True):
        row(f"{what}, against bare Python", seconds, python, 2.5)


def memory():
    root = new_repository()
    script = f"yes 'a line of output' | head -c 500000000; grep VmHWM {SUPERVISOR_STATUS} > ok"
    wrap(root, "--verify", "test -f ok", *NO_JUDGE, script=script, expect=0)
    peak = int((root / "ok").read_text().split()[1]) / 1000
    row("Peak memory under 500 MB of output, against the cap", peak, 60, 1, "MB")


def drift():
    root, sizes = new_repository(), SCRATCH / "memory"
    report = (
        f"case $UNTILDONE_ITERATION in 20|2000) grep VmRSS {SUPERVISOR_STATUS} >> {sizes};; esac"
    )
    wrap(
        root,
        *ENDLESS,
        "--max-iterations",
        "2010",
        script=f"echo $UNTILDONE_ITERATION > work; echo tried; {report}",
    )
    times, folder = turn_times(root), Project(root).runs()[-1]
    late, early = (
        statistics.median(times[n + 1] - times[n] for n in range(at - 10, at + 9))
        for at in (2000, 20)
    )
    row("Turn 2,000 against turn 20: time", late, early, 1.2)
    early, late = (int(line.split()[1]) / 1000 for line in sizes.read_text().splitlines())
    row("Turn 2,000 against turn 20: memory", late, early, 1.2, "MB")
    late, early = ((folder.call_dir(at) / "prompt.md").stat().st_size / 1000 for at in (2000, 20))
    row("Turn 2,000 against turn 20: prompt", late, early, 1.2, "kB")


def history():
    long, short = new_repository(), new_repository()
    for root, turns in ((long, 20_000), (short, 20)):
        wrap(root, *ENDLESS, "--max-iterations", str(turns))
        wrap(root, *ENDLESS, "--max-iterations", "1")  # so that each resume below grants one turn
    for command, code in (("status", 0), ("resume", 3)):
        jobs = (partial(run, UNTILDONE, command, cwd=root, expect=code) for root in (long, short))
        row(f"`{command}` after 20,000 turns, against 20", *interleaved(7, *jobs), 3)


def start():
    root = repository(100_000)

    def ours():
        began = time.time()
        wrap(root, *ENDLESS, "--fresh", "--max-iterations", "1")
        return turn_times(root)[0] - began

    ours()
    medians = interleaved(5, ours, partial(run, "git", "status", cwd=root))
    row("Start to first turn, 100,000 files, against `git status`", *medians, 3)


def calls():
    paid = SCRATCH / "paid"
    judge = ("--judge-cmd", f"""echo judge >> {paid}; echo '{{"verdict": "'$(cat verdict)'"}}'""")

    def count(root, script, who, expect):
        paid.write_text("")
        wrap(
            root,
            "--verify",
            "test -f ok",
            *judge,
            script=f"echo agent >> {paid}; {script}",
            expect=expect,
        )
        return sum(name in who for name in paid.read_text().split())

    done, accepted, refused = (
        new_repository(),
        "touch ok; echo done > verdict",
        "touch ok; echo continue > verdict",
    )
    cases = [
        (
            "after the turn and the verdict that make it done",
            count(done, accepted, "agent judge", 0) - 2,
            0,
        ),
        ("on a cron repeat", count(done, accepted, "agent judge", 0), 0),
        ("to a judge on a red tree", count(new_repository(), "true", "judge", 4), 0),
        (
            "to a judge on a tree that it has refused",
            count(new_repository(), refused, "judge", 4) - 1,
            0,
        ),
        ("when logged out", count(new_repository(), "echo Not logged in", "agent judge", 6), 1),
    ]
    for what, number, goal in cases:
        print(
            f"| Paid calls {what} | {number} | | | {goal} | "
            f"{'met' if number == goal else '**missed**'} |"
        )


def jobs():
    def plan(workers):
        root = new_repository()
        tasks = [
            {"id": f"t{n}", "title": "a task", "ciCommands": [f"test -f t{n}"]} for n in range(8)
        ]
        (root / "plan.yaml").write_text(json.dumps(tasks))
        options = ("--plan", "plan.yaml", "--jobs", str(workers), *NO_JUDGE)
        return wrap(root, *options, script="sleep 4; touch $UNTILDONE_TASK", expect=0)

    medians = interleaved(3, partial(plan, 8), partial(plan, 1))
    row(
        "Speed-up of 8 tasks of 4 s with `--jobs 8`, against one job",
        *medians,
        6,
        "s",
        at_least=True,
    )


def isolate():
    def turn_and_check(root, *options):
        wrap(root, *ENDLESS, *options, "--fresh", "--max-iterations", "9")
        times = turn_times(root)
        return (times[-1] - times[0]) / 8

    for files in (1000, 100_000):
        jobs = (partial(turn_and_check, repository(files), *each) for each in (["--isolate"], []))
        confined, free = interleaved(3, *jobs)
        what = f"What `--isolate` adds to a turn or a check, {files:,} files, against the cap"
        row(what, (confined - free) / 2, 1, 1)


def main():
    parts = (turn, startup, memory, drift, history, start, calls, jobs, isolate)
    everything = {job.__name__: job for job in parts}
    sandbox_tools = (Path(each).parent for each in map(shutil.which, ("srt", "node")) if each)
    path = ":".join(map(str, (Path(sys.executable).parent, "/usr/bin", "/bin", *sandbox_tools)))
    os.environ.clear()
    os.environ.update(HOME=str(SCRATCH), PATH=path, UNTILDONE_STATE_DIR=str(SCRATCH / "state"))
    (SCRATCH / ".gitconfig").write_text(
        "[user]\nname = Benchmark\nemail = benchmark@example.com\n[gc]\nauto = 0\n"
    )
    git = subprocess.run(["git", "--version"], capture_output=True, text=True).stdout.strip()
    print(
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, "
        f"Python {platform.python_version()}, {git}"
    )
    print("\n| What | untildone | Baseline | Ratio | Goal | |\n|---|--:|--:|--:|--:|---|")
    try:
        for name in sys.argv[1:] or everything:
            everything[name]()
    finally:
        subprocess.run(["rm", "-rf", SCRATCH], check=True)


if __name__ == "__main__":
    main()
