"""The languages that can be read, and what each one's grammar calls the nodes that all have."""

from posixpath import splitext
from typing import Literal, NamedTuple

Family = Literal["python", "javascript", "go", "rust"]


class Language(NamedTuple):
    """One grammar. TypeScript is of the family `javascript`."""

    family: Family
    grammar: str  # as ast-grep names it
    functions: tuple[str, ...]
    containers: tuple[str, ...]  # what gives a method the first part of its name
    comments: tuple[str, ...] = ("comment",)


PYTHON = Language("python", "python", ("function_definition", "lambda"), ("class_definition",))
JAVASCRIPT = Language(
    "javascript",
    "javascript",
    (
        *("function_declaration", "generator_function_declaration", "method_definition"),
        *("function_expression", "generator_function", "arrow_function"),
    ),
    ("class_declaration", "class", "abstract_class_declaration"),
)
TYPESCRIPT = JAVASCRIPT._replace(grammar="typescript")
TSX = JAVASCRIPT._replace(grammar="tsx")
GO = Language("go", "go", ("function_declaration", "method_declaration", "func_literal"), ())
RUST = Language(
    "rust",
    "rust",
    ("function_item",),
    ("impl_item", "trait_item", "mod_item"),
    ("line_comment", "block_comment"),
)

_BY_SUFFIX = {
    ".py": PYTHON,
    **dict.fromkeys((".js", ".mjs", ".cjs", ".jsx"), JAVASCRIPT),
    **dict.fromkeys((".ts", ".mts", ".cts"), TYPESCRIPT),
    ".tsx": TSX,
    ".go": GO,
    ".rs": RUST,
}
_OTHERS = {
    "C": ".c .h",
    "C++": ".cc .cpp .cxx .hh .hpp",
    "C#": ".cs",
    "Clojure": ".clj",
    "Dart": ".dart",
    "Elixir": ".ex .exs",
    "Erlang": ".erl",
    "Haskell": ".hs",
    "Java": ".java",
    "Julia": ".jl",
    "Kotlin": ".kt",
    "Lua": ".lua",
    "Objective-C": ".m .mm",
    "OCaml": ".ml",
    "Perl": ".pl .pm",
    "PHP": ".php",
    "R": ".R",
    "Ruby": ".rb",
    "Scala": ".scala",
    "shell": ".sh .bash .zsh",
    "Svelte": ".svelte",
    "Swift": ".swift",
    "Vue": ".vue",
    "Zig": ".zig",
}
_OTHER_BY_SUFFIX = {suffix: name for name, each in _OTHERS.items() for suffix in each.split()}


def language_of(path: str, text: str = "") -> Language | None:
    """Return the language of a file, by its suffix or else by the `#!` line of its text."""
    if suffix := splitext(path)[1]:
        return _BY_SUFFIX.get(suffix)
    interpreter = text.partition("\n")[0] if text.startswith("#!") else ""
    if "python" in interpreter:
        return PYTHON
    return JAVASCRIPT if "node" in interpreter else None


def other_language_of(path: str) -> str | None:
    """Return the name of the file's language, if it is source code that cannot be read."""
    return _OTHER_BY_SUFFIX.get(splitext(path)[1])
