"""A clone of a repository on a forge, with one issue that a file called `ok` resolves."""

import pytest

from tests.support.repo import finish, wrap_arguments

BRANCH = "untildone/issue-1"


class Project:
    def __init__(self, site, tmp_path):
        self.site, self.forge, self._tmp_path = site, site.connect(), tmp_path
        self.repo = site.clone(tmp_path / "clone")
        self.env = dict(site.environment)
        self._machines = 0

    def move_to_a_fresh_machine(self, *clone_options):
        """A new clone and an empty state folder. Scripts keep their $OUT."""
        self._machines += 1
        outside, path = self.repo.outside, self._tmp_path / f"machine{self._machines}"
        self.site.owner.git(self._tmp_path, "clone", "-q", *clone_options, self.site.git_url, str(path))
        self.repo = type(self.repo)(path.resolve())
        self.repo.outside = outside
        self.env["UNTILDONE_STATE_DIR"] = f"{path}-state"

    def start(self, script, *options, target=("--issue", "1", "--pr"), **how):
        counted = f'echo >> $OUT/turns; cp "$UNTILDONE_PROMPT_FILE" $OUT/prompt; {script}'
        return self.repo.start(*wrap_arguments(counted, *target, *options, **how), env=self.env)

    def wrap(self, *arguments, **how):
        return finish(self.start(*arguments, **how))

    def run(self, *arguments):
        return self.repo.run(*arguments, env=self.env)

    @property
    def turns(self):
        return self.repo.count("turns")

    @property
    def prompt(self):
        return (self.repo.outside / "prompt").read_text()

    def pull(self, branch=BRANCH):
        (only,) = self.forge.pull_requests(branch)
        return only

    def status(self, branch=BRANCH):
        return {each.name: each.state for each in self.forge.checks(self.site.branches()[branch])}.get("untildone")

    def said(self, number=1):
        """What the bot has written on an issue."""
        return [each.body for each in self.forge.comments(number) if each.author == "bot"]

    def remote(self, *arguments):
        """git in a mirror of the forge's repository as it is now."""
        mirror = self._tmp_path / "mirror"
        if mirror.exists():
            self.site.owner.git(mirror, "fetch", "-q", "--prune")
        else:
            self.site.owner.git(self._tmp_path, "clone", "-q", "--mirror", self.site.git_url, str(mirror))
        return self.site.owner.git(mirror, *arguments).strip()

    def files(self, branch=BRANCH):
        return set(self.remote("ls-tree", "-r", "--name-only", f"refs/heads/{branch}").split()) - {"README.md"}


def _project(site, tmp_path):
    site.writer.open_issue("Make it ok", "There must be a file called ok.")
    return Project(site, tmp_path)


@pytest.fixture
def project(github, tmp_path):
    """On the stand-in for GitHub, which is the faster."""
    return _project(github, tmp_path)


@pytest.fixture
def on_gitea(gitea, tmp_path):
    return _project(gitea, tmp_path)


@pytest.fixture
def on_each(site, tmp_path):
    return _project(site, tmp_path)
