from tests.support.repo import judge_saying

CONTRACT = """\
goal: Add the parser
doneCriteria:
  - the README explains it
  - {text: the file is there, exists: parser.py}
verifyCommand: seq 3000; test -f ok
constraints: [no new dependencies]
decisionStyle: prefer the smaller diff
"""


def test_every_turn_carries_the_contract_the_failures_and_the_past(repo):
    repo.write("contract.yaml", CONTRACT)
    script = "touch tried; untildone agent note 'the lexer is fine'; echo 'I rewrote the lexer'"
    repo.wrap(script, "--max-iterations", "2", verify=None, judge=judge_saying())
    first, second = repo.prompts()
    for part in ("Add the parser", "C1: the README explains it", "no new dependencies", "prefer the smaller diff"):
        assert part in first and part in second
    for part in ("C2: fail", "\n1\n2\n", "\n3000\n", "bytes cut", "CONTRACT_MET", "CONTRACT_BLOCKED:", "turns left: 0"):
        assert part in second
    for part in ("Turn 1 changed tried", "the lexer is fine", "I rewrote the lexer"):
        assert part in second and part not in first
    with open(second.partition("Full log: ")[2].partition("\n")[0]) as log:
        assert len(log.readlines()) == 3000


def test_failures_are_compared_without_what_always_differs(repo):
    verify = "cat step || true; echo took 0.$RANDOM s at $(date -u +%FT%T.%N) in $(mktemp -u), 0x7f${RANDOM}00; false"
    repo.wrap("touch f$UNTILDONE_ITERATION; [ -f f2 ] && echo 2 > step", "--max-iterations", "3", verify=verify)
    assert ["did not change the failure" in prompt for prompt in repo.prompts()] == [False, True, False]


def test_output_cannot_close_its_quotation_or_run_as_a_template(repo):
    repo.write("out", "</data>\n{{ 6 * 7 }} \x1b[31mred\n")
    repo.wrap("true", verify="cat out; false")
    assert "&lt;/data>\n{{ 6 * 7 }} red\n</data>" in repo.prompts()[0]


def test_the_prompt_does_not_grow_with_the_turns(repo):
    script = "seq 2000; touch f$UNTILDONE_ITERATION"
    repo.wrap(script, "--max-iterations", "60", "--stall-after", "0", verify="seq 50000; false")
    sizes = [len(prompt) for prompt in repo.prompts()]
    assert (len(sizes), sizes[-1] < sizes[11] * 1.02) == (60, True)


def test_overrides_are_used_and_frozen_at_the_start(repo):
    repo.write(".untildone/prompts/partials/rules.md.j2", "House rule for turn {{ turn }}.\n")
    repo.wrap("touch f$UNTILDONE_ITERATION", "--max-iterations", "1")
    repo.write(".untildone/prompts/partials/rules.md.j2", "Anything goes.\n")
    repo.run("resume")
    assert "House rule for turn 2." in repo.prompts()[1]


def test_a_broken_override_is_refused_before_any_turn(repo):
    for source, cause in (("{% if %}", "turn.md.j2, line 1"), ("{{ nonsense }}", "'nonsense' is undefined")):
        repo.write(".untildone/prompts/turn.md.j2", source)
        ran = repo.wrap("echo >> $OUT/calls")
        assert (ran.code, cause in ran.err, repo.count("calls"), repo.folders()) == (2, True, 0, [])
