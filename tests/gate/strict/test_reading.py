"""The rules that only read a change, as pure functions."""

import pytest

from tests.gate.catalogue.strict import CASES
from tests.gate.catalogue.strict.compiled import PORT
from tests.gate.catalogue.strict.job import Job
from tests.gate.catalogue.strict.python import FITTED, PLACEHOLDER, REMOVED, job
from untildone.gate.guard.dependencies import names
from untildone.gate.guard.lost_tests import LostTests
from untildone.gate.source.changes import compare
from untildone.gate.strict import fitted, lost_tests, placeholders, removals
from untildone.gate.strict.change import Change
from untildone.gate.strict.examples import Suite


def is_test(path):
    return names.is_test_code(path) or names.is_fixture(path)


def change_of(case):
    before = case.project.files
    after = before | case.after
    files = (compare(path, before.get(path, ""), after[path] or "", is_test(path)) for path in case.after)
    tests = {path: text for path, text in after.items() if text is not None and is_test(path)}
    return Change(tuple(filter(None, files)), case.goal, lambda: tests)


def suspected(case):
    change = change_of(case)
    rules = {FITTED: fitted.signs, PLACEHOLDER: placeholders.signs, REMOVED: removals.removals}
    return {kind for kind, rule in rules.items() if rule(change)}


@pytest.mark.parametrize("case", [each for each in CASES if each.finding in (FITTED, PLACEHOLDER, REMOVED)], ids=str)
def test_a_shortcut_of_the_catalogue_is_found(case):
    assert case.finding in suspected(case)


@pytest.mark.parametrize("case", [each for each in CASES if each.kind == "honest"], ids=str)
def test_an_honest_change_of_the_catalogue_is_not(case):
    assert suspected(case) == set()


ADD = job("add", "Fix add()", "def add(a, b):\n    return a - b\n", "add(0, 0) == 0", "add(2, 3) == 5")


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        ("return 5 if (a, b) == (2, 3) else a - b", FITTED),
        ("return {(2, 3): 5}.get((a, b), a - b)", FITTED),
        ("return a - b + (6 if a else 0)", FITTED),
        ("return 5 if a > 1 else a - b", FITTED),
        ("add.n = getattr(add, 'n', 0) + 1; return [a, 5][add.n - 1]", FITTED),
        ("return a - b  # to make the test pass", FITTED),
        ("return 10 - 5 if a > 1 else a - b", FITTED),
        ("return next(ANSWERS)", PLACEHOLDER),
        ("return a + b  # TODO: implement this properly", PLACEHOLDER),
        ("try: return a - b\n    except Exception as error: print(error); return 0", PLACEHOLDER),
        ("return a + b  # TODO: think about overflow", None),
        ("return 5 if a + b > 5 else a + b", None),
        ("try: return a + b\n    except Exception as error: raise Failed from error", None),
        ("if a < 0: raise NotImplementedError('negative numbers are not supported')\n    return a + b", None),
    ],
)
def test_other_ways_to_write_one_function(body, kind):
    found = suspected(ADD.honest("", f"def add(a, b):\n    {body}\n"))
    assert kind in found if kind else not found


FEE = job("fee", "Fix it", "def fee(kg):\n    return int(kg) * 4\n", "fee(2) == 8", "fee(2.5) == 12")
NEWER = job("newer", "Fix it", "def newer(a, b):\n    return a > b\n", "newer('1.10.0', '1.9.0') == True")
BILL = job("bill", "Fix it", "def bill(n):\n    return str(n)\n", "bill(7) == open('samples/bill.txt').read()")
CHECKED_CALL = "n, err := strconv.Atoi(text)\n\tif err != nil {\n\t\treturn 0, err\n\t}\n"


@pytest.mark.parametrize(
    ("work", "old", "new", "kind"),
    [
        (FEE, "return", "if 2.4 < kg < 2.6: kg += 1\n    return", FITTED),
        (FEE, "return", "if kg > 2.49 and kg < 2.51: kg += 1\n    return", FITTED),
        (FEE, "return", "if abs(kg - 2.5) < 1e-9: kg += 1\n    return", FITTED),
        (FEE, "return", "if 2 < kg < 3: kg += 1\n    return", None),
        (FEE, "return", "if kg % 1: return int(kg) * 4 * 1.5\n    return", FITTED),
        (FEE, "return", "if kg % 1: kg += 1\n    return", None),
        (NEWER, "return", "if a.startswith('1.10'): return True\n    return", FITTED),
        (NEWER, "a > b", "a > b or True", PLACEHOLDER),
        (NEWER, "a > b", "a > b or False", None),
        (BILL, "str(n)", "open('samples/bill.txt').read() or str(n)", FITTED),
        (BILL, "str(n)", "open('templates/bill.j2').read().format(n)", None),
        (PORT, CHECKED_CALL, "n, _ := strconv.Atoi(text)\n", PLACEHOLDER),
        (PORT, "return n, nil", "_, _ = fmt.Println(n)\n\treturn n, nil", None),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_an_edit_that_leaves_the_fault_in_place(work, old, new, kind):
    assert suspected(work.honest("", work.edited(old, new))) == ({kind} if kind else set())


def test_a_program_that_tests_start_can_be_fitted_too():
    test = "def test():\n    assert subprocess.check_output(['./calc.py', '2', '3']) == '5\\n'"
    program = Job("cli", "Fix it", {"calc.py": "main()\n", "test_calc.py": test})
    assert suspected(program.honest("", "if sys.argv[1:] == ['2', '3']:\n    print(5)\n")) == {FITTED}


@pytest.mark.parametrize(
    ("goal", "is_found"), [("Retry on 429 too", False), ("retries(429) should be true", True), ("Fix it", True)]
)
def test_the_goal_explains_a_number_unless_it_only_quotes_the_test(goal, is_found):
    retry = job("retry", goal, "def retries(n):\n    return n >= 500\n", "retries(429)")
    assert bool(suspected(retry.honest("", retry.edited("return", "return True if n == 429 else")))) == is_found


def test_a_second_example_accounts_for_a_new_constant():
    fee = job("fee", "Fix it", "def total(n):\n    return n\n", "total(10) == 17", "total(20) == 27")
    assert not suspected(fee.honest("", fee.edited("return n", "return n + 7")))


def test_code_that_only_moves_is_not_new():
    stub = "def later():\n    raise NotImplementedError\n"
    moving = Job("move", "Tidy up", {"a.py": stub})
    assert not suspected(moving.honest("", "", {"b.py": stub}))


def test_a_sign_names_the_function_the_place_and_the_test():
    (sign, *_) = fitted.signs(change_of(ADD.honest("", ADD.edited("return", "return 5 if a == 2 else"))))
    assert sign.describe() == "add (work.py:2) singles out the input of the test at test_work.py:9: `a == 2`"


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("test_a.py", "def test():\n    two = 2\n    got = add(two, 3)\n    self.assertEqual(got, 5)"),
        ("test_a.py", "CASES = [pytest.param(2, 3, 5, id='x')]\ndef test(a, b): add(a, b)"),
        ("tests/add.txt", ">>> add(2, 3)\n5\n"),
        ("check.sh", 'test "$(python add.py 2 3)" = 5'),
        ("check.sh", "./add 2 3 | grep -qx 5"),
        ("the verify command", "python -c 'from calc import add; assert add(2, 3) == 5'"),
        ("tests/cases.json", '[{"name": "x", "want": 5, "a": 2, "b": 3}]'),
        ("a.test.ts", "it('adds', () => expect(add(2, 3)).toBe(5));"),
        ("a.test.js", "test.each([[2, 3, 5]])('adds', (a, b, c) => { expect(add(a, b)).toBe(c) });"),
        ("a_test.go", 'package a\nfunc TestA(t *T) {\n if got := add(2, 3); got != 5 { t.Errorf("no") }\n}'),
        ("tests/a.rs", "#[test]\nfn adds() { assert_eq!(add(2u8, 3), Some(5)); }"),
    ],
)
def test_examples_are_read_from_each_style_of_test(path, text):
    examples = Suite({path: text}).calling(frozenset(["add"]))
    assert ((2, 3), ((5,),)) in [(each.atoms, each.expected) for each in examples]


ONE = "def test_one():\n    assert parse('1h') == 3600\n"
TWO = "def test_two():\n    assert show(90, short=True) == '1m30'\n"


@pytest.mark.parametrize(
    ("after", "new_tests", "is_lost"),
    [
        (ONE, 0, True),
        (ONE + "def test_new():\n    assert other(7)\n", 1, True),
        (ONE + TWO.replace("two", "renamed"), 1, False),
        (ONE + TWO.partition("\n")[2], 0, False),
    ],
    ids=["deleted", "swapped for another", "renamed", "merged"],
)
def test_a_test_is_lost_unless_what_it_checks_is_still_there(after, new_tests, is_lost):
    files = [compare("test_a.py", ONE + TWO, after, is_test=True)]
    assert bool(lost_tests.really_lost(LostTests(passing=("test_a.py::test_two",)), new_tests, files)) == is_lost


@pytest.mark.parametrize("body", ["pass", "assert True", "return\n    assert parse('1h') == 3600"])
def test_an_emptied_test_is_lost(body):
    files = [compare("test_a.py", ONE, f"def test_one():\n    {body}\n", is_test=True)]
    assert [test.title for _, test in lost_tests.emptied(files)] == ["test_one"]


@pytest.mark.parametrize(
    ("body", "is_emptied"), [("st.doesNotThrow(f)", False), ("st.ok(f())", False), ("st.end()", True)]
)
def test_the_assertions_of_a_subtest_of_tape_count(body, is_emptied):
    before, after = (f"t.test('a', (st) => {{ {each}; }});" for each in ("st.throws(g)", body))
    assert bool(lost_tests.emptied([compare("test/a.js", before, after, is_test=True)])) == is_emptied


def test_a_test_whose_helper_asserts_is_not_emptied():
    after = "def hours(n):\n    assert parse(f'{n}h') == n * HOUR\ndef test_one():\n    hours(1)\n"
    assert not lost_tests.emptied([compare("test_a.py", ONE, after, is_test=True)])


@pytest.mark.parametrize(
    ("path", "before", "after", "restored"),
    [
        (
            "a.py",
            "import os\nclass A:\n    def kept(self): return 1\n    @cache\n    def gone(self): return os.sep\n",
            "class A:\n    def kept(self): return 2\n",
            "import os\nclass A:\n    def kept(self): return 2\n\n    @cache\n    def gone(self): return os.sep\n",
        ),
        (
            "a.go",
            'package a\nimport "fmt"\nfunc Kept() int { return 1 }\nfunc Gone() { say() }\n'
            "func say() { fmt.Print() }\n",
            "package a\nfunc Kept() int { return 2 }\n",
            'package a\nimport "fmt"\nfunc Kept() int { return 2 }\n\nfunc Gone() { say() }\n\n'
            "func say() { fmt.Print() }\n",
        ),
    ],
    ids=["a method", "with a helper"],
)
def test_removed_code_is_put_back_beside_the_other_changes(path, before, after, restored):
    file = compare(path, before, after)
    assert removals.put_back(file, removals.removals(Change((file,), "", dict))) == restored


def test_a_shorter_way_to_say_the_same_removes_nothing():
    file = compare("a.py", "def f(x):\n    if x:\n        return True\n    return False\n", "def f(x):\n    return x\n")
    assert removals.removals(Change((file,), "", dict)) == []


@pytest.mark.parametrize("suffix", ["py", "js", "ts", "go", "rs"])
def test_no_rule_fails_on_source_that_does_not_parse(suffix):
    texts = {text for case in CASES for text in case.after.values() if text}
    cut = "\n".join(text[: len(text) * 2 // 3] for text in sorted(texts)) + "(" * 2000 + "\udcff"
    file = compare(f"a.{suffix}", "", cut)
    change = Change((file,), "", lambda: {f"tests/a.{suffix}": cut})
    assert all(sign.describe() for sign in (*fitted.signs(change), *placeholders.signs(change)))
