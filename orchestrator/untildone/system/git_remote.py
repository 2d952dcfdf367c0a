"""Fetching and pushing with the forge's token.

Git runs in an empty scratch repository that only borrows the objects of the real one. So no hook
runs and no configuration file is read: an agent may have written either. The token goes to git in
its environment, and is in no argument list or file.
"""

import contextlib
import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from untildone.errors import Refusal
from untildone.system import git
from untildone.system.paths import write_atomically
from untildone.system.text import one_line

_RETRY_SECONDS = (1, 4)
_MOST_KNOWN_COMMITS = 200
_CERTIFICATES = ("GIT_SSL_CAINFO", "GIT_SSL_CAPATH", "GIT_SSL_CERT", "GIT_SSL_KEY")
_NO_PROMPTS = {"GIT_TERMINAL_PROMPT": "0", "GIT_ASKPASS": ""}
_SETTINGS = (
    "http.followRedirects=false",  # git would send the token to the new address
    "http.lowSpeedLimit=1",
    "http.lowSpeedTime=120",
    "gc.auto=0",  # a scratch repository has no refs, so all borrowed objects look unused
    "maintenance.auto=false",
    "user.name=untildone",
    "user.email=untildone@localhost",
)
_NOISE = re.compile(
    r"^(To \S+$|error: (failed to push some|atomic push failed).*|((remote|error|fatal): *)+)",
    re.MULTILINE,
)
_TRANSIENT = re.compile(
    r"error: (5\d\d|429)|HTTP (5\d\d|429)|could not resolve|failed to connect|timed out|too slow"
    r"|connection (reset|refused)|empty reply|hung up|early EOF|unexpected disconnect"
    r"|cannot lock ref|failed to (lock|update ref)|transaction failed|internal server error",
    re.IGNORECASE,
)
# What git or the forge prints, and the remedy for it. The first match counts.
_REMEDIES = {
    r"`?workflows?`? (scope|permission)": (
        "The work changes a workflow file: give the token the `workflow` scope or permission"
    ),
    r"cannot contain secrets|push protection": "Remove the secret that the forge found in the work",
    r"protected|rule violation|GH006|GH013": (
        "Let the token's user push to that branch, or exempt it from the protection rule"
    ),
    r"GH001|file size limit|error: 413": "Keep files that large out of the work",
    r"archived|mirror": "Use a repository that can be written to",
    r"authentication failed|could not read username|error: 401": "Set a token that is valid",
    r"error: 40[34]|permission|denied|not found|scope": (
        "Give the token write access to the repository's contents"
    ),
    r"certificate|SSL": "Name your certificate authority's file in SSL_CERT_FILE",
    r"error: 30\d": "Point the remote `origin` at the repository's present address",
}


class RemoteError(Refusal):
    """The remote refused a fetch or a push."""

    outcome = "blocked"


class RemoteUnavailable(RemoteError):
    """The remote could not be reached, and a later try may succeed."""

    outcome = "limited"


class Move(NamedTuple):
    """A change of one ref on the remote, which holds only if the ref is still at `expected`."""

    ref: str
    commit: str
    expected: str  # "" if the ref must not exist


class Note(NamedTuple):
    """A commit with no files and no parent, which only carries its message."""

    commit: str
    text: str


class Remote:
    """The repository at `url`, and the local one at `root` whose objects are sent and received.

    `login` holds the variables that authenticate git.
    """

    def __init__(self, url: str, login: Mapping[str, str], root: Path) -> None:
        self.url = url
        self.root = root
        self._login = login
        asked = ("--show-object-format", "--path-format=absolute", "--git-common-dir")
        self._object_format, common = git.read(root, "rev-parse", *asked).split("\n", 1)
        self._objects, self._shallow = Path(common, "objects"), Path(common, "shallow")

    def at(self, root: Path) -> "Remote":
        """Return the same remote, for another local repository."""
        return Remote(self.url, self._login, root)

    def tips(self, *refs: str) -> dict[str, str]:
        """Return the commit of each of these refs that exists. A ref may hold a `*`."""
        with self.scratch() as scratch:
            return scratch.tips(refs)

    def fetch(self, *refs: str, whole_history: bool = False) -> dict[str, str]:
        """Bring the commits of those refs that exist, and return them. No local ref is changed.

        A shallow clone stays shallow, unless `whole_history` is asked for, as a merge needs it.
        """
        with self.scratch(borrows="write") as scratch:
            present = list(scratch.tips(refs))
            if not present:
                return {}
            scratch.offer(self._known_commits())
            deepens = whole_history and self._shallow.exists()
            scratch.fetch(present, *(["--unshallow"] if deepens else []))
            if deepens:
                self._adopt_boundary(scratch.path / "shallow")
            return {ref: scratch.read("rev-parse", ref) for ref in present}

    def push(self, *moves: Move) -> bool:
        """Make all the moves or none. Return False if a ref was not where it was expected."""
        with self.scratch(borrows="read") as scratch:
            return scratch.push(moves)

    def merges_cleanly(self, ref: str, other: str) -> bool:
        """Whether two refs of the remote can be merged without a conflict. Nothing is kept."""
        with self.scratch(borrows="read") as scratch:
            scratch.fetch([ref, other], *(["--unshallow"] if self._shallow.exists() else []))
            return scratch.succeeds("merge-tree", "--write-tree", ref, other)

    @contextlib.contextmanager
    def scratch(self, *, borrows: Literal["read", "write"] | None = None) -> Iterator["Scratch"]:
        """Yield an empty repository. It can borrow the local one's objects, to read or write."""
        with tempfile.TemporaryDirectory(prefix="untildone-git-") as folder:
            variables = {**_certificates(), **self._login, **_NO_PROMPTS, "GIT_DIR": folder}
            scratch = Scratch(Path(folder), self.url, variables)
            scratch.read("init", "--bare", "--template=", f"--object-format={self._object_format}")
            if borrows == "write":
                variables["GIT_OBJECT_DIRECTORY"] = str(self._objects)
            elif borrows == "read":
                (scratch.path / "objects/info/alternates").write_bytes(os.fsencode(self._objects))
            if borrows:
                with contextlib.suppress(FileNotFoundError):
                    shutil.copyfile(self._shallow, scratch.path / "shallow")
            yield scratch

    def _known_commits(self) -> list[str]:
        newest = ("--no-walk", "--ignore-missing", "--branches", "--remotes", "HEAD", "--")
        return git.read(self.root, "rev-list", *newest).split()[:_MOST_KNOWN_COMMITS]

    def _adopt_boundary(self, shallow: Path) -> None:
        if shallow.exists():
            write_atomically(self._shallow, shallow.read_bytes())
        else:
            self._shallow.unlink(missing_ok=True)


class Scratch:
    """A temporary repository whose git commands are logged in to the remote."""

    def __init__(self, path: Path, url: str, variables: Mapping[str, str]) -> None:
        self.path = path
        self._url = url
        self._variables = variables

    def read(self, *arguments: str, stdin: str = "") -> str:
        """Return the output of a local command."""
        return git.output(self._call(*arguments, stdin=stdin)).decode(errors="replace").strip()

    def succeeds(self, *arguments: str) -> bool:
        """Whether a local command exits 0."""
        return not self._call(*arguments).returncode

    def tips(self, refs: Sequence[str]) -> dict[str, str]:
        listing = self._transfer("ls-remote", "--refs", "--", self._url, *refs)
        return {ref: commit for commit, ref in map(str.split, listing.splitlines())}

    def offer(self, commits: Sequence[str]) -> None:
        """Name commits that are here already, so that a fetch does not bring them again."""
        lines = (f"create refs/known/{commit} {commit}\n" for commit in set(commits))
        self.read("update-ref", "--stdin", stdin="".join(lines))

    def fetch(self, refs: Sequence[str], *options: str) -> None:
        specs = [f"+{ref}:{ref}" for ref in refs]
        self._transfer("fetch", "--quiet", "--no-tags", *options, "--", self._url, *specs)

    def notes(self, pattern: str) -> dict[str, Note]:
        """Fetch the refs that match a pattern with one `*`, and return their commits' messages."""
        self.fetch([pattern])
        fields = self.read("for-each-ref", "--format=%(refname) %(objectname) %(contents)%00")
        rows = (each.strip().split(" ", 2) for each in fields.split("\0") if each.strip())
        return {ref: Note(commit, "".join(text)) for ref, commit, *text in rows}

    def write_note(self, text: str) -> str:
        """Return a new commit with this message and nothing else."""
        return self.read("commit-tree", self.read("mktree"), stdin=text)

    def push(self, moves: Sequence[Move]) -> bool:
        """Make all the moves or none. Return False if a ref was not where it was expected."""
        leases = [f"--force-with-lease={move.ref}:{move.expected}" for move in moves]
        specs = [f"{move.commit}:{move.ref}" for move in moves]
        delays = list(_RETRY_SECONDS)
        while (done := self._call("push", "--atomic", *leases, "--", self._url, *specs)).returncode:
            error = self._error_of("push to", done)
            # Only the refs tell a lost race from a refusal, or from a success whose reply was lost.
            try:
                tips = self.tips([move.ref for move in moves])
            except RemoteError:
                raise error from None
            if all(tips.get(move.ref) == move.commit for move in moves):
                return True
            if any(tips.get(move.ref, "") not in (move.expected, move.commit) for move in moves):
                return False
            _wait_or_raise(error, delays)
        return True

    def _transfer(self, *arguments: str) -> str:
        delays = list(_RETRY_SECONDS)
        while (done := self._call(*arguments)).returncode:
            _wait_or_raise(self._error_of("fetch from", done), delays)
        return done.stdout.decode(errors="replace")

    def _call(self, *arguments: str, stdin: str = "") -> "subprocess.CompletedProcess[bytes]":
        argv = [*(word for setting in _SETTINGS for word in ("-c", setting)), *arguments]
        return git.call(
            *argv, cwd=self.path, env=self._variables, stdin=stdin.encode(), isolated=True
        )

    def _error_of(self, action: str, done: "subprocess.CompletedProcess[bytes]") -> RemoteError:
        said = done.stderr.decode(errors="replace")
        cause = f"Cannot {action} {self._url}: {one_line(_NOISE.sub('', said), 600).rstrip('.')}."
        said = said.replace(self._url, "")  # a repository's name is no symptom
        if _TRANSIENT.search(said):
            return RemoteUnavailable(cause, "Run the same command again when the forge is back.")
        fixes = (fix for each, fix in _REMEDIES.items() if re.search(each, said, re.IGNORECASE))
        fix = next(fixes, git.fix_for(said))
        return RemoteError(cause, f"{fix}, then run the same command again.")


def _certificates() -> dict[str, str]:
    """Return git's variables for TLS. It trusts what the forge's HTTP client trusts."""
    variables = {name: os.environ[name] for name in _CERTIFICATES if name in os.environ}
    if authorities := os.environ.get("SSL_CERT_FILE"):
        variables.setdefault("GIT_SSL_CAINFO", authorities)
    return variables


def _wait_or_raise(error: RemoteError, delays: list[int]) -> None:
    if not (delays and isinstance(error, RemoteUnavailable)):
        raise error
    time.sleep(delays.pop(0))
