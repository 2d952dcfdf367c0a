"""Scripted agents and measures for the optimize and research loops."""

import json

from tests.support.repo import wrap_arguments

SCORE = "echo >> $OUT/samples; cat score"


def by_turn(*scripts):
    """An agent that runs one script a turn, and the last from then on."""
    cases = "".join(f"{turn}) {script};;\n" for turn, script in enumerate(scripts[:-1], 1))
    return f"echo >> $OUT/turns; case $UNTILDONE_ITERATION in\n{cases}*) {scripts[-1]};;\nesac"


def scoring(*scores):
    return by_turn(*(f"echo {score} > score; echo 'HYPOTHESIS: try {score}'" for score in scores))


def optimize(script, *options, measure=SCORE, verify=None, judge="none"):
    """The arguments of `untildone` for an optimize loop in which lower is better."""
    options = ("--mode", "optimize", "--measure", measure, "--direction", "lower", *options)
    return wrap_arguments(script, *options, verify=verify, judge=judge)


def research(script, *options, measure=SCORE, verify=None):
    return wrap_arguments(script, "--mode", "research", "--measure", measure, *options, verify=verify)


def rows(repo, folder=".until-done"):
    return [json.loads(line) for line in repo.read(f"{folder}/results.jsonl").splitlines()]


def log(repo):
    return [(row["action"], row["metric"]) for row in rows(repo)]
