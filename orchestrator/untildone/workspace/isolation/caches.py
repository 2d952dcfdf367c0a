"""The caches that isolated commands may write: the user's own, or one for sandboxes alone."""

from pathlib import Path

from untildone.system.paths import private_dir, state_dir, write_atomically
from untildone.workspace.isolation import home
from untildone.workspace.isolation.access import Access, is_within

# By a file that marks a project of that kind: the variable that moves a cache, and its default.
_SHARED = {
    "pyproject.toml": [("PIP_CACHE_DIR", "{cache}/pip")],
    "package.json": [("", "{npm}/_cacache"), ("", "{npm}/_logs")],
    "yarn.lock": [("YARN_CACHE_FOLDER", "{cache}/yarn")],
    "go.mod": [
        ("GOCACHE", "{cache}/go-build"),
        ("GOMODCACHE", "{go}/pkg/mod"),
        ("", "{go}/pkg/sumdb"),
    ],
    "Cargo.toml": [("", "{cargo}/registry"), ("", "{cargo}/git")],
    "CMakeLists.txt": [("CCACHE_DIR", "{cache}/ccache")],
}
# What is in these gets run outside: uv's files are hard-linked into the user's environments, and
# the others hold programs.
_SEPARATE = {
    "UV_CACHE_DIR": "{xdg_cache}/uv",
    "PRE_COMMIT_HOME": "{xdg_cache}/pre-commit",
    "COPILOT_PKG_CACHE_HOME": "{cache}/copilot",
}


def access(folders: list[Path]) -> Access:
    """Return the right to write the caches. A missing one is made if the project would use it."""
    writable = [_separate(variable) for variable in _SEPARATE]
    for marker, caches in _SHARED.items():
        is_used = any(any(each.glob(f"{up}{marker}")) for each in folders for up in ("", "*/"))
        paths = (home.chosen(*cache) for cache in caches)
        writable += [path for path in paths if is_used or path.is_dir()]
    return Access(create=tuple(writable))


def prepare(writable: list[Path]) -> dict[str, str]:
    """Return the variables that select the separate caches, but for any that the user allows."""
    users = {variable: home.chosen(variable, default) for variable, default in _SEPARATE.items()}
    index = users["PRE_COMMIT_HOME"] / "db.db"
    if index.is_file():  # it names the user's installed hooks by their full paths
        write_atomically(private_dir(_separate("PRE_COMMIT_HOME")) / index.name, index.read_bytes())
    withheld = (name for name, path in users.items() if not is_within(path.resolve(), writable))
    return {variable: str(_separate(variable)) for variable in withheld}


def _separate(variable: str) -> Path:
    return state_dir() / "sandboxes" / "caches" / Path(_SEPARATE[variable]).name
