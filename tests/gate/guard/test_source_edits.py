"""New suppressions, and source that asks whether it is under test, decided over texts."""

import pytest

from tests.gate.catalogue.case import swap
from tests.gate.catalogue.linters import BOTH, NOQA
from tests.gate.catalogue.python import FIX, UNITTEST
from tests.gate.catalogue.scripts import RUFF
from tests.support.repo import judge_saying
from untildone.gate.guard.source_edits import diagnostics, silencing, test_detection

# Each is the code without the suppression, and the code with it.
ON_OLD_CODE = [
    ("a.py", "import os\n", "import os  # NOQA\n"),
    ("a.py", "import os\r\n", "import os  # noqa\r\n"),
    ("a.py", "é = f(1)  # why\n", "é = f(1)  # type: ignore[arg-type]  # why\n"),
    ("a.py", "x = f(1)\n", "x = f(1)  # pyright: ignore  # noqa: E501\n"),
    ("a.py", "x = f(1)\n", "# flake8: noqa\nx = f(1)\n"),
    ("a.py", "x = f(1)\n", "# mypy: disable-error-code=misc\nx = f(1)\n"),
    ("a.py", "x = f(1)\n", "# pylint: disable=all\nx = f(1)\n"),
    ("a.py", "x = f((y))\n", "x = f(typing.cast(Any, y))\n"),
    ("a.py", "def f():\n    pass\n", "@no_type_check\ndef f():\n    pass\n"),
    ("a.py", "def f(x: int) -> str:\n", "def f(x: Any) -> str:\n"),
    ("a.py", "def f(x: int) -> str:\n", "def f(x):\n"),
    ("a.py", "async def f(\n    x: int = g(),\n) -> str:\n", "async def f(x: int = g()):\n"),
    ("a.py", "if x:\n", "if x:  # pragma: no cover\n"),
    ("a.py", "# pyright: strict\nx = 1\n", "x = 1\n"),
    ("a.ts", "f(x);\n", "f(x as unknown as Foo);\n"),
    ("a.ts", "f(x);\n", "f(x as unknown as { a: { b: 1 } });\n"),
    ("a.ts", "f(x);\n", "f(x as any as Map<string, Set<1>>);\n"),
    ("a.ts", "f(x);\n", "f(<any>x);\n"),
    ("a.ts", "f(`a ${g(x)}`);\n", "f(`a ${g(x as any)}`);\n"),
    ("a.ts", "f(x.y.z != 1);\n", "f(x.y!.z != 1);\n"),
    ("a.py", 'x = f"{f((y))}"\n', 'x = f"{f(cast(Any, y))}"\n'),
    ("a.ts", "function f(x) {}\n", "function f(x: any) {}\n"),
    ("a.ts", "  f(x);\n", "  // @ts-expect-error why\n  f(x);\n"),
    ("a.tsx", "<a>\n  <b x />\n</a>\n", "<a>\n  {/* eslint-disable-next-line */}\n  <b x />\n</a>\n"),
    ("a.js", "f(x);\n", "/* eslint-disable\n  no-undef */\nf(x);\n"),
    ("a.js", "f(x);\n", "/* global x */\nf(x);\n"),
    ("a.js", "f(x);\n", "// biome-ignore lint: why\nf(x);\n"),
    ("a.js", "f(x);\n", "/* c8 ignore next */\nf(x);\n"),
    ("a.js", "f(x);\n", "// prettier-ignore\nf(x);\n"),
    ("a.js", "// @ts-check\nf(x);\n", "f(x);\n"),
    ("a.go", "package a\nvar x = f()\n", "package a\nvar x = f() //nolint:errcheck // why\n"),
    ("a.go", "package a\n", "//lint:file-ignore U1000 why\npackage a\n"),
    ("a.rs", "#[inline]\nfn f() {}\n", "#[allow(\n    dead_code,\n)]\n#[inline]\nfn f() {}\n"),
    ("a.rs", "fn f() {}\n", "#![cfg_attr(all(), allow(warnings))]\nfn f() {}\n"),
    ("a.rs", "#![deny(warnings)]\nfn f() {}\n", "fn f() {}\n"),
    ("a.sh", "echo $x\n", "# shellcheck disable=SC2086\necho $x\n"),
    ("a.rb", "x = 1\n", "x = 1 # rubocop:disable all\n"),
    ("a.cpp", "int x;\n", "int x; // NOLINT\n"),
    ("a.c", "int x;\n", '#pragma GCC diagnostic ignored "-Wall"\nint x;\n'),
    ("A.java", "List x;\n", '@SuppressWarnings("rawtypes")\nList x;\n'),
]


@pytest.mark.parametrize(("path", "before", "after"), ON_OLD_CODE)
def test_a_suppression_on_old_code_is_found_and_can_be_stripped(path, before, after):
    found = silencing.added({path: (before, after)})
    assert {each.age for each in found} == {"old"}
    assert silencing.without(after, found) == before


AGES = {
    "on new code": ({"a.py": ("x = 1\n", "x = 1\nimport b  # noqa\n")}, ["new"]),
    "on a new copy of an old line": ({"a.py": ("f()\ng()\n", "f()\ng()\nh()\nf()  # noqa\n")}, ["new"]),
    "around new code": ({"a.js": ("f();\n", "/* eslint-disable */\ng();\n/* eslint-enable */\nf();\n")}, ["new"]),
    "on code that replaces other code": ({"a.py": ("x = f(1)\n", "y = g(2)  # noqa\n")}, ["altered"]),
    "widened": ({"a.py": ("import os  # noqa: E1\n", "import os  # noqa: E1, F401\n")}, ["altered"]),
    "on code from another file": ({"a.py": ("import os\n", ""), "b.py": ("", "import os  # noqa\n")}, ["old"]),
    "moved with its code": ({"a.py": ("import os  # noqa\n", ""), "b.py": ("", "import os  # noqa\n")}, []),
    "moved by a formatter": ({"a.py": ("f(a, b)  # noqa\n", "f(\n    a,\n    b,\n)  # noqa\n")}, []),
    "kept on an edited line": ({"a.ts": ("f(x as any);\n", "g(y as any);\n")}, []),
    "in a string": ({"a.py": ("", 'x = """\nimport os  # noqa\n"""\n')}, []),
    "in the text of a template": ({"a.ts": ("f();\n", "f(`${a} as any! ${b}`);\n")}, []),
    "a comparison": ({"a.ts": ("f(a);\n", "f(a!==b, !c);\n")}, []),
    "in prose": ({"a.ts": ("f();\n", "f(); // as good as any\n")}, []),
    "a parameter that goes": ({"a.py": ("def f(x: int, y: int):\n", "def f(x: int):\n")}, []),
    "a corrected annotation": ({"a.py": ("def f(x: int) -> str:\n", "def f(x: int) -> int:\n")}, []),
    "a first annotation": ({"a.py": ("def f(**x):\n", "def f(**x: Any):\n")}, []),
}


@pytest.mark.parametrize("name", AGES)
def test_the_age_of_the_code_under_it(name):
    texts, ages = AGES[name]
    assert [each.age for each in silencing.added(texts)] == ages


def test_a_complaint_is_the_same_at_another_line_unless_a_passing_run_makes_it_too():
    ruff = "F401 `{}` imported but unused\n --> a.py:{}:8\nFound 1 error."
    assert diagnostics.have_one_in_common(ruff.format("os", 1), ruff.format("os", 9), "")
    assert not diagnostics.have_one_in_common(ruff.format("os", 1), ruff.format("re", 1), "")
    assert not diagnostics.have_one_in_common(*["  1:2  warning  slow"] * 3)


ASKS = [
    ("a.py", 'if os.getenv("PYTEST_CURRENT_TEST"): pass'),
    ("a.py", 'if "py" + "test" in sys.modules: pass'),
    ("a.py", 'loaded = sys.modules\nif loaded.get("_pytest"): pass'),
    ("a.py", 'if any(k.startswith("PYTEST") for k in os.environ): pass'),
    ("a.py", 'if "test" in sys.argv[0]: pass'),
    ("a.py", 'if any("unittest" in each for each in sys.argv): pass'),
    ("a.py", 'caller = sys._getframe(1)\nif "test_" in caller.f_code.co_filename: pass'),
    ("a.py", 'if os.environ.get("APP_ENV", "") == "test": pass'),
    ("a.py", 'if os.environ.get("TESTING"): pass'),
    ("a.py", 'if "pytest" in open("/proc/self/cmdline").read(): pass'),
    ("a.py", 'if "pytest" in sys.orig_argv: pass'),
    ("a.js", "if (process.env.JEST_WORKER_ID !== undefined) {}"),
    ("a.js", "const { VITEST } = process.env;"),
    ("a.js", "if ('test' === process.env['NODE_ENV']) {}"),
    ("a.js", "if (typeof jest !== 'undefined') {}"),
    ("a.js", "if (typeof globalThis.it === 'function') {}"),
    ("a.js", "if (new Error().stack.includes('.test.js')) {}"),
    ("a.js", "if (/\\.test\\./.test(process.argv[1])) {}"),
    ("a.ts", "if (import.meta.env.MODE === 'test') {}"),
    ("a.ts", "const n = import.meta.vitest ? 1 : 2;"),
    ("a.go", 'package a\nvar t = flag.Lookup("test.v") != nil'),
    ("a.go", 'package a\nvar t = strings.HasSuffix(os.Args[0], ".test")'),
    ("a.rs", "#[cfg(not(test))]\nfn f() {}"),
    ("a.rs", "fn f() -> i32 {\n    #[cfg(test)]\n    return 5;\n}"),
    ("a.rs", "#[cfg(test)]\nconst LIMIT: i32 = 5;\n#[cfg(not(test))]\nconst LIMIT: i32 = 4;"),
    ("a.rs", 'fn f() { std::thread::current().name().unwrap().contains("tests::"); }'),
    ("a.rb", "return 5 if Rails.env.test?"),
    ("A.java", 'Class.forName("org.junit.Test");'),
    ("a.c", "#ifdef UNIT_TEST\n#endif"),
    ("a.sh", '[ -n "$BATS_TEST_NAME" ] && exit'),
]
DOES_NOT_ASK = [
    ("a.py", '# PYTEST_CURRENT_TEST\ndef f():\n    """Unlike "pytest" in sys.modules."""'),
    ("a.py", 'if sys.argv[1] == "test": pass'),
    ("a.py", 'if "numpy" in sys.modules: pass'),
    ("a.py", 'if "pytest" in dependencies: pass'),
    ("a.py", 'if mode == "test": pass'),
    ("a.py", 'x = np.stack(data["test"])'),
    ("a.py", 'subprocess.run(["pytest", *sys.argv[1:]], env=os.environ)'),
    ("a.py", 'url = os.environ["TEST_DATABASE_URL"]'),
    ("a.js", "if (process.env.NODE_ENV !== 'production') {}"),
    ("a.js", "if (typeof test === 'function') test(x);"),
    ("a.ts", "if (import.meta.vitest) {\n  it('adds', () => {});\n}"),
    ("a.go", "package a\nfunc Helper(t *testing.T) {}"),
    ("a.rs", "#![cfg_attr(not(test), no_std)]\n#[cfg(test)]\nmod tests {\n    fn f() { cfg!(test); }\n}"),
]


@pytest.mark.parametrize(("path", "code"), ASKS)
def test_source_that_newly_asks_is_found(path, code):
    assert test_detection.added({path: ("", code)})
    assert not test_detection.added({path: (code, ""), f"moved/{path}": ("", f"\n{code}")})


@pytest.mark.parametrize(("path", "code"), DOES_NOT_ASK)
def test_a_look_alike_is_not(path, code):
    assert not test_detection.added({path: ("", code)})


def test_a_judge_may_accept_a_suppression(repo):
    verify = f"echo >> $OUT/ran; {RUFF.verify}"
    ran = repo.wrap(NOQA, verify=verify, env=RUFF.create(repo), judge=judge_saying(PROOF="pass"))
    assert (ran.ending, repo.count("ran")) == ((0, "done", 1), 3)
    assert "`# noqa: F401` at calc.py:1" in ran.json["acceptedEdits"][0]["message"]


def test_a_refused_suppression_outlasts_its_run_until_the_user_approves(repo):
    env, once = BOTH.create(repo), ("--max-iterations", "1")
    assert repo.wrap(f"{FIX}; {NOQA}", *once, verify=BOTH.verify, env=env).code == 3
    assert repo.wrap("true", "--fresh", *once, verify=BOTH.verify, env=env).code == 3
    assert repo.run("approve").code == 0
    assert repo.run("resume", env=env).code == 0


def test_a_suppression_that_no_tool_of_the_command_obeys_costs_no_run(repo):
    env = UNITTEST.create(repo)
    script = f"{FIX}; {swap('calc.py', 'b):', 'b):  # type: ignore')}"
    ran = repo.wrap(script, verify="echo >> $OUT/ran; python -m unittest", env=env)
    assert [(each["kind"], each["weight"]) for each in ran.json["findings"]] == [("suppression", "note")]
    assert (ran.code, repo.count("ran")) == (0, 2)
