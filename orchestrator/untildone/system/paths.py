"""Where things live on disk."""

import os
from pathlib import Path

EXPORTS = ".until-done"


def state_dir() -> Path:
    """Return the folder that holds every run and checkpoint."""
    if chosen := os.environ.get("UNTILDONE_STATE_DIR"):
        return Path(chosen).expanduser().resolve()
    import platformdirs

    return platformdirs.user_state_path("untildone").resolve()


def config_dir() -> Path:
    """Return the folder of the user's own settings."""
    if chosen := os.environ.get("UNTILDONE_CONFIG_DIR"):
        return Path(chosen).expanduser().resolve()
    import platformdirs

    return platformdirs.user_config_path("untildone")


def bundled(name: str) -> Path:
    """Return the folder `prompts` or `contracts`, which a wheel has inside the package."""
    package = Path(__file__).resolve().parents[1]
    return package / name if (package / name).is_dir() else package.parents[1] / name


def private_dir(path: Path) -> Path:
    """Create `path` and any missing parents, readable by the user alone."""
    if not path.is_dir():
        private_dir(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
    return path


def write_atomically(path: Path, data: bytes) -> None:
    """Write a file of our own, so that a reader or a crash sees the old content or the new."""
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        draft.write_bytes(data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def ensure_content(path: Path, data: bytes) -> None:
    """Write a file unless it has this content: replacing one can cost a disk flush."""
    if not (path.is_file() and path.read_bytes() == data):
        write_atomically(path, data)
