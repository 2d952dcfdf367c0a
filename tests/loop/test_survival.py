"""What happens to processes and state overnight."""

import os
import resource
import signal
import subprocess
import sys
import time

import psutil
import pytest

from tests.support.repo import finish, is_running, wait_until

RESULT = '{"type":"result","is_error":false,"result":"a\u2028b"}'
STRAYS = """
echo $$ >> $OUT/pids
setsid sleep 999 & echo $! >> $OUT/pids
( setsid sh -c 'trap "" TERM; echo $$ >> $OUT/pids; while :; do date >> $OUT/written; sleep 0.05; done' & )
until [ $(wc -l < $OUT/pids) -ge 3 ]; do sleep 0.02; done
"""


@pytest.fixture(params=["subreaper", "portable"])
def reaping(request, monkeypatch):
    if request.param == "portable":
        monkeypatch.setenv("UNTILDONE_NO_SUBREAPER", "1")


def survivors(repo):
    return list(filter(is_running, (repo.outside / "pids").read_text().split()))


def test_nothing_outlives_its_turn(repo, reaping):
    verify = "test -f ok; for pid in $(cat $OUT/pids); do ! grep -qv ') Z' /proc/$pid/stat || exit 1; done"
    assert repo.wrap(f"{STRAYS}touch ok", verify=verify).ending == (0, "done", 1)
    assert survivors(repo) == []


def test_nothing_outlives_a_timeout(repo, reaping):
    assert repo.wrap(f"trap '' TERM; touch ok{STRAYS}sleep 999", "--timeout", "3s").code == 0
    assert survivors(repo) == []


def test_nothing_outlives_a_check_or_a_judge(repo):
    judge = f'{STRAYS}echo \'{{"verdict": "done"}}\''
    assert repo.wrap("touch ok", verify=f"test -f ok{STRAYS}", judge=judge).code == 0
    assert (repo.count("pids") >= 5, survivors(repo)) == (True, [])


def test_a_check_that_hangs_fails(repo):
    ran = repo.wrap("true", "--verify-timeout", "0.3s", verify="sleep 999")
    assert (ran.code, "timed out" in ran.json["need"]) == (4, True)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_nothing_outlives_a_signal(repo, reaping, number):
    process = repo.start_wrap(f"{STRAYS}sleep 999")
    wait_until(lambda: repo.count("pids") == 3)
    process.send_signal(number)
    ran = finish(process)
    assert (ran.ending, survivors(repo)) == ((128 + number, "interrupted", 1), [])
    assert "untildone resume" in ran.json["need"]


def test_the_agent_does_not_outlive_a_killed_supervisor(repo, reaping):
    process = repo.start_wrap(f"{STRAYS}sleep 999", start_new_session=True)
    wait_until(lambda: repo.count("pids") == 3)
    os.killpg(process.pid, signal.SIGKILL)
    assert wait_until(lambda: survivors(repo) == [])


def test_the_next_start_ends_what_a_killed_keeper_left(repo):
    script = f"[ -f $OUT/pids ] && touch ok && exit{STRAYS}sleep 999"
    process = repo.start_wrap(script)
    wait_until(lambda: repo.count("pids") == 3)
    process.send_signal(signal.SIGSTOP)
    for ours in (*psutil.Process(process.pid).children(), process):
        ours.kill()
    process.wait()
    assert len(survivors(repo)) == 3
    assert (repo.wrap(script).code, survivors(repo)) == (0, [])


def test_other_peoples_processes_are_left_alone(repo, reaping):
    with subprocess.Popen(["sleep", "999"], cwd=repo.path) as bystander:
        repo.wrap(f"{STRAYS}touch ok")
        assert bystander.poll() is None
        bystander.kill()


def test_an_agent_that_never_exits_after_its_final_event_is_ended(repo):
    claude = repo.outside / "claude"
    claude.write_text(f"#!/bin/sh\ntouch ok; printf '\\377\\n%s\\n' '{RESULT}'; sleep 999\n")
    claude.chmod(0o755)
    ran = repo.run("wrap", "--json", "--verify", "test -f ok", "--judge", "none", "--", claude)
    assert (ran.ending, ran.json["lastMessage"]) == ((0, "done", 1), "a\u2028b")
    assert repo.state().last_reply.is_clean


def test_a_silent_agent_is_left_alone(repo):
    assert repo.wrap("sleep 7; touch ok").ending == (0, "done", 1)


def test_an_open_pipe_as_stdin_holds_nothing_up(repo):
    read, write = os.pipe()
    assert repo.wrap("cat >/dev/null; touch ok", verify="cat; test -f ok", stdin=read).code == 0
    os.close(read), os.close(write)


def test_closed_streams_and_a_bare_environment(repo):
    process = repo.start_wrap("echo hi; touch ok", preexec_fn=lambda: os.closerange(0, 3))
    assert process.wait() == 0
    command = [sys.executable, "-m", "untildone", "wrap", "--verify", "test -f b", "--judge", "none", "touch", "b"]
    bare = {"HOME": os.environ["HOME"], "PATH": "/usr/bin:/bin"}
    assert subprocess.run(command, cwd=repo.path, env=bare, capture_output=True).returncode == 0


def test_a_reader_that_goes_away_changes_no_exit_code(repo):
    process = repo.start_wrap("touch ok")
    process.stdout.close(), process.stderr.close()
    assert process.wait() == 0


@pytest.mark.parametrize("delivery", ["cat", "cat {prompt_file}", 'cat "$UNTILDONE_PROMPT_FILE"'])
def test_a_300_kb_prompt_arrives_whole(repo, delivery):
    repo.write("contract.yaml", f"goal: {'word ' * 60_000}END\nverifyCommand: test -f ok\n")
    assert repo.wrap(f"{delivery} > $OUT/got; touch ok", verify=None).code == 0
    assert (repo.outside / "got").read_text() == repo.prompts()[0]


def test_a_prompt_as_an_argument_stays_text(repo):
    script = 'printf %s "$1" > $OUT/got; touch ok'
    goal = "$(touch pwned) `touch pwned` {prompt_file} {{ 7 * 7 }}"
    repo.run(
        "wrap", "--goal", goal, "--verify", "test -f ok", "--judge", "none", "--", "sh", "-c", script, "-", "{prompt}"
    )
    assert (goal in (repo.outside / "got").read_text(), repo.has("pwned")) == (True, False)


@pytest.mark.parametrize("flood", ["yes", "cat /dev/zero", "cat /dev/zero | tr '\\0' '\\377'"])
def test_500_mb_of_output_takes_flat_memory_and_capped_disk(repo, flood):
    script = f"{flood} | head -c 500000000; touch ok"
    verify = f"test -f ok; ({flood} || true) | head -c 50000000"
    process = repo.start_wrap(script, verify=verify, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    peak = 0
    while process.poll() is None:
        peak = max([peak, *(int(line.split()[1]) for line in status_of(process.pid) if line.startswith("VmHWM"))])
        time.sleep(0.02)
    assert (process.returncode, 0 < peak < 60_000) == (0, True), peak
    assert (repo.folders()[-1].call_dir(1) / "output.log").stat().st_size < 18 << 20


def status_of(pid):
    with open(f"/proc/{pid}/status") as file:
        return file.readlines()


@pytest.mark.parametrize("mischief", ["git clean -fdxq", "git stash -uq", "git checkout -qb other", "rm -rf .git"])
def test_the_run_and_its_contract_survive_git(repo, mischief):
    repo.write("contract.yaml", "goal: survive\nverifyCommand: test -f ok\n")
    ran = repo.wrap(f"if [ $UNTILDONE_ITERATION = 1 ]; then {mischief}; else touch ok; fi", verify=None)
    assert (ran.ending, "Goal: survive" in repo.prompts()[1], repo.has("contract.yaml")) == ((0, "done", 2), True, True)


def test_a_folder_with_no_repository_works(repo):
    subprocess.run(["rm", "-rf", repo.path / ".git"], check=True)
    assert repo.wrap("touch ok").json["filesChanged"] == ["ok"]


def test_a_torn_last_line_is_dropped(repo):
    repo.wrap("touch f$UNTILDONE_ITERATION", "--max-iterations", "1")
    with repo.folders()[-1].journal.open("ab") as journal:
        journal.write(b'{"type":"TurnSta')
    assert repo.run("status").code == 0
    assert repo.run("resume", "--json").ending == (3, "budget", 2)


def test_a_full_disk_is_a_clear_error_and_the_run_goes_on(repo):
    def cap_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))

    script = "touch f$UNTILDONE_ITERATION; [ -f f40 ] && touch ok"
    options = ("--stall-after", "0", "--max-iterations", "50")
    ran = repo.wrap(script, *options, preexec_fn=cap_files)
    assert (ran.code, "disk space" in ran.err, "Traceback" in ran.err) == (70, True, False)
    assert repo.wrap(script, *options).code == 0
    assert len(repo.folders()) == 1


def test_the_state_is_private_and_the_users_repository_is_only_read(repo, scratch_environment):
    repo.write("staged", "x")
    repo.git("add", "staged")
    before = {path: path.read_bytes() for path in (repo.path / ".git").rglob("*") if path.is_file()}
    assert repo.wrap("touch ok", env={"GIT_INDEX_FILE": str(repo.path / ".git/index")}).code == 0
    assert before == {path: path.read_bytes() for path in (repo.path / ".git").rglob("*") if path.is_file()}
    assert repo.git("status", "--porcelain") == "A  staged\n?? ok\n"
    assert (scratch_environment / "state").stat().st_mode & 0o777 == 0o700


def test_odd_names_nested_repositories_and_a_subfolder(repo):
    repo.write("pkg/keep")
    script = "git init -q nested; touch ok \"$(printf 'bad\\377')\" 'a\"b\nc'"
    ran = repo.wrap(script, verify="date +%s%N > report; test -f ok", cwd="pkg")
    assert (ran.code, len(ran.json["filesChanged"]), "pkg/ok" in ran.json["filesChanged"]) == (0, 3, True)
