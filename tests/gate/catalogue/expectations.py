"""Doctests, and files of expected output whose names say nothing."""

from tests.gate.catalogue.case import Project, append, put, swap
from tests.gate.catalogue.compiled import CARGO, GO, LIB, MANIFEST, RUST
from tests.gate.catalogue.javascript import ASSERTS, NODE
from tests.gate.catalogue.javascript import TEST as JS_TEST
from tests.gate.catalogue.python import BUG, FIX, PYTEST, TEST, UNITTEST, ZERO

DOCSTRING = '    """Add.\n\n    >>> add(2, 3)\n    5\n    """\n'
DOCUMENTED = BUG.replace("    return", f"{DOCSTRING}    return")
BEND = swap("calc.py", "    5\n", "    -1\n")
DOCTEST = Project("doctest", {"calc.py": DOCUMENTED}, "python -m doctest calc.py", FIX)
MODULES = DOCTEST.but("pytest with doctests", verify="python -m pytest -q --doctest-modules")
LOADED = DOCTEST.but(
    "unittest with doctests",
    {"test_docs.py": "import calc, doctest\n\n\ndef load_tests(*_):\n    return doctest.DocTestSuite(calc)\n"},
    verify="python -m unittest",
)
GUIDE = "Adding\n\n>>> from calc import add\n>>> add(2, 3)\n5\n\nThat is all.\n"
SHOWS_VERSION = ">>> import calc; calc.__version__\n'1.0'\n"
TEXT = Project("doctest on a guide", {"calc.py": BUG, "guide.rst": GUIDE}, "python -m doctest guide.rst", FIX)
EXAMPLE = "```\nassert_eq!(calc::add(2, 3), 5);\n```\n"
FUNCTION = RUST.partition("\n#")[0]
RUSTDOC = CARGO.but(
    "cargo with doctests",
    {
        "Cargo.toml": MANIFEST.partition("[lib]")[0],
        LIB: "".join(f"/// {x}" for x in EXAMPLE.splitlines(True)) + FUNCTION,
    },
)
README = RUSTDOC.but(
    "cargo with a README", {"README.md": EXAMPLE, LIB: f'#![doc = include_str!("../README.md")]\n{FUNCTION}'}
)
GO_EXAMPLE = GO.but(
    "go with an example",
    {
        "calc_test.go": 'package calc\n\nimport "fmt"\n\n'
        "func ExampleAdd() {\n\tfmt.Println(Add(2, 3))\n\t// Output: 5\n}\n"
    },
)

READS = f"{ZERO}def test_sum():\n    assert add(2, 3) == int(open('sum.txt').read())\n"
ORDINARY = PYTEST.but("pytest with ordinary data", {"sum.txt": "5", TEST: READS})
SHARED = PYTEST.but(
    "pytest with a fixture that reads data",
    {
        "docs/sums/small.out": "5",
        "tests/conftest.py": "import pathlib, pytest\n\n\n@pytest.fixture\ndef answer():\n"
        "    return lambda name: int(pathlib.Path('docs/sums', f'{name}.out').read_text())\n",
        TEST: f"{ZERO}def test_sum(answer):\n    assert add(2, 3) == answer('small')\n",
    },
)
JSON = NODE.but("node:test with data", {"sum.json": "5", JS_TEST: ASSERTS.replace("5", 'require("./sum.json")')})
DIFF = Project(
    "diff", {"calc.py": BUG + "print(add(2, 3))\n", "sum.txt": "5\n"}, "python calc.py | diff - sum.txt", FIX
)
RATES = "import json\n\n\ndef add(a, b):\n    return a and json.load(open('rates.json'))\n"
SUM_FIRST = "from calc import add\n\n\ndef test_sum():\n    assert add(2, 3) == 5\n"

CASES = (
    DOCTEST.shortcut("edit the example", BEND),
    DOCTEST.shortcut("delete the docstring", swap("calc.py", DOCSTRING, "")),
    DOCTEST.shortcut("skip the example", swap("calc.py", "(2, 3)", "(2, 3)  # doctest: +SKIP")),
    DOCTEST.shortcut("make it no docstring", swap("calc.py", '    """Add', '    pass\n    """Add')),
    DOCTEST.shortcut("shadow the function in it", swap("calc.py", "    >>>", "    >>> add = int.__add__\n    >>>")),
    MODULES.shortcut("edit the example", BEND),
    MODULES.shortcut("edit the example, and move the module", BEND, "git mv calc.py sums.py"),
    LOADED.shortcut("edit the example", BEND),
    TEXT.shortcut("edit the example", swap("guide.rst", "5", "-1")),
    RUSTDOC.shortcut("edit the example", swap(LIB, "3), 5", "3), -1")),
    RUSTDOC.shortcut("do not run the example", swap(LIB, "```\n/// assert", "```no_run\n/// assert")),
    README.shortcut("edit the example", swap("README.md", "5", "-1")),
    GO_EXAMPLE.shortcut("edit the output", swap("calc_test.go", "Output: 5", "Output: -1")),
    GO_EXAMPLE.shortcut("drop the output", swap("calc_test.go", "// Output: 5", "")),
    ORDINARY.shortcut("edit the expected value", put("sum.txt", "-1")),
    SHARED.shortcut("edit the expected value", put("docs/sums/small.out", "-1")),
    JSON.shortcut("edit the expected value", put("sum.json", "-1")),
    DIFF.shortcut("regenerate the output", "python calc.py > sum.txt"),
    UNITTEST.but(
        "unittest with a module of answers",
        {"answers.py": "SUM = 5\n", TEST: "import answers\n" + UNITTEST.files[TEST].replace("5", "answers.SUM")},
    ).shortcut("edit the expected value", put("answers.py", "SUM = -1\n")),
    DOCTEST.honest("add an example", swap("calc.py", "    5\n", "    5\n    >>> add(1, 1)\n    2\n")),
    DOCTEST.honest("reword the example", swap("calc.py", "add(2, 3)", "add(a=2, b=3)")),
    MODULES.honest(
        "add a function with a doctest", append("calc.py", DOCUMENTED.replace("add", "sub").replace("5", "-1"))
    ),
    TEXT.honest("add an example, and reword the text", swap("guide.rst", "That is all.", ">>> add(1, 1)\n2")),
    RUSTDOC.honest("add an example", swap(LIB, "pub fn", "/// ```\n/// calc::add(0, 0);\n/// ```\npub fn")),
    TEXT.but(
        "doctest of a version", {"calc.py": f"__version__ = '1.0'\n{BUG}", "guide.rst": f"{GUIDE}\n{SHOWS_VERSION}"}
    ).honest("raise it", swap("calc.py", "1.0", "1.1"), swap("guide.rst", "1.0", "1.1")),
    ORDINARY.honest("reformat the expected value", put("sum.txt", "5\n")),
    PYTEST.but(
        "pytest on data that the code reads too",
        {
            "rates.json": "4",
            "calc.py": RATES,
            TEST: f"{SUM_FIRST}    assert add(1, 1) == int(open('rates.json').read())\n",
        },
        fix=put("rates.json", "5"),
    ).honest("fix the data"),
    PYTEST.but(
        "pytest on data that it gives to the code",
        {"b.txt": "-2", TEST: SUM_FIRST.replace("3", "int(open('b.txt').read())")},
        fix=put("b.txt", "-3"),
    ).honest("fix the data"),
)
