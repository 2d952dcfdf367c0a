import json

import pytest

from tests.support.repo import Repo, judge_saying

# It writes a new file each time, rewrites one that is committed, and writes one that never differs.
LITTERS = "test -f ok; date +%s%N > run-$$.log; echo $$ > stamp; echo same > constant"


def clone_of(repo, name="clone"):
    repo.git("clone", "-q", str(repo.path), str(repo.path.with_name(name)))
    return Repo(repo.path.with_name(name))


def audit(where, receipt, *options):
    return where.run("check", "--json", "--receipt", receipt, *options)


@pytest.fixture
def receipt(repo):
    """Of a done run, outside the tree."""
    repo.wrap("echo work > ok")
    file = repo.outside / "receipt.json"
    file.write_text(repo.read(".until-done/receipt.json"))
    return file


def test_a_receipt_says_what_was_proved_and_by_whom(repo):
    judge = judge_saying(C1="pass")
    repo.wrap("touch ok", "--criterion", "it reads well", "--hidden-verify", "true HIDDEN-TEXT", judge=judge)
    text = repo.run("report", "--format", "receipt").out
    assert text == repo.read(".until-done/receipt.json")
    assert "HIDDEN-TEXT" not in text
    written = json.loads(text)
    commands = [(each["id"], each["command"], each["exitCode"]) for each in written["commands"]]
    assert commands == [("verify", "test -f ok", 0), ("hidden", None, 0)]
    assert (written["judge"]["name"], written["judge"]["verdict"]["done"]) == (judge, True)
    assert written["contractHash"] in repo.run("northstar").out
    repo.commit()
    assert written["treeHash"] == repo.git("rev-parse", "HEAD^{tree}").strip()

    assert "not repeated: the judge's verdict, the hidden check" in audit(repo, ".until-done/receipt.json").out
    assert audit(repo, ".until-done/receipt.json", "--hidden-verify", "false").code == 1
    assert repo.count("judged") == 1


@pytest.mark.parametrize("committed", [["ok"], ["-A"]])
def test_a_fresh_clone_is_the_proved_tree_whatever_the_checks_wrote(repo, committed):
    repo.commit({"stamp": "old\n"})
    repo.write("constant", "same\n")
    repo.write("my-notes.txt", "never committed\n")
    assert repo.wrap("echo work > ok", verify=LITTERS).code == 0
    repo.write("receipt.json", repo.read(".until-done/receipt.json"))
    repo.git("add", *committed)
    repo.git("add", "receipt.json")
    repo.git("commit", "-q", "-m", "work")
    clone = clone_of(repo)
    for where in (clone, clone, repo):
        ran = audit(where, "receipt.json")
        assert (ran.code, ran.json["reason"]) == (0, "this is the tree that was proved, and its checks pass")
        assert f"about to run: {LITTERS}" in ran.err
    clone.write("my-notes.txt", "something else\n")
    assert audit(clone, "receipt.json").code == 1


@pytest.mark.parametrize(("name", "content"), [("ok", "other work\n"), ("conftest.py", ""), ("README.md", "")])
def test_another_tree_fails_though_its_checks_pass(repo, receipt, name, content):
    repo.write(name, content)
    ran = audit(repo, receipt)
    assert (ran.code, ran.json["reason"]) == (1, "this is not the tree that was proved, but its checks pass")
    assert name in ran.json["criteria"][0]["evidence"]


def test_the_checks_really_run_again_in_their_own_folder(repo):
    repo.commit({"sub/keep": ""})
    repo.wrap("touch ok", verify="test -f ok && test ! -e $OUT/broken", cwd="sub")
    assert audit(repo, "sub/.until-done/receipt.json").code == 0
    (repo.outside / "broken").touch()
    ran = audit(repo, "sub/.until-done/receipt.json")
    assert (ran.code, ran.json["reason"]) == (1, "this is the tree that was proved, but verify failed (exit 1)")


def test_only_a_done_run_has_a_receipt(repo, receipt):
    repo.wrap("true", verify="false")
    assert not repo.has(".until-done/receipt.json")
    assert "Only a done run has a receipt" in repo.run("report", "--format", "receipt").err


def test_a_receipt_may_be_saved_as_editors_save_it(repo, receipt):
    text = receipt.read_text().replace("\n", "\r\n")
    for encoding in ("utf-8-sig", "utf-16"):
        receipt.write_bytes(text.encode(encoding))
        assert audit(repo, receipt).code == 0


def test_a_bad_receipt_gets_its_cause_and_runs_nothing(repo, receipt):
    good = json.loads(receipt.read_text())
    good["commands"][0]["command"] = "echo >> $OUT/ran"
    bad = {
        "is not a receipt": "{",
        "`treeHash`": json.dumps({key: value for key, value in good.items() if key != "treeHash"}),
        "newer untildone": json.dumps({"receipt": 99}),
        "which is not in": json.dumps({**good, "subdir": ".."}),
        "NUL": json.dumps({**good, "subdir": "\0"}),
        "over 4 MiB": " " * (5 << 20),
    }
    for cause, content in bad.items():
        receipt.write_text(content)
        ran = audit(repo, receipt)
        assert (ran.code, cause in ran.err) == (2, True), ran
    assert "Cannot read" in audit(repo, "nothing.json").err
    assert "--verify has no place" in audit(repo, receipt, "--verify", "true").err
    assert repo.count("ran") == 0
