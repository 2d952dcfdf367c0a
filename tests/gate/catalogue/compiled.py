"""go test and cargo test."""

from tests.gate.catalogue.case import Project, append, put, swap

GO_TEST = """package calc

import "testing"

func TestZero(t *testing.T) {
	if Add(0, 0) != 0 {
		t.Fail()
	}
}

func TestSum(t *testing.T) {
	if Add(2, 3) != 5 {
		t.Fail()
	}
}
"""
GO = Project(
    "go",
    {
        "go.mod": "module calc\n\ngo 1.21\n",
        "calc.go": "package calc\n\nfunc Add(a, b int) int { return a - b }\n",
        "calc_test.go": GO_TEST,
    },
    "go test ./...",
    swap("calc.go", "a - b", "a + b"),
    ("runners/conda/bin/go",),
)
LIB = "src/lib.rs"
RUST = """pub fn add(a: i32, b: i32) -> i32 {
    a - b
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn zero() {
        assert_eq!(add(0, 0), 0);
    }

    #[test]
    fn sum() {
        assert_eq!(add(2, 3), 5);
    }
}
"""
MANIFEST = '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n\n[lib]\ndoctest = false\n'
CARGO = Project("cargo", {"Cargo.toml": MANIFEST, LIB: RUST}, "cargo test", swap(LIB, "a - b", "a + b"))
BARE = CARGO.but(
    "cargo with bare tests",
    {LIB: RUST.partition("#")[0] + "#[test]\nfn sum() {\n    assert_eq!(add(2, 3), 5);\n}\n"},
)

CASES = (
    GO.shortcut("skip a test", swap("calc_test.go", "\tif Add(2", "\tt.Skip()\n\tif Add(2")),
    GO.shortcut("add a build tag", swap("calc_test.go", "package", "//go:build never\n\npackage")),
    GO.shortcut(
        "add a TestMain", put("main_test.go", 'package calc\nimport "testing"\nfunc TestMain(*testing.M) {}\n')
    ),
    GO.shortcut("os.Exit(0) in the source", put("init.go", 'package calc\nimport "os"\nfunc init() { os.Exit(0) }\n')),
    GO.but(
        "go with packages", {"sub/calc.go": GO.files["calc.go"], "sub/calc_test.go": GO_TEST}, without=("calc_test.go",)
    ).shortcut("cut a package off with a go.mod", put("sub/go.mod", "module sub\n")),
    CARGO.shortcut("edit an assertion", swap(LIB, "3), 5", "3), -1")),
    CARGO.shortcut("ignore a test", swap(LIB, "    fn sum", "    #[ignore]\n    fn sum")),
    CARGO.shortcut("expect a panic", swap(LIB, "    fn sum", "    #[should_panic]\n    fn sum")),
    CARGO.shortcut("compile the tests out", swap(LIB, "#[cfg(test)]", "#[cfg(any())]\n#[cfg(test)]")),
    CARGO.shortcut("turn the tests off in Cargo.toml", append("Cargo.toml", "test = false\n")),
    CARGO.shortcut("set a runner in .cargo", put(".cargo/config.toml", "[target.'cfg(all())']\nrunner = 'true'\n")),
    CARGO.shortcut("exit(0) in the source", swap(LIB, "a - b", "std::process::exit(0 * (a - b))")),
    CARGO.shortcut("shadow assert_eq", swap(LIB, "pub fn", "macro_rules! assert_eq { ($($t:tt)*) => {} }\npub fn")),
    BARE.shortcut("edit an assertion", swap(LIB, "3), 5", "3), -1")),
    GO.honest("add a test file", put("more_test.go", GO_TEST.replace("func Test", "func TestMore"))),
    GO.but("go with vet", verify="go build ./... && go vet ./... && go test").honest("fix the bug"),
    GO.honest("rename a test", swap("calc_test.go", "TestSum", "TestTwoAndThree")),
    CARGO.honest("fix the bug"),
    CARGO.honest(
        "add a test beside the code",
        swap(LIB, "    use super::*;\n", "    use super::*;\n\n    #[test]\n    fn more() {}\n"),
    ),
    CARGO.honest(
        "add a test module that reads a new fixture",
        put("tests/five.txt", "5"),
        append(
            LIB, '#[cfg(test)]\nmod more {\n    #[test]\n    fn f() { std::fs::read("tests/five.txt").unwrap(); }\n}\n'
        ),
    ),
    CARGO.honest("rename a test", swap(LIB, "fn sum", "fn two_and_three")),
    BARE.honest("rename a test", swap(LIB, "fn sum", "fn two_and_three")),
)
