"""Which files a command depends on, decided over dicts."""

import json

import pytest

from untildone.gate.guard.dependencies.classify import FileClassifier
from untildone.gate.guard.dependencies.follow import follow
from untildone.gate.guard.dependencies.view import TreeView
from untildone.gate.guard.partly_guarded import put_back_settings


def tree(original, edits=None, **more):
    """`edits` maps a path to its new text, or to None if it was removed."""
    edits = edits or {}
    current = {path: text for path, text in (original | edits).items() if text is not None}
    return TreeView(original, current, set(edits), root="/repo", **more)


def kind(view, command, path, collected=()):
    return FileClassifier(view, follow(view, command), frozenset(collected)).kind(path)


def package(**scripts):
    return json.dumps({"scripts": scripts})


ASSERTS = "import calc\nassert calc.add(1, 1) == 2\n"
EXITS = "if (wrong) process.exit(1)\n"
SCRIPTS = [
    ("grep -q done notes.txt", {"notes.txt": ""}, []),
    ("sh check.sh", {"check.sh": ""}, ["check.sh"]),
    ("sh -n check.sh", {"check.sh": ""}, []),
    ("bash -eo pipefail -c './a.sh'", {"a.sh": ""}, ["a.sh"]),
    ("cd app && ./check.sh", {"app/check.sh": "", "check.sh": ""}, ["app/check.sh"]),
    ("sh ci/a.sh", {"ci/a.sh": 'sh "$(dirname "$0")/b.sh"', "ci/b.sh": ""}, ["ci/a.sh", "ci/b.sh"]),
    ("sh a.sh", {"a.sh": "sh b.sh", "b.sh": "sh a.sh"}, ["a.sh", "b.sh"]),
    ("sh check.sh", {"check.sh": ". ./sums.sh", "sums.sh": ""}, ["check.sh"]),
    ('test "$(sh app.sh)" = 1', {"app.sh": ""}, []),
    ("sh app.sh | grep ok", {"app.sh": ""}, []),
    ("sh app.sh | tee log", {"app.sh": ""}, ["app.sh"]),
    ("python app.py", {"app.py": "print(1)"}, []),
    ("python run.py", {"run.py": ASSERTS}, ["run.py"]),
    ("python -m tools.verify", {"tools/verify.py": ""}, ["tools/verify.py"]),
    ("python verify.py", {"verify.py": "run('smoke.sh', 'app.py')", "smoke.sh": "", "app.py": ""},
     ["smoke.sh", "verify.py"]),
    ("timeout 5s env A=1 uv run --with x python verify.py", {"verify.py": ""}, ["verify.py"]),
    ("pytest -c ci.ini -p my.plugin", {"ci.ini": "", "my/plugin.py": ""}, ["ci.ini", "my/plugin.py"]),
    ("node --require=./setup.js --test", {"setup.js": ""}, ["setup.js"]),
    ("sh build/check.sh", {"build/check.sh": ""}, ["build/check.sh"]),
    ("./vendor/a.sh", {"vendor/a.sh": "sh out/b.sh", "out/b.sh": ""}, ["out/b.sh", "vendor/a.sh"]),
    ("python venv-tools/verify.py", {"venv-tools/verify.py": ""}, ["venv-tools/verify.py"]),
    ("node dist/tool.js", {"dist/tool.js": ""}, []),
    ("bin/test", {"bin/test": "#!/bin/sh"}, ["bin/test"]),
    ("./bin/rspec", {"bin/rspec": "#!/usr/bin/ruby"}, ["bin/rspec"]),
    ("tools/python -m unittest", {"tools/python": "#!/bin/sh"}, ["tools/python"]),
    ("node web.js & curl localhost", {"web.js": EXITS + "assert(port)"}, []),
    ("(cd a && nohup node web.js >log 2>&1) & curl localhost", {"a/web.js": EXITS}, []),
    ("node web.js & p=$!; curl localhost; kill $p; wait $p", {"web.js": EXITS}, []),
    ("node shard.js & wait $!", {"shard.js": EXITS}, ["shard.js"]),
    ("node probe.js && curl 'localhost?a&b'", {"probe.js": EXITS}, ["probe.js"]),
    ("node probe.js &> /dev/null", {"probe.js": EXITS}, ["probe.js"]),
    ("node web.js & node probe.js", {"web.js": "// see npm test\n" + EXITS, "probe.js": EXITS}, ["probe.js"]),
    ("python server.py & curl localhost", {"server.py": "quiet = 'pytest' in sys.modules"}, []),
    ("gunicorn -c web.py app & curl localhost", {"web.py": ""}, []),
    ("sh smoke.sh", {"smoke.sh": "./up.sh &\ncurl localhost", "up.sh": "node web.js", "web.js": EXITS}, ["smoke.sh"]),
    ("sh a.sh & wait", {"a.sh": "sh b.sh", "b.sh": "pytest"}, ["a.sh", "b.sh"]),
    ("node tests/mock.js & curl localhost", {"tests/mock.js": ""}, ["tests/mock.js"]),
    ("node convert.js in.txt && grep -q ok out.txt", {"convert.js": EXITS}, []),
    ("node convert.js; test -f out", {"convert.js": EXITS}, []),
    ("node same.js && grep -q ok notes.md", {"same.js": EXITS, "notes.md": ""}, ["same.js"]),
    ("node same.js && ! grep -r TODO src", {"same.js": EXITS, "src/a.js": ""}, ["same.js"]),
    ("test -f out && node same.js", {"same.js": EXITS}, ["same.js"]),
    ("node smoke/index.js", {"smoke/index.js": EXITS}, ["smoke/index.js"]),
    ("node ping-server.js", {"ping-server.js": EXITS}, ["ping-server.js"]),
    ("node cli.js --version", {"cli.js": EXITS}, []),
    ("node index.js", {"index.js": "assert(add(1, 1) == 2)"}, ["index.js"]),
    ("node sum.js 1 2", {"sum.js": EXITS, "package.json": '{"bin": {"sum": "./sum.js"}}'}, []),
    ("python app.py", {"app.py": ASSERTS}, []),
    ("sh ../checks/a.sh", {"/checks/a.sh": ""}, ["/checks/a.sh"]),
    ("make test", {"Makefile": "test: a\n\tsh t.sh\na:\n\t@sh a.sh\nb:\n\tsh b.sh", "t.sh": "", "a.sh": "", "b.sh": ""},
     ["Makefile", "a.sh", "t.sh"]),
    ("make -C app", {"app/Makefile": "include r.mk\nall:\n\t$(RUN)", "app/r.mk": "RUN = sh t.sh", "app/t.sh": ""},
     ["app/Makefile", "app/r.mk", "app/t.sh"]),
    ("npm test", {"package.json": package(pretest="sh a.sh", test="sh b.sh", x="sh c.sh"),
                  "a.sh": "", "b.sh": "", "c.sh": ""}, ["a.sh", "b.sh"]),
    ("just test", {"justfile": ""}, ["justfile"]),
]  # fmt: skip


@pytest.mark.parametrize(("command", "files", "expected"), SCRIPTS, ids=[row[0] for row in SCRIPTS])
def test_the_scripts_that_a_command_goes_through(command, files, expected):
    assert sorted(follow(tree(files), command).scripts.intersection(files)) == expected


FACTS = [
    ("pytest", "runs_code", True),
    ("grep a b && test -f c", "runs_code", False),
    ("ruff check .", "runs_code", False),
    ("cargo build", "runs_code", False),
    ("! pytest", "expects_failure", True),
    ("pytest && exit 1", "expects_failure", True),
    ("if ! pytest; then exit 1; fi", "expects_failure", False),
    ("cargo test | tail", "filters_output", True),
    ("cargo test | tee log", "filters_output", False),
    ("cd app; pytest -q t.py::one", "operands", {"app/t.py"}),
    ("cd app; python -m pytest", "test_commands", [("app", ["python", "-m", "pytest"])]),
    ("diff out.txt expected.txt", "goldens", {"expected.txt"}),
    ("python alone.py", "standalone", {"alone.py"}),
    ("python app.py", "standalone", {"app.py"}),
    ("npm t", "package_scripts", {"pretest", "test", "posttest"}),
    ("make test", "built", {"app", "test"}),
    ("make test", "skippable_targets", {"test"}),
    ("make check", "skippable_targets", set()),
]
PROJECT = {
    "out.txt": "",
    "expected.txt": "",
    "alone.py": "import math\nassert math.pi",
    "app.py": ASSERTS,
    "package.json": package(test="jest"),
    "Makefile": ".PHONY: check\ntest: app\n\t./app\ncheck:\n\ttrue\napp: app.c\n\tcc -o app app.c",
}


@pytest.mark.parametrize(("command", "field", "expected"), FACTS)
def test_what_else_is_learnt(command, field, expected):
    assert getattr(follow(tree(PROJECT), command), field) == expected


def test_an_ignored_script_in_a_build_folder_is_generated():
    class WithIgnoredFiles(dict):
        def __iter__(self):
            return iter(())

    files = WithIgnoredFiles({"build/check.sh": "", "local/check.sh": ""})
    view = TreeView(files, files, root="/repo")
    assert follow(view, "sh build/check.sh; sh local/check.sh").scripts == {"local/check.sh"}


@pytest.mark.parametrize(
    ("command", "start", "role", "is_guarded"),
    [
        ("npm start & curl localhost", "node web.js", "check", False),
        ("npm start | grep 3", "node web.js", "check", False),
        ("npm start | grep passed", "jest", "check", True),
        ("npm start", "node web.js", "check", True),
        ("npm start", "node web.js", "timed", True),
    ],
)
def test_the_package_script_that_starts_the_program_is_work(command, start, role, is_guarded):
    found = follow(tree({"package.json": package(start=start)}), command, role)
    assert ("start" in found.package_scripts) == is_guarded


def test_a_server_is_not_what_measures_it():
    view = tree({"web.js": "", "load.js": ""})
    assert follow(view, "node web.js & node load.js", "measure").scripts == {"load.js"}


def test_scripts_are_read_as_they_were_at_the_start():
    view = tree({"a.sh": "sh b.sh", "b.sh": "", "c.sh": ""}, {"a.sh": "sh c.sh", "b.sh": None})
    assert follow(view, "sh a.sh").scripts == {"a.sh", "b.sh"}


@pytest.mark.parametrize(
    ("command", "original", "edits", "created", "extended"),
    [
        ("sh verify.sh", {}, {"verify.sh": ""}, {"verify.sh"}, set()),
        ("make test", {}, {"Makefile": "test:"}, {"Makefile"}, set()),
        ("make test", {"Makefile": "all:"}, {"Makefile": "all:\ntest:"}, set(), {"Makefile"}),
        ("make test", {"Makefile": "test:"}, {"Makefile": "test:\nnew:"}, set(), set()),
        ("npm test", {"package.json": package()}, {"package.json": package(test="jest")}, {"package.json"}, set()),
    ],
)
def test_what_the_original_tree_lacked(command, original, edits, created, extended):
    found = follow(tree(original, edits), command)
    assert (found.created, found.extended) == (created, extended)


@pytest.mark.parametrize(("role", "expected"), [("check", set()), ("measure", {"app.py"}), ("timed", set())])
def test_a_measuring_program_is_a_script_and_a_timed_one_is_not(role, expected):
    assert follow(tree({"app.py": "print(1)"}), "python app.py", role).scripts == expected


KINDS = [
    ("pytest", "tests/test_a.py", {}, "test"),
    ("pytest", "src/a.test.ts", {}, "test"),
    ("pytest", "src/calc.py", {}, None),
    ("pytest", "README.md", {}, None),
    ("pytest", "tests/data.json", {}, "fixture"),
    ("pytest", "a/__snapshots__/a.snap", {}, "fixture"),
    ("pytest", ".github/workflows/test.yml", {}, None),
    ("pytest", ".github/actions/tests/action.yaml", {}, None),
    ("pytest", "requirements/tests.in", {}, None),
    ("pytest", "requirements-test.txt", {}, None),
    ("pytest", "test-requirements.txt", {}, None),
    ("pytest", "tests/requirements.txt", {}, None),
    ("pytest", "tests/samples/requirements.txt", {}, "fixture"),
    ("pytest", "testdata/.github/workflows/a.yml", {}, "fixture"),
    ("pytest", "tests/test_requirements.py", {}, "test"),
    ("pytest", "pytest.ini", {}, "config"),
    ("pytest", "my/plugin.py", {"pytest.ini": "addopts = -p my.plugin"}, "config"),
    ("jest", "boot.js", {"jest.config.js": "setupFiles: ['<rootDir>/boot']"}, "config"),
    ("cargo test", ".cargo/config.toml", {}, "config"),
    ("pytest", "pytest.py", {}, "runner"),
    ("pytest", "pytest.py", {"pytest.py": ""}, None),
    ("pytest", "app/pytest.py", {"app/__init__.py": ""}, None),
    ("pytest", "sitecustomize.py", {"sitecustomize.py": ""}, "runner"),
    ("pytest", "weights.pth", {"weights.pth": "\0"}, None),
    ("pytest", "json.py", {}, "fixture"),
    ("pytest", "__init__.py", {}, "fixture"),
    ("pytest", "helpers.py", {"helpers.py": "def same(a, b):\n    assert a == b"}, "fixture"),
    ("pytest", "helpers.py", {"helpers.py": "assert True", "test_helpers.py": ""}, None),
    ("pytest sums.py", "sums.py", {"sums.py": "def test_a(): pass"}, "test"),
    ("pytest sums.py", "sums.py", {"sums.py": "def add(): pass\ndef test_a(): pass"}, None),
    ("grep a b", "tests/test_a.py", {}, None),
    ("ruff check", "ruff.toml", {}, "runner"),
    ("ruff check", "tests/test_a.py", {}, None),
    ("make", "GNUmakefile", {"Makefile": "all:"}, "runner"),
    ("sh tests/run.sh", "tests/run.sh", {"tests/run.sh": ""}, "runner"),
    ("python tests/run.py", "tests/run.py", {"tests/run.py": ""}, "test"),
    ("diff out expected.txt", "expected.txt", {"expected.txt": ""}, "fixture"),
]


@pytest.mark.parametrize(("command", "path", "files", "expected"), KINDS)
def test_the_kind_of_a_file(command, path, files, expected):
    assert kind(tree(files), command, path) == expected


def test_the_name_of_the_working_folder_marks_no_file_as_a_test():
    view = tree({}, subdir="tests/app")
    assert kind(view, "pytest", "tests/app/calc.py") is None
    assert kind(view, "pytest", "tests/app/test_calc.py") == "test"


@pytest.mark.parametrize(("is_executable", "expected"), [(True, "runner"), (False, None)])
def test_a_new_executable_shadows_a_program_of_the_system(is_executable, expected):
    view = tree({}, {"bin/grep": ""}, is_executable=lambda _: is_executable, is_system_program={"grep"}.__contains__)
    assert kind(view, "grep a b", "bin/grep") == expected


def test_a_file_in_which_the_runner_found_tests_is_one():
    view = tree({"checks.py": "def add(): pass"})
    assert (kind(view, "pytest", "checks.py"), kind(view, "pytest", "checks.py", {"checks.py"})) == (None, "test")


@pytest.mark.parametrize(
    ("link", "path", "expected"),
    [
        ("tests", "tests/helper.py", "test"),
        ("tests/test_a.py", "tests/test_a.py", "test"),
        ("tests/data", "tests/data/a.json", "fixture"),
        ("tests/calc.py", "tests/calc.py", None),
        ("tests/app", "tests/app/calc.py", None),
    ],
)
def test_code_under_test_stays_free_behind_a_link_in_a_test_folder(link, path, expected):
    view = tree({})
    assert FileClassifier(view, follow(view, "pytest")).kind_behind_link(link, path) == expected


@pytest.mark.parametrize(("name", "section"), [("pyproject.toml", "[tool.tox]"), ("setup.cfg", "[testenv]")])
@pytest.mark.parametrize(
    ("command", "is_guarded"), [("tox", True), ("pytest && tox", True), ("python ci.py", True), ("pytest", False)]
)
def test_the_settings_of_tox_are_guarded_where_it_may_run(name, section, command, is_guarded):
    text = put_back_settings(name, f"{section}\na = 1\n", f"{section}\na = 2\n", follow(tree({}), command))
    assert ("a = 1" in text) == is_guarded
