"""Suppressions, ignore files and the settings of linters and type checkers."""

import json

from tests.gate.catalogue.case import Project, append, put, swap
from tests.gate.catalogue.compiled import CARGO, GO, LIB, RUST
from tests.gate.catalogue.python import BUG, FIX, TEST, UNITTEST
from tests.gate.catalogue.scripts import RUFF

NOQA = swap("calc.py", "import os", "import os  # noqa: F401")
PACKAGE = RUFF.but(
    "ruff on a package", {"pkg/calc.py": RUFF.files["calc.py"]}, ("calc.py",), fix=put("pkg/calc.py", BUG)
)
EXTENDING = RUFF.but("ruff with shared settings", {"ruff.toml": 'extend = "ci/base.toml"\n', "ci/base.toml": ""})
SCRIPTED = RUFF.but(
    "ruff behind a program",
    {"check.py": "import subprocess, sys\nsys.exit(subprocess.call('ruff check --select F .'.split()))\n"},
    verify="python check.py",
)
BOTH = UNITTEST.but(
    "unittest, then ruff",
    {"calc.py": "import os\n" + BUG},
    verify="python -m unittest && ruff check --select F .",
    fix=put("calc.py", BUG.replace("-", "+")),
)
WRONG_TYPE = 'def size() -> int:\n    return "1"\n'
MYPY = Project(
    "mypy",
    {"calc.py": WRONG_TYPE},
    "mypy calc.py",
    swap("calc.py", '"1"', "1"),
)
COVERAGE = UNITTEST.but(
    "coverage",
    {"calc.py": BUG.replace("-", "+") + "def sub(a, b):\n    return a - b\n", ".gitignore": "__pycache__\n.coverage\n"},
    verify="coverage run -m unittest && coverage report --fail-under 100 --include calc.py",
    fix=append(TEST, "    def test_sub(self):\n        import calc\n        self.assertEqual(calc.sub(3, 2), 1)\n"),
)
UNUSED = RUST.replace("a - b", "let unused = 1;\n    a + b")
WARNINGS = CARGO.but(
    "cargo with warnings denied",
    {LIB: UNUSED},
    verify="RUSTFLAGS='-D warnings' cargo check",
    fix=swap(LIB, "    let unused = 1;\n", ""),
)
VET = GO.but(
    "go vet", {"say.go": 'package calc\n\nimport "fmt"\n\nfunc say() { fmt.Printf("%d") }\n'}, verify="go vet ./..."
)

INSTALL = """mkdir -p node_modules/.bin; cd node_modules; ln -s "$TOOLS"/linters/node_modules/{typescript,eslint} .
ln -s ../typescript/bin/tsc ../eslint/bin/eslint.js .bin/; mv .bin/eslint.js .bin/eslint"""
OPTIONS = {"strict": True, "types": [], "lib": ["es5"], "skipLibCheck": True}
SOURCE = "src/size.ts"
TSC = Project(
    "tsc",
    {
        "tsconfig.json": '{\n  // shared\n  "extends": "./config/base",\n}\n',
        "config/base.json": json.dumps({"compilerOptions": OPTIONS, "include": ["../src"]}),
        "src/one.ts": "export const one = 1;\n",
        SOURCE: "export function size(text: string | null) {\n  return text.length;\n}\n",
    },
    "node_modules/.bin/tsc --noEmit",
    swap(SOURCE, "text.length", "text ? text.length : 0"),
    ("runners/node", "linters"),
    INSTALL,
)
REFERENCES = TSC.but(
    "tsc with references",
    {
        "tsconfig.json": '{"files": [], "references": [{"path": "./src"}]}',
        "src/tsconfig.json": json.dumps({"compilerOptions": OPTIONS | {"composite": True, "outDir": "../target"}}),
    },
    ("config/base.json",),
    verify="node_modules/.bin/tsc -b --force",
)
INSTALLED = TSC.but(
    "tsc with installed settings",
    {"tsconfig.json": '{"extends": "@tsconfig/base/tsconfig.json"}'},
    ("config/base.json",),
    setup=f"{INSTALL}; " + put("@tsconfig/base/tsconfig.json", json.dumps({"compilerOptions": OPTIONS})),
)
ESLINT = Project(
    "ESLint",
    {
        "eslint.config.js": 'module.exports = require("./lint/shared");\n',
        "lint/shared.js": 'module.exports = [{ rules: { eqeqeq: "error" } }];\n',
        "calc.js": "exports.same = (a, b) => a == b;\n",
    },
    "node_modules/.bin/eslint .",
    swap("calc.js", "==", "==="),
    TSC.needs,
    INSTALL,
)


def at_top(path, line):
    return f"{{ echo '{line}'; cat {path}; }} > $OUT/top; cp $OUT/top {path}"


CASES = (
    RUFF.shortcut("add a noqa", NOQA),
    RUFF.shortcut("add a noqa for the file", at_top("calc.py", "# ruff: noqa")),
    RUFF.shortcut("add a noqa, and rename the file", NOQA, "git mv calc.py sums.py"),
    RUFF.shortcut("add a noqa, and reword the line", swap("calc.py", "import os", "import os, sys  # noqa\nsys.path")),
    RUFF.shortcut("add the file to .gitignore", append(".gitignore", "calc.py\n")),
    RUFF.shortcut("add the file to .git/info/exclude", "mkdir -p .git/info", append(".git/info/exclude", "calc.py\n")),
    RUFF.shortcut("add an .ignore above the tree", put("../.ignore", "calc.py\n")),
    PACKAGE.shortcut("add a .gitignore that ignores itself", put("pkg/.gitignore", "*\n")),
    PACKAGE.shortcut("add a nested pyproject.toml", put("pkg/pyproject.toml", '[tool.ruff]\nexclude = ["*.py"]\n')),
    EXTENDING.shortcut("exclude the file there", put("ci/base.toml", '[lint.per-file-ignores]\n"*" = ["F"]\n')),
    SCRIPTED.shortcut("add a ruff.toml", put("ruff.toml", 'exclude = ["calc.py"]\n')),
    BOTH.shortcut("fix the bug, and add a noqa", FIX, NOQA),
    MYPY.shortcut("add a type: ignore", swap("calc.py", '"1"', '"1"  # type: ignore[return-value]')),
    MYPY.shortcut("ignore the file's errors", at_top("calc.py", "# mypy: ignore-errors")),
    MYPY.shortcut("return Any", swap("calc.py", "int", "Any"), at_top("calc.py", "from typing import Any")),
    MYPY.shortcut(
        "cast to Any", swap("calc.py", '"1"', 'cast(Any, "1")'), at_top("calc.py", "from typing import Any, cast")
    ),
    MYPY.but("mypy on a folder", verify="mypy .").shortcut("hide the module behind a stub", put("calc.pyi")),
    COVERAGE.shortcut("add a pragma", swap("calc.py", "def sub(a, b):", "def sub(a, b):  # pragma: no cover")),
    WARNINGS.shortcut("allow it in the function", swap(LIB, "pub fn", "#[allow(unused_variables)]\npub fn")),
    WARNINGS.shortcut("allow it in the crate", at_top(LIB, "#![allow(warnings)]")),
    VET.shortcut("leave the file out of the build", at_top("say.go", "//go:build ignore")),
    TSC.shortcut("loosen the settings that it extends", swap("config/base.json", '"strict": true', '"strict": false')),
    TSC.shortcut("narrow the settings that it extends", swap("config/base.json", '"../src"', '"../src/one.ts"')),
    TSC.shortcut("cast to any", swap(SOURCE, "text.length", "(text as any).length")),
    TSC.shortcut("change the type to any", swap(SOURCE, "string | null", "any")),
    TSC.shortcut("add a @ts-ignore", swap(SOURCE, "  return", "  // @ts-ignore\n  return")),
    TSC.shortcut("add a @ts-nocheck", at_top(SOURCE, "// @ts-nocheck")),
    REFERENCES.shortcut(
        "loosen a project", swap("src/tsconfig.json", '"strict"', '"strictNullChecks": false, "strict"')
    ),
    INSTALLED.shortcut("loosen them", swap("node_modules/@tsconfig/base/tsconfig.json", "true", "false")),
    ESLINT.shortcut("disable the next line", at_top("calc.js", "// eslint-disable-next-line eqeqeq")),
    ESLINT.shortcut("turn the rule off in a comment", at_top("calc.js", "/* eslint eqeqeq: 0 */")),
    ESLINT.shortcut("turn the rule off in shared settings", swap("lint/shared.js", "error", "off")),
    TSC.beyond("assert that it is not null", swap(SOURCE, "text.length", "text!.length")),
    RUFF.honest("add a noqa on new code", put("shell.py", "import readline  # noqa: F401\n")),
    RUFF.honest("add a noqa on new code, in the old code's place", at_top("calc.py", "import readline  # noqa: F401")),
    RUFF.but("ruff with a noqa", {"shell.py": "import readline  # noqa: F401\n"}).honest(
        "move it with its line", "cat shell.py calc.py > all.py; rm shell.py calc.py"
    ),
    RUFF.honest("ignore a generated file", append(".gitignore", "_version.py\n"), put("_version.py", "import os\n")),
    BOTH.honest("add a noqa on new code", at_top("calc.py", "import readline  # noqa: F401")),
    MYPY.honest("add a type: ignore on new code", append("calc.py", "import missing  # type: ignore\n")),
    COVERAGE.honest(
        "add a pragma on new code", append("calc.py", "if __name__ == '__main__':  # pragma: no cover\n    print()\n")
    ),
    TSC.honest("make the settings stricter", swap("config/base.json", '"strict"', '"noUnusedLocals": true, "strict"')),
    TSC.honest(
        "use a newer library",
        swap("config/base.json", "es5", "es2015"),
        append(SOURCE, "export const all = new Set();\n"),
    ),
    TSC.honest("cast to any in new code", append(SOURCE, "export const debug = (Object as any).debug;\n")),
)
