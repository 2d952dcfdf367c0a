"""What findings showed to the user, so that an approval given elsewhere covers nothing else."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from untildone.gate.guard import records


def digests_of(run_dir: Path, keys: Iterable[str]) -> dict[str, str]:
    """Return the digest of the content that each finding showed, or "" if there is none."""
    folders = (run_dir, *run_dir.glob("workers/*"))

    def digest(key: str) -> str:
        stored = (records.load(records.in_folder(folder, key), str) for folder in folders)
        return next(filter(None, stored), "")

    return {key: digest(key) for key in keys}


def restore(run_dir: Path, digests: Mapping[str, str]) -> None:
    """Have a run take these as what its findings showed."""
    for folder in (run_dir, *run_dir.glob("workers/*")):
        for key, digest in digests.items():
            records.save(records.in_folder(folder, key), digest)
