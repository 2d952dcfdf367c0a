"""Rules about the source that import-linter cannot state."""

import ast

from tests.support.tools import CHECKOUT
from untildone.contract.kinds import KINDS

PACKAGE = CHECKOUT / "orchestrator/untildone"
DRIVER = {f"loop/{name}.py" for name in ("driver", "session", "turn", "prompt", "inbox")}


def files_with(matches, among=lambda name: True):
    names = (file.relative_to(PACKAGE).as_posix() for file in PACKAGE.rglob("*.py"))
    return {
        name for name in filter(among, names) if any(map(matches, ast.walk(ast.parse((PACKAGE / name).read_text()))))
    }


def last_name(node):
    return getattr(node, "attr", None) or getattr(node, "id", None)


def knows_no_mode(name):
    return name in DRIVER or (name.startswith("core/") and not name.startswith("core/policies/"))


def test_one_module_makes_endings():
    makers = files_with(lambda node: isinstance(node, ast.Call) and last_name(node.func) == "Ending")
    assert makers == {"core/endings.py"}


def test_one_rule_says_done():
    def uses_done(node):
        if isinstance(node, ast.ImportFrom) and node.module == "untildone.core.endings":
            return any(each.name == "done" for each in node.names)
        return isinstance(node, ast.Attribute) and (last_name(node.value), node.attr) == ("endings", "done")

    assert files_with(uses_done) == {"core/done.py"}


def test_the_core_and_the_driver_import_no_mode():
    def imports_a_mode(node):
        if not isinstance(node, ast.Import | ast.ImportFrom):
            return False
        names = [f"{getattr(node, 'module', '')}.{each.name}" for each in node.names]
        return any(".policies" in name or (".modes" in name and ".modes.mode." not in name) for name in names)

    assert files_with(imports_a_mode, knows_no_mode) == set()


def test_the_core_and_the_driver_never_ask_which_mode_it_is():
    def asks(node):
        is_of_contract = isinstance(node, ast.Attribute) and last_name(node.value) == "contract"
        return is_of_contract and node.attr in ("kind", "mode", "measures")

    assert files_with(asks, knows_no_mode) == {"core/policy.py"}  # which looks the policy up
    assert files_with(lambda node: isinstance(node, ast.Constant) and node.value in KINDS, knows_no_mode) == set()
