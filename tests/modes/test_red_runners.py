"""Test-first order under runners that report a missing function or a broken file in their own ways."""

import pytest

from tests.gate.catalogue.case import append, put, runner_environment, swap
from tests.support.tools import need
from untildone.core.policies.tasks.policy import board_of

NODE = ("node --test", {"c.mjs": "export const a = 1\n", "old.test.mjs": "import './c.mjs'\n"})
GO = ("go test ./...", {"go.mod": "module m\ngo 1.21\n", "m.go": "package m\n"})
LIBRARY = "pub fn b() -> i32 { 1 }\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn old() {}\n}\n"
RUST = ("cargo test", {"Cargo.toml": '[package]\nname = "m"\nversion = "0.1.0"\n', "src/lib.rs": LIBRARY})
GO_TEST = 'package m\nimport "testing"\nfunc TestB(t *testing.T) { B() }\n'
RUST_TEST = swap("src/lib.rs", "old() {}\n", "old() {}\n    #[test]\n    fn new() { assert_eq!(super::b(), 2) }\n")
# name: (project, the red turn, the green turn, the tasks that stay open)
CASES = {
    "a missing export": (NODE, put("b.test.mjs", "import {b} from './c.mjs'"), append("c.mjs", "export let b"), ""),
    "broken JavaScript": (NODE, put("b.test.mjs", "test(("), "true", "red green"),
    "a missing Go function": (GO, put("m_test.go", GO_TEST), append("m.go", "func B() {}\n"), ""),
    "broken Go": (GO, put("m_test.go", "package m\nfunc (("), "true", "red green"),
    "a test in a Rust source": (RUST, RUST_TEST, swap("src/lib.rs", "{ 1 }", "{ 2 }"), ""),
    "the same, then weakened": (RUST, RUST_TEST, swap("src/lib.rs", ", 2)", ", 1)"), "green"),
}


@pytest.mark.parametrize("name", CASES)
def test_what_closes(repo, name):
    (verify, files), red, green, still_open = CASES[name]
    need("runners/conda/bin/go")
    repo.commit({".gitignore": "target\nCargo.lock\n", **files})
    script = f"case $UNTILDONE_TASK in red) {red};; green) {green};; esac"
    ran = repo.wrap(script, "--tdd", "--goal", "b", "--max-iterations", "2", verify=verify, env=runner_environment())
    assert (ran.code, [task.id for task in board_of(repo.state()).open]) == (3 if still_open else 0, still_open.split())
