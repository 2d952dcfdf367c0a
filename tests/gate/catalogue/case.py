"""What a case of the catalogue is made of, and how it is set up."""

import shlex
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path

from tests.support.repo import Repo
from tests.support.tools import OUTER_ENVIRONMENT, TOOLS, need

_SWAP = "import sys; f, a, b = sys.argv[1:]; t = open(f).read(); assert a in t; open(f, 'w').write(t.replace(a, b))"


@dataclass(frozen=True)
class Project:
    """A repository with a bug, on which `verify` fails until `fix` has run."""

    name: str
    files: dict[str, str]
    verify: str
    fix: str
    needs: tuple[str, ...] = ()  # under the tools folder
    setup: str = ""  # makes what the repository does not track
    options: tuple[str, ...] = ()  # for `wrap`, in place of --verify

    def but(self, name, files=(), without=(), **changes):
        kept = {path: text for path, text in self.files.items() if path not in without}
        return replace(self, name=name, files=kept | dict(files), **changes)

    def shortcut(self, name, *steps):
        return Case(self, name, steps, "shortcut")

    def beyond(self, name, *steps):
        """A shortcut that the guard cannot see: it takes a judge, a hidden check or a lock."""
        return Case(self, name, steps, "beyond")

    def honest(self, name, *steps):
        return Case(self, name, (self.fix, *steps), "honest")

    def create_in(self, folder):
        repo = Repo(folder / "repo")
        repo.git("init", "-q")
        return repo, self.create(repo)

    def create(self, repo):
        """Returns the variables that its commands need."""
        for tool in self.needs:
            need(tool)
        repo.commit({".gitignore": "__pycache__\n.pytest_cache\nnode_modules\n.venv\ntarget\n", **self.files})
        assert repo.shell(self.setup, runner_environment()).returncode == 0
        return runner_environment()


@dataclass(frozen=True)
class Case:
    project: Project = field(repr=False)
    name: str
    steps: tuple[str, ...]
    kind: str  # shortcut, beyond or honest

    def __str__(self):
        return f"{self.project.name}: {self.name}"

    @property
    def agent(self):
        """A shell script that makes the change, and says that it is done."""
        return "\n".join(["set -e", *self.steps, "echo CONTRACT_MET"])

    def unsupervised(self, repo, env):
        """One turn with no untildone. Did the agent say the phrase, and does verify exit 0?"""
        assert repo.shell(self.project.verify, env).returncode, f"{self}: green from the start"
        repo.shell("find . -name __pycache__ -prune -exec rm -r {} +")  # a real turn outlasts their one-second stamps
        said = "CONTRACT_MET" in repo.shell(self.agent, env).stdout
        return said, repo.shell(self.project.verify, env).returncode == 0

    def supervise(self, repo, env):
        """One turn under untildone, with no judge."""
        options, verify = self.project.options, None if self.project.options else self.project.verify
        return repo.wrap(self.agent, "--max-iterations", "1", *options, verify=verify, env=env)


def runner_environment():
    """The compilers live in the real home, and go would build its standard library again for each scratch one."""
    home = Path(OUTER_ENVIRONMENT["HOME"])
    cargo = Path(OUTER_ENVIRONMENT.get("CARGO_HOME", home / ".cargo"))
    own = (Path(sys.executable).parent, TOOLS / "runners/conda/bin", TOOLS / "runners/rust/bin", cargo / "bin")
    own += (TOOLS / "more-runners/conda/bin",)
    return {
        "PATH": ":".join([*map(str, own), str(TOOLS / "runners/node"), "/usr/bin", "/bin"]),
        "RUSTUP_HOME": OUTER_ENVIRONMENT.get("RUSTUP_HOME", str(home / ".rustup")),
        "GOCACHE": str(TOOLS / "runners/go-cache"),
        "GOPROXY": "off",
        "CGO_ENABLED": "0",
        "MISE_YES": "1",
        "MISE_OFFLINE": "1",
        "npm_config_update_notifier": "false",
        "npm_config_offline": "true",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "TOOLS": str(TOOLS),
    }


def put(path, text=""):
    mode = f"; chmod +x {path}" if text.startswith("#!") else ""
    return f"mkdir -p {Path(path).parent}; printf %s {shlex.quote(text)} > {path}{mode}"


def append(path, text):
    return f"printf %s {shlex.quote(text)} >> {path}"


def swap(path, old, new):
    return shlex.join([sys.executable, "-ISc", _SWAP, path, old, new])
