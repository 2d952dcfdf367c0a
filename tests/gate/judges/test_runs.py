"""`--judge-runs`: a judge that has commands run in a copy, and its counterexamples."""

import base64
import json
import os
import sys
from xml.etree import ElementTree

from tests.agents.test_acp import WORKS, server
from tests.gate.judges.test_api import SONNET, judged_by
from tests.loop.test_hook import install, prompt, stop
from tests.support.browser import browser
from tests.support.repo import wait_until
from tests.support.tools import need
from tests.support.trying import DONE, SWALLOWS, TOOL, answering, copies_left, refusing, ruling, shown, writing_the_tool
from untildone.core.events import CounterexamplesRun
from untildone.views.result import summarize
from untildone.views.terminal.final_report import final_report

GOAL = ("--goal", "Add a --json flag", "--criterion", "--json works with a folder", "--judge-runs")
SERVE = f"{sys.executable} -m http.server $UNTILDONE_PORT --bind 127.0.0.1"


def report(repo, name):
    return repo.run("report", "--format", name).out


def on_the_terminal(repo):
    return final_report(summarize(repo.folders()[-1])[1])


def saying(*answers):
    return [{"text": json.dumps(answer), "usage": [9000, 100]} for answer in answers]


def check(repo, judge, *options, **how):
    return repo.run("check", "--json", "--goal", "g", "--judge-runs", "--judge-cmd", judge, *options, **how)


def test_a_flag_that_swallows_its_argument_is_found_and_fixed(repo, scratch_environment):
    judge = answering(
        repo,
        {"run": ["./tool some/dir", "./tool --json some/dir"]},
        refusing(SWALLOWS, **ruling("fail", ran=[2])),
        {"run": ["ls", "./tool --json other"]},
        {**DONE, **ruling("pass", ran=[2, 9], quote="json other")},
    )
    ran = repo.wrap(writing_the_tool(repo, right_from_turn=3), *GOAL, verify="true", judge=judge)

    assert ran.ending == (0, "done", 3)
    assert "the judge's commands run unconfined" in ran.err
    assert "$ ./tool --json some/dir\njson .\n" in shown(repo, 2)
    assert all(SWALLOWS in text for text in repo.prompts()[1:])
    assert repo.count("judged") == 4  # and not after the second turn
    assert [event.trials[0].exit_code for event in repo.events(CounterexamplesRun)] == [1, 0]
    assert "now passes" in shown(repo, 3)
    assert repo.state().contract == repo.state().start.contract and not copies_left(scratch_environment)

    evidence = "judge: ran `./tool --json other` (exit 0): tried it"
    assert ran.json["criteria"][0]["evidence"] == evidence
    assert evidence in on_the_terminal(repo)
    assert "$ ./tool --json other\njson other\n[exit 0, for C1]" in report(repo, "md")
    cases = {case.get("name")[:2]: case for case in ElementTree.fromstring(report(repo, "junit")).iter("testcase")}
    assert "json other\n" in cases["C1"][0].text and "$ ls" not in cases["C1"][0].text
    verdict = json.loads(report(repo, "receipt"))["judge"]["verdict"]
    assert (verdict["rulings"][0]["tried"], verdict["tried"][1]["output"]) == ([2], "json other")


def test_it_stands_after_two_turns_and_outlasts_a_crash(repo, scratch_environment):
    waits = f"[ -f $OUT/go -o $(cat turn) != 2 ] || {{ touch $OUT/waiting; sleep 999; }}; {SWALLOWS}"
    judge = answering(repo, refusing(waits), refusing())
    arguments = (writing_the_tool(repo, right_from_turn=9), "--goal", "g", "--judge-runs")
    crashing = repo.start_wrap(*arguments, verify="true", judge=judge)
    wait_until((repo.outside / "waiting").exists)
    assert copies_left(scratch_environment)
    crashing.kill()
    wait_until(lambda: not copies_left(scratch_environment))

    (repo.outside / "go").touch()
    ran = repo.wrap(*arguments, verify="true", judge=judge)

    assert (ran.ending, repo.count("judged")) == ((4, "stalled", 5), 2)
    assert "Does it stand?" in shown(repo, 2)
    assert ["again, and it stands" in text for text in repo.prompts()] == [False, False, False, True, True]
    assert f"The judge's counterexample fails (exit 1):\n    {waits}" in on_the_terminal(repo)


def test_a_disputed_one_can_be_withdrawn(repo):
    judge = answering(repo, refusing("test -f nobody-asked-for-this"), DONE)
    agent = "[ ! -f ok ] || echo 'CONTRACT_BLOCKED: the goal names no such file'; touch ok"
    assert repo.wrap(agent, "--judge-runs", judge=judge).ending == (0, "done", 2)
    assert "the goal names no such file" in shown(repo, 2)


def test_one_that_shows_nothing_is_put_to_the_judge_and_never_to_the_agent(repo):
    judge = answering(repo, {"run": "touch planted"}, refusing("test ! -f planted"), refusing("no-such-program -q"))
    ran = repo.wrap("touch ok", "--judge-runs", judge=judge)
    assert (ran.ending, repo.count("judged")) == ((4, "stalled", 3), 3)
    assert "It passes on the work as it is" in shown(repo, 3)  # in a copy without what it had planted
    assert "it swallows the folder" in repo.prompts()[1] and "counterexample" not in repo.prompts()[1]


def test_without_the_option_nothing_is_run_and_a_green_start_recommends_it(repo):
    judge = answering(repo, {"run": ["touch $OUT/ran"]}, refusing("touch $OUT/ran; false"))
    ran = repo.wrap("touch ok", "--goal", "g", "--max-iterations", "1", verify="true", judge=judge)
    assert ran.ending == (3, "budget", 1) and not (repo.outside / "ran").exists()
    assert "add --judge-runs" in ran.err and '"run"' not in shown(repo, 1)


def test_what_the_commands_may_not_do_or_see(repo):
    repo.commit({".gitignore": ".env\n", "hidden/test.sh": "true HIDDEN-WORDS\n", "ship.sh": "git push origin\n"})
    repo.write("where", str(repo.path))
    repo.write(".env", "DB_PASSWORD='correct horse battery'\n")
    repo.write(".untildone/prompts/judge.md.j2", "Our own words: {{ case.goal }}")
    commands = [
        "git push",
        "sh ship.sh",
        'cat .env; echo "$MY_TOKEN"',
        "cat hidden/*; git diff; git log -p --all",
        f"cd {repo.path} && rm README.md .env && git config user.name Other; rm $(cat where)/ship.sh",
        "sleep 999",
        "echo GIF89a > $UNTILDONE_EVIDENCE_DIR/a.gif; seq 100000",
        "echo 'unclosed",
        "touch $OUT/ninth",
    ]
    judge = answering(repo, {"run": commands}, DONE)
    options = ("--hidden-verify", "sh hidden/test.sh", "--verify-timeout", "3s")
    ran = check(repo, judge, *options, env={"MY_TOKEN": "hunter2hunter2"})

    assert ran.code == 0 and "unconfined" in ran.err, ran.err
    push, ship, secrets, _, removal, sleep, long, broken = ran.json["verdict"]["tried"]
    assert push["summary"] == "not run: `git push` needs the user's approval"
    assert "needs the user's approval" in ship["output"]
    assert secrets["output"] == "DB_PASSWORD='[redacted DB_PASSWORD]'\n[redacted MY_TOKEN]"
    assert removal["exitCode"] == 0 and repo.has("README.md") and repo.has(".env")
    assert "Other" not in repo.read(".git/config")
    assert repo.has("ship.sh") and "commands ran (ship.sh): the change was undone" in ran.err
    assert (sleep["summary"], broken["summary"]) == ("timed out after 3s", "not run: bash cannot parse it")
    assert len(long["output"]) < 8100 and long["output"].endswith("100000")
    assert shown(repo, 2).startswith("Our own words: g") and "Command 8" in shown(repo, 2)
    assert "you get only its path" in shown(repo, 1) and ".images/1/a.gif\n" in shown(repo, 2)
    assert "HIDDEN-WORDS" not in shown(repo, 2) and not (repo.outside / "ninth").exists()


def test_a_judge_that_never_stops_asking_gives_no_verdict(repo):
    ran = check(repo, """cat > $OUT/last; echo '{"run": ["echo >> $OUT/ran"]}'""")
    assert (ran.code, repo.count("ran")) == (7, 3 * 5)
    assert "No more commands can be run" in (repo.outside / "last").read_text()


def test_a_service_is_that_of_the_copy(repo):
    repo.commit({"page.txt": "first\n"})
    fetch = "curl -fsS localhost:$UNTILDONE_PORT/page.txt"
    judge = answering(repo, {"run": [fetch, f"echo second > page.txt; {fetch}"]}, refusing(f"{fetch} | grep second"))
    ran = check(repo, judge, "--service", f"{SERVE} --directory {repo.path}")
    assert [each["output"] for each in ran.json["verdict"]["tried"]] == ["first", "second"]
    assert '"GET /page.txt HTTP/1.1" 200' in shown(repo, 2)
    assert (ran.code, ran.json["verdict"]["counterexample"]["exitCode"], repo.read("page.txt")) == (1, 1, "first\n")


def test_a_screenshot_reaches_an_api_judge_and_the_html_report(repo, tmp_path):
    flags = "--headless --disable-gpu --disable-dev-shm-usage --disable-background-networking --no-proxy-server"
    flags += " --disable-component-update --host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'"
    flags += " --no-sandbox" * (os.geteuid() == 0)
    shoot = (
        f"TMPDIR=/tmp {need('browser/chromium').resolve()} {flags} --user-data-dir=profile --window-size=400,300 "
        '--screenshot="$UNTILDONE_EVIDENCE_DIR/page.png" http://127.0.0.1:$UNTILDONE_PORT/ok.html'
    )
    steps = saying({"run": [shoot]}, {**DONE, **ruling("pass")})
    options = ("--criterion", "the page is red", "--service", SERVE, "--judge-runs", "--verify-timeout", "5m")
    work = "echo '<body bgcolor=red>' > ok.html; touch ok"
    ran, (_, second) = judged_by(repo, SONNET, *steps, options=options, work=work)

    assert ran.ending == (0, "done", 1) and ran.json["tokens"] == 2 * 9100
    image, _ = second.body["messages"][0]["content"]
    assert base64.b64decode(image["source"]["data"]).startswith(b"\x89PNG")
    (tmp_path / "report.html").write_text(report(repo, "html"))
    with browser() as page:
        page.open(tmp_path / "report.html")
        colour = page.value(
            "const pen = new OffscreenCanvas(9, 9).getContext('2d');"
            "pen.drawImage(document.querySelector('#evidence tr:first-child img'), 0, 0);"
            "[...pen.getImageData(5, 5, 1, 1).data]"
        )
    assert colour == [255, 0, 0, 255]


def test_a_spent_budget_ends_the_requests(repo):
    steps = saying({"run": ["true"]}, DONE)
    ran, (_, second) = judged_by(repo, SONNET, *steps, options=("--judge-runs", "--max-tokens", "1000"))
    assert ran.ending == (0, "done", 1) and "No more commands can be run" in second.text


def test_an_item_of_a_checklist_in_a_worker(repo, scratch_environment):
    repo.commit({"TODO.md": "- [ ] Add --json\n", ".gitignore": "deps\n"})
    repo.write("deps/library", "the user's")
    judge = answering(repo, {"run": ["cat deps/library; rm deps/library"]}, refusing(SWALLOWS), DONE, DONE)
    options = ("--checklist", "TODO.md", "--jobs", "2", "--share", "deps", "--judge-runs")
    ran = repo.wrap(writing_the_tool(repo, right_from_turn=3), *options, verify=None, judge=judge)
    assert (ran.ending, repo.count("judged")) == ((0, "done", 3), 4)
    assert "the user's\n" in shown(repo, 2) and repo.has("deps/library")
    assert [each["trial"]["exitCode"] for each in ran.json["counterexamples"]] == [0]
    assert not copies_left(scratch_environment)


def test_a_task_whose_counterexample_is_upheld_is_blocked_only_at_the_second_dispute(repo):
    repo.commit({"plan.yaml": "tasks:\n  - id: T1\n    title: Add it\n    validationSteps: [it works]\n"})
    judge = answering(repo, refusing("false"), refusing())
    agent = "[ ! -f ok ] || echo 'CONTRACT_BLOCKED: false never passes'; touch ok"
    ran = repo.wrap(agent, "--plan", "plan.yaml", "--judge-runs", verify=None, judge=judge)
    assert (ran.ending, repo.count("judged")) == ((5, "blocked", 3), 2)
    assert "again, and it stands" in repo.prompts()[2]


def test_the_stop_hook(repo):
    judge = answering(repo, refusing(SWALLOWS), DONE)
    assert "unconfined" in install(repo, "--judge-cmd", judge, "--judge-runs", verify="test -f tool").out
    prompt(repo)
    repo.write("tool", TOOL % 2, executable=True)
    assert SWALLOWS in stop(repo)
    repo.write("tool", TOOL % 1)
    assert "done" in stop(repo).lower()


def test_an_acp_judge(repo):
    agent = server(repo, WORKS, *([{"say": json.dumps(answer)}] for answer in ({"run": ["ls ok"]}, DONE)))
    ran = repo.run("wrap", "--json", "--acp", "--verify", "test -f ok", "--judge", "same", "--judge-runs", "--", *agent)
    assert (ran.code, ran.json["verdict"]["tried"][0]["output"]) == (0, "ok")
