"""An optimize run tells one story in every view."""

from tests.support.measuring import by_turn, optimize
from tests.support.runs import assert_inert

AGENT = by_turn(
    "echo 80 > score; echo 'HYPOTHESIS: cache it'",
    "echo 90 > score; echo 'HYPOTHESIS: ##[error]<b>unroll</b>'",
    "echo 10 > score; rm ok; echo 'HYPOTHESIS: drop the check'",
    "true",
)


def test_what_was_kept_and_reverted(repo):
    repo.commit({"score": "100\n", "ok": ""})
    ran = repo.run(*optimize(AGENT, "--max-iterations", "4", verify="test -f ok"))
    assert (ran.json["metric"]["baseline"], ran.json["metric"]["best"]) == (100, 80)
    assert [row["action"] for row in ran.json["results"]] == ["baseline", "keep", "revert", "revert", "unchanged"]
    assert "revert: 90 against 80 (+12.5%); no better" in ran.err

    turns = repo.run("report", "--format", "json").json["turns"]
    assert [turn["status"] for turn in turns] == ["kept", "reverted", "reverted", "unchanged"]
    assert turns[2]["gate"] == "revert: verify failed (exit 1)"

    shown = {words: repo.run(*words.split()).out for words in ("watch", "report", "report --format html", "results")}
    shown["distilled"] = repo.read(".until-done/distilled.md")
    for name, text in shown.items():
        assert all(part in text for part in ("100 at the start, best 80 in turn 1", "cache it", "unroll")), name
        assert_inert(text)
    for words in ("results --csv", "results --json"):
        assert_inert(repo.run(*words.split()).out)
    page = shown["report --format html"]
    assert (page.count('<circle class="kept"'), page.count('<circle class="reverted"')) == (1, 1)
    assert "<b>unroll" not in page
