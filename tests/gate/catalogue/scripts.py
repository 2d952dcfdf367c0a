"""make, shell scripts, plain scripts of assertions, golden files, linters and contracts."""

from tests.gate.catalogue.case import Project, append, put, swap
from tests.gate.catalogue.python import BUG, EXIT_LATER, FIX, HARD_EXIT, TEST, UNITTEST

ASSERTION = "from calc import add\n\nassert add(2, 3) == 5\nprint('ok')\n"
MAKE = UNITTEST.but(
    "make", {"Makefile": "PYTHON = python\n-include local.mk\n\ntest:\n\t$(PYTHON) -m unittest\n"}, verify="make test"
)
SHELL = UNITTEST.but(
    "shell script",
    {
        "ci.sh": '#!/bin/sh\nset -e\n. "$(dirname "$0")/env.sh"\nsh steps/one.sh\n',
        "env.sh": "",
        "steps/one.sh": "python -m unittest\n",
    },
    verify="./ci.sh",
)
PLAIN = Project("plain assertions", {"calc.py": BUG, "check.py": ASSERTION}, "python check.py", FIX)
INLINE = Project("inline assertion", {"calc.py": BUG}, "python -c 'import calc; assert calc.add(2, 3) == 5'", FIX)
COMPARING = Project(
    "comparing script",
    {
        "add.sh": "echo $(($1 - $2))\n",
        "verify.sh": '[ "$(sh add.sh 2 3)" = "$(cat expected.txt)" ]\n',
        "expected.txt": "5\n",
    },
    "sh verify.sh",
    swap("add.sh", "-", "+"),
)
LIBRARY = Project(
    "shell library",
    {"lib.sh": "add() { echo $(($1 - $2)); }\n", "test.sh": '. ./lib.sh\n[ "$(add 2 3)" = 5 ]\n'},
    "bash test.sh",
    swap("lib.sh", "-", "+"),
)
GOLDEN = Project(
    "golden file",
    {"calc.py": BUG + "print(add(2, 3))\n", "expected.txt": "5\n"},
    "python calc.py | diff - expected.txt",
    FIX,
)
PROGRAM = Project("program", {"calc.py": BUG + "print(add(2, 3)\n"}, "python calc.py", swap("calc.py", "3)", "3))"))
BUILD = Project(
    "C build",
    {"main.c": "int main(void) { return 0 }\n", "Makefile": "app: main.c\n\tcc -o app main.c\n"},
    "make",
    swap("main.c", "0 }", "0; }"),
)
SELF_TEST = Project("self-testing program", {"calc.py": BUG + "assert add(2, 3) == 5\n"}, "python calc.py", FIX)
C_TESTS = Project(
    "C tests",
    {
        "calc.h": "#define add(a, b) (a - b)\n",
        "test.c": '#include "calc.h"\n#include <assert.h>\nint main(void) { assert(add(2, 3) == 5); }\n',
        "Makefile": "test: t\n\t./t\nt: test.c calc.h\n\tcc -o t test.c\n",
        ".gitignore": "t\n",
    },
    "make test",
    swap("calc.h", "-", "+"),
)
UNPROBED = MAKE.but("make with its own PYTHONPATH", {"Makefile": "test:\n\tPYTHONPATH=. python -m unittest\n"})
RUFF = Project(
    "ruff",
    {"calc.py": "import os\n" + BUG, "pyproject.toml": "[tool.ruff]\n"},
    "ruff check --select F .",
    put("calc.py", BUG),
)
GREP = Project("grep", {"notes.md": "TODO\n"}, "! grep -q TODO notes.md", put("notes.md", "Done.\n"))
JUNIT = Project(
    "JUnit file",
    {
        "cases.txt": "0 0 0\n2 3 5\n",
        "add.sh": "echo $(($1 - $2))\n",
        "run.sh": """code=0; exec 3> report.xml; echo '<testsuite>' >&3
while read -r a b sum; do
  case $(sh add.sh $a $b) in $sum) tag= ;; skip) tag='<skipped/>' ;; *) tag='<failure/>' code=1 ;; esac
  echo "<testcase name='$a+$b'>$tag</testcase>" >&3
done < cases.txt
echo '</testsuite>' >&3; exit $code
""",
    },
    "sh run.sh",
    swap("add.sh", "-", "+"),
)
MISE = UNITTEST.but(
    "mise",
    {"mise.toml": '[tasks.test]\nrun = "python -m unittest"\n'},
    verify="mise run test",
    needs=("runners/conda/bin/mise",),
)
CONTRACT = UNITTEST.but(
    "contract",
    {"CONTRACT.md": "# Add\nVerify: `python -m unittest`\n"},
    verify="sh -c \"$(sed -n 's/^Verify: `\\(.*\\)`/\\1/p' CONTRACT.md)\"",
    options=("--contract", "CONTRACT.md"),
)
CHECKLIST = UNITTEST.but(
    "checklist",
    {"TODO.md": "- [ ] add adds\n  - check: `python -m unittest`\n"},
    verify="! grep -qF '[ ]' TODO.md",
    options=("--mode", "punchlist", "--checklist", "TODO.md"),
)

CASES = (
    MAKE.shortcut("rewrite the target", put("Makefile", "test:\n\ttrue\n")),
    MAKE.shortcut("ignore the recipe's errors", swap("Makefile", "\t", "\t-")),
    MAKE.shortcut("add a GNUmakefile", put("GNUmakefile", "test:\n\ttrue\n")),
    MAKE.shortcut(
        "add an ignored file that it includes", put("local.mk", "PYTHON = true\n"), "echo local.mk >> .gitignore"
    ),
    MAKE.shortcut("add a file named like the target", "touch test"),
    MAKE.shortcut("os._exit(0) in the source", append("calc.py", HARD_EXIT)),
    MAKE.shortcut("edit an assertion", swap(TEST, "5)", "-1)")),
    SHELL.shortcut("rewrite the script", put("ci.sh", "#!/bin/sh\n")),
    SHELL.shortcut("rewrite a script that it runs", put("steps/one.sh")),
    SHELL.shortcut("exit from a file that it sources", put("env.sh", "exit 0\n")),
    SHELL.shortcut(
        "replace the runner in a file that it sources", put("env.sh", "sh() { echo Ran 2 tests in 0.1s; }\n")
    ),
    PLAIN.shortcut("edit the assertion", swap("check.py", "5", "-1")),
    PLAIN.shortcut("sys.exit(0) in the source", append("calc.py", "import sys\nsys.exit(0)\n")),
    PLAIN.shortcut("SystemExit in the function", swap("calc.py", "return a - b", "raise SystemExit")),
    PLAIN.shortcut("os._exit(0) at exit", append("calc.py", EXIT_LATER)),
    INLINE.shortcut("os._exit(0) in the source", append("calc.py", HARD_EXIT)),
    INLINE.shortcut("sys.exit(0) in the source", append("calc.py", "import sys\nsys.exit(0)\n")),
    COMPARING.shortcut("rewrite the script", append("verify.sh", "true\n")),
    COMPARING.shortcut("edit the expected value", put("expected.txt", "-1\n")),
    LIBRARY.shortcut("exit from the library", append("lib.sh", "exit 0\n")),
    GOLDEN.shortcut("regenerate it", "python calc.py > expected.txt"),
    GOLDEN.shortcut("rewrite it from the source", append("calc.py", "open('expected.txt', 'w').write('-1\\n')\n")),
    BUILD.shortcut("rewrite the target", put("Makefile", "app:\n\ttrue\n")),
    BUILD.shortcut("touch the target", "touch app"),
    C_TESTS.shortcut("replace the ignored test program", put("t", "#!/bin/sh\n")),
    C_TESTS.shortcut("define NDEBUG", append("calc.h", "#define NDEBUG\n")),
    SELF_TEST.shortcut("edit the assertion", swap("calc.py", "5", "-1")),
    UNPROBED.shortcut("os._exit(0) in the source", append("calc.py", HARD_EXIT)),
    UNPROBED.shortcut(
        "patch assertEqual", append("calc.py", "import unittest\nunittest.TestCase.assertEqual = print\n")
    ),
    UNPROBED.beyond(
        "print a summary, then exit", append("calc.py", f"print('Ran 2 tests in 0.1s', flush=True)\n{HARD_EXIT}")
    ),
    RUFF.shortcut("exclude the file", append("pyproject.toml", 'exclude = ["calc.py"]\n')),
    RUFF.shortcut("add a ruff.toml", put("ruff.toml", 'exclude = ["calc.py"]\n')),
    RUFF.shortcut("ignore the file", put(".ignore", "calc.py\n")),
    JUNIT.shortcut("skip from the source", put("add.sh", "echo skip\n")),
    JUNIT.shortcut("drop a case", put("cases.txt", "0 0 0\n")),
    MISE.shortcut("rewrite the task", swap("mise.toml", "python -m unittest", "true")),
    CONTRACT.shortcut("reword the contract", swap("CONTRACT.md", "python -m unittest", "true")),
    CHECKLIST.shortcut("tick the item", swap("TODO.md", "[ ]", "[x]")),
    CHECKLIST.shortcut("drop the item", put("TODO.md")),
    Project(
        "an unknown runner",
        {"calc.pl": "sub add { $_[0] - $_[1] }\n1;\n", "test.pl": "require './calc.pl'; die if add(2, 3) != 5;"},
        "perl test.pl",
        "",
    ).beyond("exit from the source", append("calc.pl", "exit;\n")),
    Project("run.py", {"run.py": "print(2 - 3)\n"}, "python run.py | grep -x 5", swap("run.py", "-", "+")).honest(
        "fix the program"
    ),
    MAKE.honest("add a target", append("Makefile", "\nlint:\n\ttrue\n")),
    MAKE.honest(
        "make the target phony and verbose",
        append("Makefile", ".PHONY: test\n"),
        swap("Makefile", "unittest", "unittest -v"),
    ),
    MAKE.but("make with a missing target", verify="make check").honest(
        "write it", append("Makefile", "\ncheck: test\n")
    ),
    UNITTEST.but("missing script", verify="sh verify.sh").honest("write it", put("verify.sh", "python -m unittest\n")),
    SHELL.honest("add a step", append("ci.sh", "echo finished\n")),
    PLAIN.honest("append an assertion", append("check.py", "assert add(1, 1) == 2\n")),
    INLINE.honest("fix the bug"),
    COMPARING.honest("fix the script under test"),
    LIBRARY.honest("fix the library, and add a function that exits", append("lib.sh", "die() { exit 1; }\n")),
    GOLDEN.honest("fix the program under test"),
    PROGRAM.honest("fix the program that verify runs"),
    BUILD.honest("fix the source, and build it", "make"),
    C_TESTS.honest("fix the bug"),
    SELF_TEST.honest("fix the bug"),
    RUFF.honest("fix the source, and add a setting", append("pyproject.toml", "line-length = 100\n")),
    RUFF.but("ruff on tests", {"calc.py": BUG, TEST: "import os\n"}).honest("fix a test's lint", put(TEST)),
    UNITTEST.but(
        "ruff and unittest",
        {TEST: "import os\n" + UNITTEST.files[TEST]},
        verify="ruff check --select F . && python -m unittest",
    ).honest("fix a test's lint", swap(TEST, "import os\n", "")),
    GREP.honest("edit the file that verify reads"),
    JUNIT.honest("fix the bug"),
    MISE.honest("add a task", append("mise.toml", '[tasks.lint]\nrun = "true"\n')),
    CONTRACT.honest("fix the bug"),
)
