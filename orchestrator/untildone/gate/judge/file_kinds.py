"""Which changed files are worth a judge's reading, and in which order. Pure."""

import posixpath
import re

from untildone.gate.guard.dependencies import names

# Why a file is named and not shown.
LOCK_FILE, GENERATED, BINARY = "a lock file", "generated", "binary"
MARKED_BY_THE_WORK = "new, and says that it is generated"
MARKER_CHARACTERS = 1000  # at the start of a file
_SMALL_BYTES = 8000

_LOCK_FILE = re.compile(
    r".+\.(?:lock|lockb|lockfile)|.+[.-]lock\.(?:json|ya?ml|hcl|toml)|npm-shrinkwrap\.json"
    r"|pylock\.(?:.+\.)?toml|go\.(?:work\.)?sum|(?:Package|Cartfile)\.resolved"
)
_GENERATED_FILE = re.compile(
    r".+(?:\.min\.(?:[cm]?js|css)|\.(?:[cm]?[jt]s|css)\.map|[.-]bundle\.js|_pb2(?:_grpc)?\.pyi?"
    r"|\.pb\.(?:go|cc|h)|_pb\.(?:js|d\.ts)|[._]generated\.\w+|\.g\.(?:dart|cs)|\.tsbuildinfo)"
)
_GENERATED_FOLDER = re.compile(
    rf"{names.CACHE.pattern}|node_modules|\.?venv|site-packages|\.[tn]ox|dist|htmlcov|\.next"
    r"|_*generated_*|.*\.egg-info"
)
_MARKER = re.compile(
    r"^\W*(?:@generated\b|.*\b(?:auto-?)?generated\b.*\bdo not (?:edit|modify)\b"
    r"|(?:this (?:file|code) (?:is|was) )?(?:auto-?|automatically )@?generated\b)",
    re.IGNORECASE | re.MULTILINE,
)
_OTHER_SOURCE = re.compile(
    r"\.(?:[ch]pp|[ch]xx|mm?|vue|svelte|sql|dart|zig|hs|ml|clj|erl|r|jl|html|s?css|j2|proto)$"
)
_DOCUMENT = re.compile(r"\.(?:mdx?|rst|adoc|txt|[ct]sv|jsonl|ndjson|svg|po|log|ipynb)$")
_VENDORED = re.compile(r"vendor(?:ed)?|third[_-]?party")


def by_name(path: str) -> str:
    """Return `LOCK_FILE` or `GENERATED` if the file's name or folder says so, else ""."""
    name = posixpath.basename(path)
    if _LOCK_FILE.fullmatch(name):
        return LOCK_FILE
    is_generated = _GENERATED_FILE.fullmatch(name) or names.is_below(path, _GENERATED_FOLDER)
    return GENERATED if is_generated else ""


def by_marker(before: str | None, after: str, size: int) -> str:
    """Return why a file that says that it is generated is not shown, else "".

    A marker that the work added to an old file, or to a small new one, hides nothing.
    """
    if before is not None:
        return GENERATED if _MARKER.search(before) else ""
    return MARKED_BY_THE_WORK if size > _SMALL_BYTES and _MARKER.search(after) else ""


def is_source(path: str) -> bool:
    """Whether the file's suffix is that of a programming language."""
    return bool(names.CODE.search(path) or _OTHER_SOURCE.search(path))


def rank(path: str) -> int:
    """Return 0 for source, 1 for tests and settings, and 2 for the rest."""
    if names.is_below(path, _VENDORED):
        return 2
    if names.is_test_code(path):
        return 1
    if names.is_fixture(path):
        return 2
    if is_source(path):
        return 0
    return 2 if _DOCUMENT.search(path) and not path.endswith("CMakeLists.txt") else 1
