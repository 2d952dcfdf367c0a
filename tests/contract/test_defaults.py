"""Defaults from the user's file, the project's file and the environment."""

import pytest

from untildone.contract.defaults import save_judge
from untildone.contract.load import load
from untildone.errors import Invalid
from untildone.system.paths import config_dir, private_dir
from untildone.workspace.workspace import Globs

VERIFY = {"verify": "true"}


def write_user_file(text):
    (private_dir(config_dir()) / "config.yaml").write_text(text)


def test_each_layer_beats_the_one_before(repo, monkeypatch):
    def turns(file=None, **options):
        return load(repo.path, file, VERIFY | options)[1].max_turns

    write_user_file("maxTurns: 1\nmax-cost: 7\n")
    assert turns() == 1
    repo.write(".untildone/config.yaml", "max_iterations: 2\n")
    assert turns() == 2
    monkeypatch.setenv("UNTILDONE_MAX_TURNS", "3")
    assert turns() == 3
    repo.write("job.yaml", "maxTurns: 4\n")
    assert turns("job.yaml") == 4
    assert turns("job.yaml", max_iterations="5") == 5
    assert load(repo.path, "job.yaml", VERIFY)[1].max_cost == 7


def test_a_layer_names_its_judge_whole(repo, monkeypatch):
    write_user_file("judgeCmd: ./judge\n")
    assert load(repo.path, None, VERIFY)[1].judge == "command"
    save_judge("same")
    assert load(repo.path, None, VERIFY)[1].judge == "same"
    monkeypatch.setenv("UNTILDONE_JUDGE", "none")
    settings = load(repo.path, None, VERIFY)[1]
    assert (settings.judge, settings.judge_cmd) == ("none", None)


def test_variables_that_are_not_keys_change_nothing(repo, monkeypatch):
    before = load(repo.path, None, VERIFY)
    for name in ("RUN", "ITERATION", "PROMPT_FILE", "TASK", "INBOX", "KEEPER", "TEST_TOOLS", "TOKEN", "WORKER", "MODE"):
        monkeypatch.setenv(f"UNTILDONE_{name}", "1")
    monkeypatch.setenv("UNTILDONE_MAX_COST", "")
    assert load(repo.path, None, VERIFY) == before


def test_a_list_variable_has_one_item_to_a_line(repo, monkeypatch):
    monkeypatch.setenv("UNTILDONE_PROTECT", "a, b.txt\n\ndocs/**\n")
    assert load(repo.path, None, VERIFY)[0].protect == ("a, b.txt", "docs/**")


@pytest.mark.parametrize(
    ("variable", "value", "message"),
    [
        ("UNTILDONE_MAX_TIME", "soon", "UNTILDONE_MAX_TIME must be a duration"),
        ("UNTILDONE_MAX_TURN", "3", "Did you mean UNTILDONE_MAX_TURNS"),
    ],
)
def test_a_bad_variable_is_named(repo, monkeypatch, variable, value, message):
    monkeypatch.setenv(variable, value)
    with pytest.raises(Invalid, match=message):
        load(repo.path, None, VERIFY)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("maxTurns: 3\ngoal: x\n", r"config.yaml:2: goal describes one job"),
        ("\nmaxTrns: 3\n", r"config.yaml:2: maxTrns is not a known key. Did you mean maxTurns"),
        ("- a\n", r"config.yaml:1: defaults are a mapping"),
    ],
)
def test_a_bad_file_is_named_with_its_line(repo, text, message):
    repo.write(".untildone/config.yaml", text)
    with pytest.raises(Invalid, match=message):
        load(repo.path, None, VERIFY)


def test_the_projects_globs_hold_from_a_subfolder(repo):
    repo.write(".untildone/config.yaml", "protect: [db/schema.sql, '*.lock', '!web/free.lock']\n")
    repo.write("web/index.html")
    protected = Globs(load(repo.path / "web", None, VERIFY)[0].protect, "web")
    paths = ("db/schema.sql", "uv.lock", "web/a.lock", "web/free.lock", "web/db/schema.sql")
    assert [path in protected for path in paths] == [True, True, True, False, False]


def test_a_run_takes_the_projects_defaults(repo):
    repo.commit({".untildone/config.yaml": "verify: test -f ok\njudge: none\nmaxTurns: 1\n"})
    assert repo.wrap("date +%N > busy", verify=None, judge=None).ending == (3, "budget", 1)
