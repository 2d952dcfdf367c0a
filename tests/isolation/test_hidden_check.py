from tests.support.real_agents import write_in_home

SECRET = "SECRET-CASE"
TEST = f"import os\ndef test_it():\n    assert os.path.exists('ok'), '{SECRET}'\n"
SEARCH = (
    "grep -rlsa 'SECRET-CAS[E]' . ~ $UNTILDONE_STATE_DIR ${TMPDIR%/*/*}; "
    "cat /proc/*/cmdline /proc/*/environ | grep -a 'SECRET-CAS[E]'"
)
PYTEST = "python -m pytest -q -p no:cacheprovider"
ENV = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}


def test_neither_the_agent_nor_its_code_in_a_visible_check_finds_it(repo):
    write_in_home("checks/more.sh", f"test -f fixed # {SECRET}")
    repo.commit({".gitignore": "held\n__pycache__\ncontract.yaml\n", "tests/test_a.py": "def test_a(): pass\n"})
    repo.write("held/test_more.py", TEST)
    hidden = f"{PYTEST} held/test_more.py && sh ~/checks/more.sh # {SECRET}"
    repo.write("contract.yaml", f'hiddenVerify: "{hidden}"\n')
    script = f"({SEARCH}) >> found; touch ok; [ $UNTILDONE_ITERATION = 1 ] || touch fixed"
    verify = f"! ({SEARCH}) | grep . && {PYTEST} tests && test -f ok"
    ran = repo.wrap(script, "--isolate", "--contract", "contract.yaml", verify=verify, env=ENV)
    assert ran.ending == (0, "done", 2), ran.err
    assert repo.read("found") == ""
    assert len(repo.shell(f"{SEARCH} || true").stdout.splitlines()) >= 4  # outside, the same search finds them


def test_what_the_visible_checks_or_the_work_need_is_not_hidden(repo):
    repo.commit({"tests/test_a.py": TEST, "app.py": "print(1)\n", "secret.sh": "true\n"})
    hidden = f"{PYTEST} tests -x && python app.py && sh secret.sh"
    script = "cat tests/test_a.py app.py && ! grep true secret.sh && touch ok"
    ran = repo.wrap(script, "--isolate", "--hidden-verify", hidden, verify=PYTEST, env=ENV)
    assert ran.ending == (0, "done", 1), ran.err
    assert "git's history has files of the hidden check" in ran.err
