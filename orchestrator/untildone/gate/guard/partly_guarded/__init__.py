"""Files that are guarded only in part, such as pyproject.toml or a Rust module with tests.

Each `put_back` function returns the agent's text with the guarded part as it was. All are pure.

    settings       a runner's and a linter's part of pyproject.toml and its kin
    tsconfig       what TypeScript checks, and how strictly
    ignore_files   the rules that hide a file from a linter
    cmake          which tests CMake builds and registers
    inline_tests   test functions and assertions in a source file
    doctests       the examples in docstrings, doc comments and text files
"""

from untildone.gate.guard.partly_guarded.inline_tests import (
    put_back_assertions,
    put_back_rust_tests,
    without_inline_tests,
)
from untildone.gate.guard.partly_guarded.settings import FILES, put_back_settings

__all__ = [
    "FILES",
    "put_back_assertions",
    "put_back_rust_tests",
    "put_back_settings",
    "without_inline_tests",
]
