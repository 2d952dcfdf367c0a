"""The HTML report, in a real browser."""

import pytest

from tests.support.browser import browser
from tests.support.runs import SECRET, long_run, nasty_run

OPEN_ALL = "document.querySelectorAll('details').forEach(each => each.open = true)"
FITS = "document.documentElement.scrollWidth <= innerWidth"


@pytest.fixture(scope="module")
def page():
    with browser() as opened:
        yield opened


def report(repo):
    file = repo.outside / "report.html"
    assert repo.run("report", "--output", file, env=SECRET).code == 0
    return file


def test_the_page_is_whole_by_itself_and_text_stays_text(repo, page):
    nasty_run(repo)
    page.open(file := report(repo))
    assert page.value("document.body.innerText").startswith("Budget\n")
    page.value(OPEN_ALL)
    text = page.value("document.body.innerText")
    for expected in ("<script>document.title='ran'</script>", "::error::at the start", "<b>prose</b>", "Prompt"):
        assert expected in text
    assert "the judge refuses: <script>alert(2)</script>" in text
    assert page.value("document.querySelectorAll('script, img, [onerror]').length") == 0
    assert [each["request"]["url"] for each in page.heard("Network.requestWillBeSent")] == [file.as_uri()]
    assert page.heard("Log.entryAdded") == []

    backgrounds = {}
    for scheme in ("light", "dark"):
        page.open(file, width=380, scheme=scheme)
        page.value(OPEN_ALL)
        assert page.value(FITS)
        backgrounds[scheme] = page.value("getComputedStyle(document.body).backgroundColor")
    assert backgrounds == {"light": "rgb(255, 255, 255)", "dark": "rgb(13, 17, 23)"}


def test_a_thousand_turns_stay_in_reach(repo, page):
    long_run(repo, 1000)
    page.open(file := report(repo))
    assert file.stat().st_size < 15 << 20
    assert page.value("document.querySelectorAll('.turn').length") == 1001
    assert page.value("document.documentElement.scrollHeight") < 6000
    assert page.value("[...document.querySelectorAll('figcaption b')].map(each => each.innerText)") == [
        "Failing tests",
        "Cost so far (estimated)",
    ]
    page.click(".group:nth-of-type(11) > summary")
    page.click(".group:nth-of-type(11) > .turn > summary")
    shown = page.value("document.querySelector('.turn[open]').innerText")
    assert all(text in shown for text in ("turn 501", "lesson 501", "diff --git a/f b/f", "200", "Prompt"))
