"""A scripted agent that drafts when it is asked to, and works when it is run."""

import json

CONTRACT = {
    "goal": "There is a greeting",
    "verifyCommand": 'for each in tests/*.sh; do sh "$each"; done',
    "doneCriteria": [{"text": "it greets", "check": "echo >> $OUT/checked; grep -q hello greeting.txt"}],
    "goalType": "ticket",
    "surfaces": [{"kind": "log", "location": "logs/app.log"}],
    "tasks": [
        {"id": "T1", "title": "Test the greeting", "phase": "red"},
        {
            "id": "T2",
            "title": "Write it",
            "phase": "green",
            "dependencies": ["T1"],
            "ciCommands": ["test -s greeting.txt"],
        },
    ],
}
SIMPLE = {"goal": "There is an ok", "verifyCommand": "test -f ok", "tdd": False}
_AGENT = """#!/bin/sh
if [ -z "$UNTILDONE_RUN" ]; then
    echo >> $OUT/drafted; call=$(grep -c '' $OUT/drafted); cat > $OUT/prompt-$call
    [ -f $OUT/meddle ] && [ $call = 1 ] && echo meddled > README.md
    cat $OUT/answer-$call 2> /dev/null || cat $OUT/answer-last
    exit
fi
case $UNTILDONE_TASK in
    T1) echo 'grep -q hello greeting.txt' > tests/test_greeting.sh;;
    T2) echo hello > greeting.txt;;
    *) touch ok; echo 50 > score;;
esac
"""


def drafter(repo, *answers):
    """The end of a `draft` command. The agent gives `answers` in turn, and then repeats the last."""
    for name, answer in [*enumerate(answers, 1), ("last", answers[-1])]:
        (repo.outside / f"answer-{name}").write_text(answer if isinstance(answer, str) else json.dumps(answer))
    (agent := repo.outside / "agent").write_text(_AGENT)
    agent.chmod(0o755)
    return ["--judge", "none", "--", str(agent)]


def asked(repo, call):
    return (repo.outside / f"prompt-{call}").read_text()


def is_untouched(repo):
    return repo.git("status", "--porcelain", "--ignored") == "" and not repo.count("checked") and not repo.folders()
