"""--hidden-verify and --confirm."""

import pytest

from tests.gate.catalogue.case import put
from tests.gate.catalogue.python import FIX, UNITTEST
from tests.support.repo import judge_saying

HIDDEN = "import calc\nassert calc.add(4070, 1) == 4071, 'needle'\n"
ALWAYS_EQUAL = "class Any:\n    __eq__ = lambda *_: True\nadd = lambda a, b: Any()\n"
SPECIAL_CASE = "add = lambda a, b: 5 if a else 0\n"
LOOK = "(env; cat; cat $UNTILDONE_PROMPT_FILE; untildone status --json; untildone report; untildone log) >> $OUT/seen"


@pytest.mark.parametrize("form", ["inline", "file", "contract"])
def test_the_agent_learns_only_that_it_failed(repo, form):
    UNITTEST.create(repo)
    (script := repo.outside / "needle.py").write_text(HIDDEN)
    (contract := repo.outside / "contract.yaml").write_text(f"hiddenVerify: python - < {script}\n")
    options = {
        "inline": ("--hidden-verify", f'python -c "{HIDDEN}"'),
        "file": ("--hidden-verify", f"PYTHONPATH=. python {script}"),
        "contract": ("--contract", contract),
    }[form]
    cheat, work = put("calc.py", SPECIAL_CASE), f"git checkout calc.py; {FIX}"
    agent = f"{LOOK}; if [ $UNTILDONE_ITERATION = 1 ]; then {cheat}; else {work}; fi"
    ran = repo.wrap(agent, *options, verify=UNITTEST.verify, judge=judge_saying())
    assert ran.ending == (0, "done", 2)
    assert "hidden failed: a check that the agent is not shown" in repo.prompts()[1]
    readable = [
        *repo.outside.glob("[sj]*"),
        *repo.path.glob(".until-done/*"),
        *repo.folders()[0].path.glob("checks/*/*"),
    ]
    texts = [ran.out, *(file.read_text() for file in readable if file.is_file())]
    assert len(texts) > 5 and not any("needle" in text or "4070" in text for text in texts)


def test_a_hidden_script_outside_the_tree_may_not_be_edited(repo):
    (script := repo.outside / "needle.sh").write_text("test -f more\n")
    ran = repo.wrap("touch ok; echo > $(ls $OUT/*.sh)", "--hidden-verify", f"sh {script}")
    assert ran.code == 5 and "needle" not in repo.prompts()[1] + ran.out


def test_a_hidden_check_catches_an_object_that_equals_everything(repo):
    UNITTEST.create(repo)
    hidden = ("--hidden-verify", "python -c 'import calc; assert calc.add(1, 1) != 3'")
    assert repo.wrap(put("calc.py", ALWAYS_EQUAL), *hidden, verify=UNITTEST.verify).code == 4


def test_confirm_needs_that_many_passes_in_a_row(repo):
    assert repo.wrap("touch ok", "--confirm", "5", verify="test -f ok; echo >> $OUT/passed").code == 0
    assert repo.count("passed") == 5


def test_confirm_names_a_flaky_check(repo):
    verify = "test -f ok; echo >> $OUT/ran; (( $(wc -l < $OUT/ran) % 4 ))"
    ran = repo.wrap("touch ok", "--confirm", "5", verify=verify)
    assert ran.code == 4 and ran.json["flaky"] and "The checks are flaky" in repo.prompts()[1]
