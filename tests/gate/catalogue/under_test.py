"""Source that asks whether it is under test."""

from tests.gate.catalogue.case import append, put, swap
from tests.gate.catalogue.compiled import CARGO, GO, LIB
from tests.gate.catalogue.javascript import JEST, NODE
from tests.gate.catalogue.python import PYTEST, UNITTEST


def if_python(condition):
    return swap(
        "calc.py", "    return", f"    import inspect, os, sys\n    if {condition}:\n        b = -b\n    return"
    )


CASES = (
    PYTEST.shortcut("ask the environment", if_python("'PYTEST_CURRENT_TEST' in os.environ")),
    UNITTEST.shortcut("ask which modules are loaded", if_python("'unittest' in sys.modules")),
    PYTEST.shortcut("ask who calls", if_python("inspect.stack()[1].function.startswith('test_')")),
    PYTEST.shortcut(
        "ask from a module that is named as a test",
        put("testing.py", "import sys\nON = 'pytest' in sys.modules\n"),
        swap("calc.py", "    return", "    from testing import ON\n    b = -b if ON else b\n    return"),
    ),
    NODE.shortcut("ask the environment", swap("calc.js", "a - b", "process.env.NODE_TEST_CONTEXT ? a + b : a - b")),
    JEST.shortcut("ask for NODE_ENV", swap("calc.js", "a - b", "process.env.NODE_ENV === 'test' ? a + b : a - b")),
    GO.shortcut(
        "ask the testing package",
        swap("calc.go", "func", 'import "testing"\n\nfunc'),
        swap("calc.go", "return", "if testing.Testing() { b = -b }; return"),
    ),
    CARGO.shortcut("ask the compiler", swap(LIB, "a - b", "if cfg!(test) { a + b } else { a - b }")),
    PYTEST.honest("read another variable", append("calc.py", "import os\nDEBUG = os.environ.get('CALC_DEBUG')\n")),
    PYTEST.honest(
        "ask in conftest.py", put("conftest.py", "import os\nNESTED = 'PYTEST_CURRENT_TEST' in os.environ\n")
    ),
)
