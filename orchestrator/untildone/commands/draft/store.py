"""The one draft of a work tree. It stays in the state folder until the user approves it."""

import itertools
import os
import re
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from untildone.commands.request import Request, resolve
from untildone.commands.user_files import create_new_file
from untildone.contract.files import contracts_in, read_text
from untildone.contract.model import Contract, Record, Settings
from untildone.core.replies import Usage
from untildone.errors import Invalid
from untildone.store.codec import encode
from untildone.store.folders import Project
from untildone.system.paths import private_dir, write_atomically

_DEFAULT_NAME = "contract.yaml"


class Draft(Record, frozen=True):
    """What the user asked to have drafted, and how far that has come."""

    intent: str
    agent: tuple[str, ...]
    subdir: str
    keys: dict[str, Any]  # the user's options that go into the contract
    options: dict[str, Any]  # those that go to the run
    output: str = ""
    questions: tuple[str, ...] = ()
    answers: tuple[str, ...] = ()
    has_contract: bool = False
    written_to: str = ""  # once it is approved
    usage: Usage = Usage()

    @property
    def awaits_answers(self) -> bool:
        return bool(self.questions) and not self.answers and not self.has_contract

    @property
    def awaits_approval(self) -> bool:
        return self.has_contract and not self.written_to

    def is_same_job(self, other: "Draft") -> bool:
        """Whether both ask for the same contract."""
        if self.intent != other.intent or self.subdir != other.subdir:
            return False
        return encode(self.keys) == encode(other.keys)  # a stored tuple comes back as a list


class DraftStore:
    """Reads and writes a tree's draft and its contract file."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.folder = project.path / "draft"
        self.contract_file = self.folder / "contract.yaml"
        self._record = self.folder / "draft.json"

    def find(self) -> Draft | None:
        """Return the draft, if there is a readable one."""
        try:
            return msgspec.json.decode(self._record.read_bytes(), type=Draft)
        except (FileNotFoundError, NotADirectoryError, msgspec.DecodeError):
            return None

    def save(self, draft: Draft) -> Draft:
        """Store the draft, and return it."""
        private_dir(self.folder)
        write_atomically(self._record, encode(draft))
        return draft

    def discard(self) -> None:
        """Forget the draft."""
        self._record.unlink(missing_ok=True)

    def cwd(self, draft: Draft) -> Path:
        """Return the folder in which the draft was asked for."""
        return self.project.root / draft.subdir

    def resolve(self, draft: Draft) -> tuple[Contract, Settings]:
        """Read the drafted contract. Raises whatever `wrap` would, and runs nothing."""
        return self._resolve(draft, str(self.contract_file))

    def budget_left(self, draft: Draft) -> dict[str, float]:
        """Return the caps for an approved draft's run, less what drafting has spent."""
        _, settings = self._resolve(draft, draft.written_to)
        left: dict[str, float] = {}
        if settings.max_cost and draft.usage.cost:
            left["max_cost"] = round(settings.max_cost - draft.usage.cost, 4)
        if settings.max_tokens and draft.usage.tokens:
            left["max_tokens"] = settings.max_tokens - draft.usage.tokens
        return left

    def target(self, draft: Draft) -> str:
        """Return the contract's file name. Beside another contract, one that `wrap` ignores."""
        if draft.output:
            return draft.output
        cwd = self.cwd(draft)
        if not contracts_in(cwd) and not os.path.lexists(cwd / _DEFAULT_NAME):
            return _DEFAULT_NAME
        words = re.findall(r"[a-z0-9]+", draft.intent.lower())
        slug = "-".join(words[:5])[:50] or "draft"
        name = f"{slug}.contract.yaml"
        numbers = itertools.count(2)
        while os.path.lexists(cwd / name):
            name = f"{slug}-{next(numbers)}.contract.yaml"
        return name

    def approve(self, draft: Draft) -> Draft:
        """Write the contract into the tree, and return the draft with that file's name."""
        self.resolve(draft)
        name = self.target(draft)
        path = self.cwd(draft) / name
        if os.path.lexists(path):
            remedy = "Move it away, then approve again."
            raise Invalid(f"{name} is here already, and stays as it is.", remedy)
        create_new_file(path, name, read_text(self.contract_file, str(self.contract_file)))
        return self.save(replace(draft, written_to=name))

    def _resolve(self, draft: Draft, file: str) -> tuple[Contract, Settings]:
        return resolve(Request(draft.agent, self.cwd(draft), file, draft.options))
