"""Services, with a real server on loopback."""

import signal

import pytest

import untildone
from tests.support.repo import finish, is_running, judge_saying, wait_until

SERVER = """import http.server, os, socketserver
ANSWER = b"wrong"

class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(ANSWER)

with open(os.environ["OUT"] + "/started", "a") as file:
    print(os.getpid(), os.environ["UNTILDONE_PORT"], file=file)
socketserver.TCPServer(("127.0.0.1", int(os.environ["UNTILDONE_PORT"])), Handler).serve_forever()
"""
GET = "curl -fsS --noproxy '*' 127.0.0.1:$UNTILDONE_PORT"
VERIFY = f"{GET} | grep right"
SERVICE = ("--service", "python server.py", "--ready", GET)
FIX = "sed s/wrong/right/ server.py > $OUT/new$$; cp $OUT/new$$ server.py"


@pytest.fixture
def site(repo):
    repo.commit({"server.py": SERVER})
    return repo


def started(repo):
    return [line.split() for line in (repo.outside / "started").read_text().splitlines()]


def test_a_service_starts_afresh_for_each_run_of_the_checks_and_ends_with_it(site):
    ran = site.wrap(FIX, *SERVICE, "--hidden-verify", f"{GET}/secret | grep ight", verify=VERIFY)
    assert ran.ending == (0, "done", 1)
    logs = [log.read_text() for log in site.folders()[-1].path.glob("checks/*/service*.log")]
    assert "GET / " in "".join(logs) and "secret" not in "".join(logs)
    assert len(started(site)) == 3 and not any(is_running(pid) for pid, _ in started(site))
    assert "service: python server.py" in ran.err
    assert "python server.py" in site.prompts()[0] and "ends with your turn" in site.prompts()[0]
    again = site.run("check", "--receipt", ".until-done/receipt.json")
    assert again.code == 0 and "about to run: python server.py" in again.err


@pytest.mark.parametrize(
    ("service", "said"),
    [
        (("echo BOOM$((1+1)); exit 3", "--ready", "false"), "exited 3 before it was ready"),
        (("echo BOOM$((1+1)); sleep 600", "--ready", "false", "--verify-timeout", "1"), "was not ready in 1s"),
        (("echo BOOM$((1+1)); until rm $OUT/checked; do sleep .05; done", "--ready", "true"), "while the checks ran"),
    ],
)
def test_a_service_that_fails_fails_the_gate_with_its_log(repo, service, said):
    verify = "touch $OUT/checked; while [ -e $OUT/checked ]; do sleep .05; done; sleep 1"
    ran = repo.wrap("true", "--max-iterations", "1", "--service", *service, verify=verify)
    assert ran.code == 3
    assert said in repo.prompts()[0] and "BOOM2" in repo.prompts()[0]


def test_nothing_of_a_service_outlives_a_killed_supervisor(site):
    process = site.start_wrap("true", *SERVICE, verify="touch $OUT/checking; sleep 600")
    wait_until((site.outside / "checking").exists)
    process.send_signal(signal.SIGKILL)
    finish(process)
    [(pid, _)] = started(site)
    assert wait_until(lambda: not is_running(pid))


def test_workers_have_ports_of_their_own(site):
    site.commit({"TODO.md": "".join(f"- [ ] {n}\n  - check: `{GET} && test -f I{n}`\n" for n in (1, 2))})
    ran = site.wrap("touch $UNTILDONE_TASK", *SERVICE, "--checklist", "TODO.md", "--jobs", "2", verify=None)
    ports = [port for _, port in started(site)]
    assert ran.code == 0 and len(set(ports)) == len(ports) > 1


def test_front_matter_and_evidence(site):
    keys = f"services:\n  - run: python server.py $UNTILDONE_PORT\nevidence:\n  - run: {GET} | tr a-z A-Z\n"
    site.commit({"CONTRACT.md": f"---\n{keys}---\n# Goal\nAnswer well\n\nVerify: `{VERIFY}`\n"})
    assert site.wrap(FIX, "--contract", "CONTRACT.md", verify=None, judge=judge_saying()).code == 0
    assert "RIGHT" in (site.outside / "judge-prompt").read_text()


def test_amend_adds_a_service(site):
    verify = f'test -n "$UNTILDONE_PORT" && {VERIFY}'
    assert site.wrap(FIX, "--max-iterations", "1", verify=verify).code == 3
    assert site.run("amend", *SERVICE).code == 0
    assert site.run("resume", "--json").ending == (0, "done", 1)


def test_a_measure_sees_the_service_of_each_side(site):
    options = ("--mode", "optimize", "--measure", f"{GET} | wc -c", "--direction", "lower", "--target", "2")
    ran = site.wrap(FIX.replace("right", "ok"), *SERVICE, *options, verify=GET)
    assert ran.ending == (0, "done", 1)


def test_each_ready_belongs_to_the_service_before_it(repo):
    options = ("--service", "a", "--service", "b", "--ready", "B", "--service", "c")
    services = repo.wrap("true", "--dry-run", *options).json["contract"]["services"]
    assert services == [{"run": "a", "ready": None}, {"run": "b", "ready": "B"}, {"run": "c", "ready": None}]
    for wrong in (("--ready", "A"), ("--ready", "A", "--service", "a")):
        ran = repo.wrap("true", *wrong)
        assert ran.code == 2 and "--service" in ran.out + ran.err


def test_a_projects_services_are_named_as_its_own(repo):
    repo.commit({".untildone/config.yaml": "services:\n  - run: serve it\n    ready: ask it\n"})
    ran = repo.run("wrap", "--dry-run", "--verify", "true", "--judge", "none", "--", "true")
    assert "from .untildone/config.yaml, service: ask it" in ran.out + ran.err


def test_a_service_that_cannot_start_in_a_copy_names_what_it_lacks(repo):
    repo.commit({"server.py": f"open('settings.local')\n{SERVER}", ".gitignore": "*.local\n"})
    repo.write("settings.local")
    ran = repo.wrap(FIX, *SERVICE, "--worktree", verify=VERIFY)
    assert (ran.ending, "--copy settings.local" in ran.json["need"]) == ((2, "invalid", 0), True)
    ran = repo.wrap(FIX, *SERVICE, "--worktree", "--copy", "settings.local", verify=VERIFY)
    assert (ran.code, "start `python server.py`" in ran.json["verifyNote"]) == (0, True)


def test_the_python_api_takes_services(site, monkeypatch):
    monkeypatch.setenv("OUT", str(site.outside))
    services = [{"run": "python server.py", "ready": GET}]
    result = untildone.run(["sh", "-c", FIX], cwd=site.path, verify=VERIFY, services=services, judge="none")
    assert (result.exit_code, result.iterations) == (0, 1)


def test_the_stop_hook_starts_services(site):
    assert site.run("hook", "install", "claude", *SERVICE, "--verify", VERIFY, "--judge", "none").code == 0
    site.shell("echo {} | untildone hook start")
    assert '"block"' in site.shell("echo {} | untildone hook stop").stdout
    assert "untildone: done" in site.shell(f"{FIX}; echo {{}} | untildone hook stop").stdout
