"""What a plain checkpoint misses: ignored files, edits that keep a file's size and time, and stale builds."""

import contextlib
import itertools
import os
from collections.abc import Callable, Iterator

from untildone.gate.context import GateContext
from untildone.gate.guard import memory, names
from untildone.gate.guard.proof import GuardedFiles
from untildone.workspace.checkpoints import LARGEST_FILE_BYTES

_MOST_FILES_IN_A_FOLDER = 50_000


def ignored_files(
    context: GateContext,
    enters: Callable[[str], bool] = lambda _: False,
    listing: list[str] | None = None,
) -> Iterator[str]:
    """Folders of dependencies, builds and caches are left out, unless `enters` wants one by its name."""
    checkpoints, root = context.workspace.checkpoints, context.workspace.root

    def is_wanted(name: str) -> bool:
        return not names.GENERATED.fullmatch(name) or enters(name)

    def walk(top: str) -> Iterator[str]:
        for folder, folders, files in os.walk(root / top):
            links = [name for name in folders if os.path.islink(os.path.join(folder, name))]
            is_foreign = (
                "pyvenv.cfg" in files
                or ".git" in files + folders
                or checkpoints.git_dir.is_relative_to(folder)
            )
            folders[:] = [] if is_foreign else filter(is_wanted, folders)
            yield from (
                os.path.relpath(os.path.join(folder, name), root)
                for name in files + links
                if not is_foreign
            )

    for path in checkpoints.ignored() if listing is None else listing:
        if all(map(is_wanted, path.split("/")[:-1])):
            yield from (
                itertools.islice(walk(path), _MOST_FILES_IN_A_FOLDER)
                if path.endswith("/")
                else [path]
            )


def ignored_proof(
    context: GateContext, proofs: list[GuardedFiles], listing: list[str] | None = None
) -> list[str]:
    """Ignored data in a test folder is mostly what the tests write, so only golden files among it count."""

    def is_proof(path: str, proof: GuardedFiles) -> bool:
        kind = proof.kind(path)
        return kind is not None and (
            kind != "fixture" or bool(names.GOLDEN.search(path) or names.CODE.search(path))
        )

    found = (
        path
        for path in ignored_files(context, listing=listing)
        if any(is_proof(path, proof) for proof in proofs)
    )
    return [path for path in found if fits(context, path)]


def fits(context: GateContext, path: str) -> bool:
    with contextlib.suppress(OSError):
        return os.lstat(context.workspace.root / path).st_size <= LARGEST_FILE_BYTES
    return False


def reread(context: GateContext, paths: list[str]) -> None:
    """Hash these files from the disk, and follow them from now on."""
    if present := [
        path
        for path in paths
        if fits(context, path) and not _is_folder(context.workspace.root / path)
    ]:
        listing = b"".join(os.fsencode(path) + b"\0" for path in present)
        context.workspace.checkpoints.git(
            "update-index", "--force-remove", "-z", "--stdin", stdin=listing
        )
        context.workspace.checkpoints.include(
            path for path in present if _is_reached_directly(context, path)
        )


def forget_bytecode_since(context: GateContext, since_ns: int) -> bool:
    """Python would run a cached file that the agent made, whatever the source beside it says."""
    sources = context.workspace.checkpoints.git("ls-files", "-z").split(b"\0")
    root, found = os.fsencode(context.workspace.root), False
    for folder in {os.path.dirname(path) for path in sources if path.endswith(b".py")}:
        with (
            contextlib.suppress(OSError),
            os.scandir(os.path.join(root, folder, b"__pycache__")) as cached,
        ):
            for file in cached:
                if (
                    file.name.endswith(b".pyc")
                    and memory.changed_at(os.fsdecode(file.path)) >= since_ns
                ):
                    os.unlink(file.path)
                    found = True
    return found


def age_since(context: GateContext, since_ns: int, paths: set[str]) -> bool:
    """make would take a target that the agent made or touched as up to date, whatever its sources say."""
    files = (context.workspace.root / path for path in paths if not os.path.isabs(path))
    touched = [
        file
        for file in files
        if memory.changed_at(file) > since_ns and file.is_file() and not file.is_symlink()
    ]
    for file in touched:
        with contextlib.suppress(OSError):
            os.utime(file, (1, 1))
    return bool(touched)


def _is_folder(file: os.PathLike[str]) -> bool:
    return os.path.isdir(file) and not os.path.islink(file)


def _is_reached_directly(context: GateContext, path: str) -> bool:
    folder = (context.workspace.root / path).parent
    return folder.resolve() == folder
