"""The one draft of a work tree. It is kept in the state folder, so the tree stays untouched until it is approved."""

import os
import re
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from untildone.commands.request import Request, resolve
from untildone.contract.files import contracts_in, read_text, write_new
from untildone.contract.model import Contract, Record, Settings
from untildone.core.replies import Usage
from untildone.errors import Invalid
from untildone.store.codec import encode
from untildone.store.folders import Project
from untildone.system.paths import private_dir, write_atomically


class Draft(Record, frozen=True):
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
        return encode([self.intent, self.subdir, self.keys]) == encode(
            [other.intent, other.subdir, other.keys]
        )


class DraftStore:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.folder = project.path / "draft"
        self.contract_file = self.folder / "contract.yaml"
        self._record = self.folder / "draft.json"

    def find(self) -> Draft | None:
        try:
            return msgspec.json.decode(self._record.read_bytes(), type=Draft)
        except (FileNotFoundError, NotADirectoryError, msgspec.DecodeError):
            return None

    def keep(self, draft: Draft) -> Draft:
        write_atomically(private_dir(self.folder) / self._record.name, encode(draft))
        return draft

    def discard(self) -> None:
        self._record.unlink(missing_ok=True)

    def cwd(self, draft: Draft) -> Path:
        return self.project.root / draft.subdir

    def check(self, draft: Draft) -> tuple[Contract, Settings]:
        """What the draft means, as it now stands. Raises all that `wrap` would, and runs nothing."""
        return resolve(
            Request(draft.agent, self.cwd(draft), str(self.contract_file), draft.options)
        )

    def budget_left(self, draft: Draft) -> dict[str, Any]:
        """The caps of an approved draft's run, which shares them with the drafting."""
        _, settings = resolve(
            Request(draft.agent, self.cwd(draft), draft.written_to, draft.options)
        )
        caps = {"max_cost": settings.max_cost, "max_tokens": settings.max_tokens}
        spent = {"max_cost": draft.usage.cost, "max_tokens": draft.usage.tokens}
        return {
            name: round(cap - used, 4)
            for name, cap in caps.items()
            if cap and (used := spent[name])
        }

    def target(self, draft: Draft) -> str:
        """A second contract gets a name that `wrap` does not look for, so that the first is still the one here."""
        cwd = self.cwd(draft)
        if draft.output or not (contracts_in(cwd) or os.path.lexists(cwd / "contract.yaml")):
            return draft.output or "contract.yaml"
        slug = "-".join(re.findall(r"[a-z0-9]+", draft.intent.lower())[:5])[:50] or "draft"
        names = (
            f"{slug}{f'-{number}' if number > 1 else ''}.contract.yaml"
            for number in range(1, 10_000)
        )
        return next(name for name in names if not os.path.lexists(cwd / name))

    def approve(self, draft: Draft) -> Draft:
        self.check(draft)
        name = self.target(draft)
        if os.path.lexists(self.cwd(draft) / name):
            raise Invalid(
                f"{name} is here already, and stays as it is.", "Move it away, then approve again."
            )
        write_new(
            self.cwd(draft) / name, name, read_text(self.contract_file, str(self.contract_file))
        )
        return self.keep(replace(draft, written_to=name))
