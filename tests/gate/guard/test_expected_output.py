"""Which files hold expected output, going by what the tests do with them."""

import pytest

from untildone.gate.guard.dependencies.follow import follow
from untildone.gate.guard.dependencies.view import TreeView
from untildone.gate.guard.expected_output import ExpectedOutput

FILE = "docs/out/report.txt"
PY, JS, GO, RS = "test_a.py", "a.test.js", "a_test.go", "tests/a.rs"
HEADS = {
    PY: "import json, subprocess\nfrom app import render, ROOT\n",
    JS: "import fs from 'fs';\nimport { render } from './app.js';\n",
    GO: 'package app\nimport ("os"; "bytes")\n',
}


def is_expected(test, text, command="runner", **more):
    files = {FILE: "", "app.py": "", test: HEADS.get(test, "") + text.replace("FILE", FILE), **more}
    view = TreeView(files, files, {FILE}, root="/repo")
    return FILE in ExpectedOutput(view, follow(view, command.replace("FILE", FILE)))


COMPARED = [
    (PY, "def test():\n    assert render() == (ROOT / 'docs' / 'out' / 'report.txt').read_text()"),
    (PY, "def test(self):\n    with open('FILE') as f:\n        want = f.read()\n    self.assertEqual(render(), want)"),
    (
        PY,
        "class T:\n  def setUp(self): self.want = open('FILE').read()\n  def test(self): assert render() == self.want",
    ),
    (PY, "@parametrize('a, b', json.load(open('FILE')))\ndef test(a, b):\n    assert render(a) == b"),
    (PY, "def test():\n    for f in Path('docs/out').glob('*'):\n        assert render() == f.read_text()"),
    (PY, "def same(got, name):\n    assert got == open(name).read()\ndef test():\n    same(render(), 'FILE')"),
    (PY, "def test():\n    out = subprocess.check_output(['app'])\n    assert out == open('FILE', 'rb').read()"),
    (PY, "def test(capsys):\n    render()\n    assert capsys.readouterr().out == open('FILE').read()"),
    (PY, "def test(tmp_path):\n    out = tmp_path / 'x'\n    render(out)\n    assert filecmp.cmp(out, 'FILE')"),
    (PY, "def test(out):\n    out.write_text(render())\n    assert filecmp.cmp(out, 'FILE')"),
    (PY, "def test(out):\n    with open(out, 'w') as f:\n        f.write(render())\n    assert cmp(out, 'FILE')"),
    (JS, "fs.writeFileSync(out, render());\nassert.deepEqual(fs.readFileSync(out), fs.readFileSync('FILE'));"),
    (PY, "def test():\n    for line in open('FILE'):\n        assert line in render()"),
    (JS, "test('a', () => { expect(render()).toBe(fs.readFileSync(join(dir, 'FILE'), 'utf8')); });"),
    (JS, "const all = JSON.parse(fs.readFileSync('FILE'));\nall.forEach(({ a, b }) => assert.equal(render(a), b));"),
    (JS, "test('a', async () => { await expect(render()).toMatchFileSnapshot('./FILE'); });"),
    (JS, "import want from './FILE?raw';\ntest('a', () => { assert.deepStrictEqual(render(), want); });"),
    (GO, 'func TestA(t *T) { want, _ := os.ReadFile("FILE"); if got := Render(); got != string(want) {} }'),
    (GO, 'func TestA(t *T) { var b bytes.Buffer; Render(&b); w, _ := os.ReadFile("FILE"); bytes.Equal(b.Bytes(), w) }'),
    (GO, "//go:embed FILE\nvar want string\nfunc TestA(t *T) { if Render() != want {} }"),
    (RS, '#[test]\nfn a() { assert_eq!(app::render(), include_str!("../FILE")); }'),
    (RS, '#[test]\nfn a() { let want = fs::read_to_string("FILE").unwrap(); assert!(render().trim() == want); }'),
    ("a_spec.rb", "want = File.read('FILE')\nexpect(render).to eq(want)"),
    ("test.sh", 'want=$(cat FILE)\n[ "$(./app)" = "$want" ]'),
]
NOT_COMPARED = [
    (PY, "def test():\n    assert open('FILE').read() == 'done'\n    assert render() == 5"),
    (PY, "def test():\n    assert render('FILE') == render('other')"),
    (PY, "def test():\n    data = json.load(open('FILE'))\n    assert render(data) == 5"),
    (PY, "def test():\n    assert json.load(open('FILE')).keys() == json.load(open('b.json')).keys()"),
    (PY, "def test(out):\n    out.write_text('done')\n    assert filecmp.cmp(out, 'FILE')"),
    (PY, "def test():\n    assert render().name == 'report.txt'"),
    (PY, "def test():\n    assert render() == open('other/report.txt').read()"),
    (
        PY,
        "def test_a():\n    x = open('FILE').read()\n    assert x\ndef test_b():\n    x = 1\n    assert render() == x",
    ),
    (JS, "test('a', () => { expect(render(fs.readFileSync('FILE'))).toBe(5); });"),
    (GO, 'func TestA(t *T) { in, _ := os.ReadFile("FILE"); if Render(in) != 5 {} }'),
    (RS, '#[test]\nfn a() { assert_eq!(render(include_str!("../FILE")), Page::new()); }'),
    ("a_spec.rb", "expect(File.read('FILE')).to eq('done')"),
    ("test.sh", './app\n[ "$(cat FILE)" = done ]'),
]


@pytest.mark.parametrize(("test", "text"), COMPARED)
def test_a_file_that_is_compared_with_a_result_is_expected_output(test, text):
    assert is_expected(test, text)


@pytest.mark.parametrize(("test", "text"), NOT_COMPARED)
def test_one_that_is_examined_or_given_to_the_code_is_not(test, text):
    assert not is_expected(test, text)


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("./app > got; cmp got FILE", True),
        ('for f in docs/out/*.txt; do ./app | diff -u "$f" -; done', True),
        ("python -c \"import app; assert app.render() == open('FILE').read()\"", True),
        ("diff <(./app FILE) other", False),
        ("sort input | diff - FILE", False),
    ],
)
def test_the_command_itself_may_compare(command, expected):
    assert is_expected(PY, "", command) == expected


def test_a_module_of_values_is_if_only_tests_import_it():
    files = {"sums.py": "TWO = 2", "app.py": "", PY: "import app\nfrom sums import TWO\nassert app.f() == TWO"}
    for more, expected in (({}, True), ({"app.py": "import sums"}, False), ({"sums.py": "TWO = f()"}, False)):
        view = TreeView(files | more, files | more)
        assert ("sums.py" in ExpectedOutput(view, follow(view, "pytest"))) == expected


def test_one_that_the_program_reads_is_not_but_one_that_it_writes_is():
    assert not is_expected(*COMPARED[0], **{"app.py": "TEXT = open('docs/out/report.txt').read()"})
    assert is_expected(*COMPARED[0], **{"app.py": "# see 'report.txt'\nopen('report.txt', 'w').write(x)"})


@pytest.mark.parametrize(("app", "expected"), [("", True), ("require('./data/sums')", False)])
def test_json_may_be_required_without_its_suffix(app, expected):
    test = "const { add } = require('./app');\nfor (const [a, b] of require('./data/sums')) assert.equal(add(a), b);"
    files = {"data/sums.json": "", "app.js": app, JS: test}
    view = TreeView(files, files)
    assert ("data/sums.json" in ExpectedOutput(view, follow(view, "node --test"))) == expected
