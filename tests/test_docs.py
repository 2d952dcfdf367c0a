"""The manual's examples run, and what it names exists."""

import re
import subprocess

import pytest

from tests.support.tools import CHECKOUT
from untildone.cli.main import SECTIONS
from untildone.loop.prompt import variables

README = CHECKOUT / "README.md"
MANUAL = sorted((CHECKOUT / "docs").glob("*.md"))
PAGES = [README, CHECKOUT / "CONTRIBUTING.md", *MANUAL]
TESTED = re.compile(r"^<!-- tested -->\n(`{3,})sh\n(.*?)^\1$", re.MULTILINE | re.DOTALL)
EXAMPLES = {
    f"{page.stem}-{number}": found[2]
    for page in PAGES
    for number, found in enumerate(TESTED.finditer(page.read_text()))
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_example_runs(repo, name):
    done = subprocess.run(["bash", "-exc", EXAMPLES[name]], cwd=repo.path, input="", capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_commands_exist(page):
    text = page.read_text()
    commands = {name for section in SECTIONS.values() for name in section}
    assert set(re.findall(r"(?:`|^)untildone ([a-z-]{2,})(?=[ `\n])", _code(text), re.M)) - {"--help"} <= commands
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], anchor


def _code(text):
    """Return the page's shell blocks and inline commands."""
    fenced = re.findall(r"^```sh\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    return "\n".join([*fenced, *re.findall(r"`untildone [a-z][^`\n]*`", text)])


def test_the_readme_lists_every_page():
    assert [page.name for page in MANUAL if f"docs/{page.name}" not in README.read_text()] == []


def test_the_reference_has_every_json_key_and_template_variable(repo):
    names = [*repo.wrap("true").json, *variables(repo.state())]
    assert [name for name in names if f"`{name}`" not in (CHECKOUT / "docs/reference.md").read_text()] == []
