import json


def test_the_replans_of_racing_workers_are_logged_with_their_own_turns(repo):
    repo.write("plan.yaml", json.dumps([{"id": "a", "title": "make a", "ciCommands": ["test -f a"]}]))
    agent = """touch $OUT/$UNTILDONE_ITERATION
        until [ -e $OUT/1 ] && [ -e $OUT/2 ]; do sleep .05; done
        untildone agent replan "asked in $UNTILDONE_ITERATION" 'insert: {id: b, title: b, ciCommands: [test -f b]}'"""
    repo.wrap(agent, "--plan", "plan.yaml", "--race", "2", "--max-iterations", "2")

    replans = repo.run("replan-log", "--json").json["replans"]
    assert sorted((each["turn"], each["reason"]) for each in replans) == [(1, "asked in 1"), (2, "asked in 2")]
    assert {each["worker"] for each in replans} == {"w1", "w2"}
    log = repo.run("replan-log").out
    assert all(f"[{each['worker']}] turn {each['turn']}: {each['reason']}\n" in log for each in replans)
