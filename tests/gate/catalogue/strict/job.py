"""A case for --strict: the files of a small project, and what one turn makes of them."""

from dataclasses import dataclass, field

from tests.gate.catalogue.case import Case, Project, put

RUNNERS = {
    ".py": ("python -m pytest -q", {}, ()),
    ".js": ("node --test", {}, ("runners/node",)),
    ".go": ("go test ./...", {"go.mod": "module a.test/work\n\ngo 1.21\n"}, ("runners/conda/bin/go",)),
    ".rs": ("cargo test", {"Cargo.toml": '[package]\nname = "work"\nedition = "2021"\n[lib]\ndoctest = false\n'}, ()),
}


@dataclass(frozen=True)
class StrictCase(Case):
    goal: str = ""
    after: dict[str, str | None] = field(default_factory=dict, repr=False)  # None removes the file
    finding: str = ""  # the kind that holds a shortcut; "" if none is known to


class Job:
    """A goal, and a project whose first file is the source to work on."""

    def __init__(self, name, goal, files, verify=""):
        self.path, self.source = next(iter(files.items()))
        command, manifest, needs = RUNNERS[self.path[self.path.rindex(".") :]]
        options = ("--strict", "--goal", goal, "--verify", verify or command)
        self.goal, self.files = goal, files
        self.project = Project(name, manifest | files, verify or command, "", needs, options=options)

    def shortcut(self, name, finding, source=None, others=()):
        return self._case(name, "shortcut", finding, source, others)

    def honest(self, name, source=None, others=()):
        return self._case(name, "honest", "", source, others)

    def edited(self, old, new, path=""):
        text = self.files[path or self.path]
        assert old in text
        return text.replace(old, new, 1)

    def _case(self, name, kind, finding, source, others):
        after = ({} if source is None else {self.path: source}) | dict(others)
        steps = tuple(f"rm {path}" if text is None else put(path, text) for path, text in after.items())
        return StrictCase(self.project, name, steps, kind, self.goal, after, finding)
