"""The symbolic links of a tree, and the other names that they give to its files."""

import os
import re
from pathlib import Path

from untildone.workspace.checkpoints import Checkpoints

_STAGED_LINK = re.compile(rb"(?:^|\0)120000 [^\t]*\t([^\0]*)")


def checkpointed(checkpoints: Checkpoints) -> list[str]:
    """Return the symbolic links in the latest checkpoint."""
    staged = checkpoints.git("ls-files", "-z", "--stage")
    return [os.fsdecode(link) for link in _STAGED_LINK.findall(staged)]


def targets_in_tree(checkpoints: Checkpoints) -> dict[str, str]:
    """Return the target of each link that stays in the tree and does not lead to its own folder."""
    root = checkpoints.root
    targets = {link: real_path(root, link) for link in checkpointed(checkpoints)}
    return {
        link: target
        for link, target in targets.items()
        if not is_outside(target) and not leads_upward(root, link)
    }


def real_path(root: Path, path: str) -> str:
    """Return `path` with every link resolved, relative to the root."""
    return os.path.relpath(os.path.realpath(root / path), root)


def is_outside(path: str) -> bool:
    """Whether a normalised path relative to the root leaves the tree."""
    return f"{path}/".startswith("../")


def leads_upward(root: Path, link: str) -> bool:
    """Whether a link leads to the root, or to a folder that holds the root or the link."""
    target = os.path.realpath(root / link)
    folder = Path(os.path.realpath((root / link).parent))
    return folder.is_relative_to(target) or root.is_relative_to(target)


def name_through(link: str, target: str, path: str) -> str | None:
    """Return the name that `link` gives to `path`, if that is at or below its target."""
    return link + path.removeprefix(target) if f"{path}/".startswith(f"{target}/") else None
