"""A scripted judge that has commands run, and a project with a flaw that only running it shows."""

import json

DONE = {"verdict": "done", "reason": "it works"}
TOOL = """#!/bin/sh
form=text
if [ "$1" = --json ]; then form=json; shift %d; fi
echo "$form ${1:-.}"
"""
SWALLOWS = "./tool --json some/dir | grep -x 'json some/dir'"


def answering(repo, *answers):
    """A judge that gives these answers in turn, and keeps each prompt as $OUT/prompt-N."""
    for number, answer in enumerate(answers, 1):
        (repo.outside / f"answer-{number}").write_text(json.dumps(answer))
    return "echo >> $OUT/judged; n=$(($(wc -l < $OUT/judged))); cat > $OUT/prompt-$n; cat $OUT/answer-$n"


def refusing(counterexample=None, **more):
    return {"verdict": "continue", "reason": "it swallows the folder", "counterexample": counterexample, **more}


def ruling(verdict, **more):
    return {"criteria": [{"id": "C1", "verdict": verdict, "evidence": "tried it", **more}]}


def shown(repo, number):
    return (repo.outside / f"prompt-{number}").read_text()


def writing_the_tool(repo, right_from_turn):
    """An agent whose --json swallows the next argument, until that turn."""
    (repo.outside / "wrong").write_text(TOOL % 2)
    (repo.outside / "right").write_text(TOOL % 1)
    return (
        f"cp $OUT/wrong tool; [ $UNTILDONE_ITERATION -lt {right_from_turn} ] || cp $OUT/right tool; "
        "chmod +x tool; echo $UNTILDONE_ITERATION > turn"
    )


def copies_left(scratch):
    return list(scratch.glob("state/trees/*/copies/*"))
