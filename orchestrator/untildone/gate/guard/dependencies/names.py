"""What the name of a file or a program says about it."""

import re
from fnmatch import fnmatchcase
from posixpath import basename

CODE = re.compile(
    r"\.(?:py[ci]?|[cm]?[jt]sx?|go|rs|rb|php|java|kt|scala|swift|cs|c|cc|cpp|h"
    r"|exs?|lua|pl|t|sh|bash|bats)$"
)
CHECK_LIKE = re.compile(
    r"(?:^|[/_.:-])(?:run_?)?(?:tests?|checks?|checker|verify|ci|lint|bench(?:marks?)?"
    r"|measure|validate|smoke|e2e|specs?|grade|eval|assert|accept(?:ance)?|gate|hidden|proof"
    r"|score)(?:$|[/_.:\d-])",
    re.I,
)
# The usual names of a project's own programs.
PROGRAM_LIKE = re.compile(
    r"(?:^|/)(?:server?|service|daemon|worker|app|api|cli|main|__main__|index|manage)(?:\.\w+)?$"
)
GOLDEN = re.compile(
    r"(?:^|[/_.-])(?:expected|golden|want|approved)(?:$|[/_.-])|\.(?:snap|ambr)$", re.I
)
HELPER = re.compile(
    r"(?:^|[/_.-])(?:helpers?|support|utils?|common|fixtures?|assertions?|matchers|checks?"
    r"|harness)\.\w+$"
)

_MORE_CODE = re.compile(r"\.(?:vue|svelte|astro|cxx|hpp|hh|mm?|dart|pm)$")
_TOOL_SETTING = re.compile(
    r"(?:^|/)(?:(?!app\.)[\w.-]+\.conf(?:ig)?(?:\.\w+)?\.[cm]?[jt]s|\.\w+rc\.[cm]?js"
    r"|(?:gulp|Grunt|nox)file\.\w+|setup\.py)$"
)
_TEST_FILE = re.compile(
    r"(?:^|/)(?:tests?(?:[_-][^/]*|ing|utils?|lib|helpers?)?"
    r"|[^/]*(?:[_.-](?:tests?|spec)|[a-z]Tests?)|conftest)\.\w+$"
)
_TEST_FOLDER = re.compile(
    r"(?:^|/)(?:tests?|__tests__|specs?|e2e|cypress|(?:unit|integration)[_-]?tests?)/", re.I
)
_FIXTURE = re.compile(
    r"(?:^|/)(?:test[_-]?(?:data|cases|utils?|helpers?|support)|_*fixtures?_*"
    r"|__mocks__|_*snapshots_*|cassettes)/"
    r"|(?:^|/)(?:(?:test[_-]?)?(?:cases|vectors)|fixtures?|test[_-]?data)\.\w+$"
)
# CI workflows and lists of dependencies, which are often named after the tests that they serve.
_TEST_SETUP = re.compile(
    r"(?:^|/)(?:\.(?:github|gitea|forgejo|gitlab|circleci|buildkite|woodpecker)/.*\.ya?ml"
    r"|(?:tests?/)?(?:[^/]*[_.-])?(?:requirements|constraints)(?:[_./-][^/]*)?\.(?:txt|in|lock))$"
)

# Folders that hold nothing but what programs record for themselves.
CACHE = re.compile(r"\.git|\.until-done|__pycache__|\.\w+_cache|\.cache|\.hypothesis")
# Folders of installed dependencies.
INSTALLED = re.compile(r"node_modules|\.?venv[\w.-]*|site-packages|\.[tn]ox|\.pixi")
# Folders where programs keep what they cache, install or build.
GENERATED = re.compile(
    rf"{CACHE.pattern}|{INSTALLED.pattern}|target|dist|build|_build|out|obj|coverage|htmlcov"
    r"|vendor|\.next|\.gradle|\.terraform|.*\.egg-info"
)

TEST_RUNNERS = (
    "pytest",
    "py.test",
    "unittest",
    "jest",
    "vitest",
    "mocha",
    "ava",
    "bats",
    "rspec",
    "phpunit",
    "playwright",
)
TEST_CONFIG = (
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    ".pytest.toml",
    "tox.ini",
    ".coveragerc",
    "unittest.cfg",
    "jest.config.*",
    "jest.setup.*",
    "vitest.*",
    "vite.config.*",
    "setupTests.*",
    "babel.config.*",
    ".babelrc*",
    ".mocharc*",
    "ava.config.*",
    ".c8rc*",
    ".nycrc*",
    "playwright.config.*",
    "node.config.json",
    "bunfig.toml",
    ".rspec",
    "phpunit.xml*",
    "nextest.toml",
    "CTestCustom.*",
    "CTestConfig.cmake",
    "junit-platform.properties",
    "mise*.toml",
    ".mise*.toml",
)
# Python runs or imports these before any test, if it finds them first.
_PYTHON_HOOKS = (
    "sitecustomize usercustomize pytest _pytest pluggy py iniconfig pygments unittest doctest "
    "coverage nose2 tox nox mypy ruff flake8 pylint black isort pyright pytest_cov xdist"
).replace(" ", "|")
SHADOW = re.compile(
    rf"(?P<folder>^|.*/)(?:(?:{_PYTHON_HOOKS})"
    r"(?:\.pyc?|\.(?:[\w-]+\.)?so|/__(?:init|main)__\.pyc?)"
    r"|[^/]+\.pth|[^/]+\.(?:dist|egg)-info/entry_points\.txt)$"
)

# Linters, formatters and type checkers, with the names of their settings files.
LINTERS = {
    "ruff": ("ruff.toml", ".ruff.toml", ".ignore"),
    "mypy": ("mypy.ini", ".mypy.ini"),
    "pyright": ("pyrightconfig.json",),
    "basedpyright": ("pyrightconfig.json", "baseline.json"),
    "ty": ("ty.toml",),
    "pyrefly": ("pyrefly.toml",),
    "pycodestyle": (".pycodestyle", "tox.ini"),
    "pydocstyle": (".pydocstyle*", "tox.ini"),
    "bandit": (".bandit", "bandit.y*ml"),
    "codespell": (".codespellrc",),
    "flake8": (".flake8", "tox.ini"),
    "pylint": ("pylintrc*", ".pylintrc*"),
    "black": (),
    "isort": (".isort.cfg",),
    "py_compile": (),
    "compileall": (),
    "tsc": (),
    "vue-tsc": (),
    "tsgo": (),
    "eslint": (".eslintignore", ".eslintrc*", "eslint.config.*", "eslint-suppressions.json"),
    "prettier": (".prettierrc*", ".prettierignore", "prettier.config.*", ".editorconfig"),
    "biome": ("biome.json*",),
    "oxlint": (".oxlintrc*", "oxlint.config.*"),
    "standard": (),
    "xo": ("xo.config.*", ".xo-config*"),
    "dprint": ("dprint.json*", ".dprint.json*"),
    "stylelint": (".stylelintrc*", "stylelint.config.*"),
    "markdownlint": (".markdownlint.*", ".markdownlintrc"),
    "markdownlint-cli2": (".markdownlint.*", ".markdownlint-cli2.*"),
    "yamllint": (".yamllint", ".yamllint.y*ml"),
    "hadolint": (".hadolint.y*ml",),
    "semgrep": (".semgrep.y*ml",),
    "rubocop": (".rubocop*",),
    "phpstan": ("phpstan*.neon*",),
    "phpcs": ("phpcs.xml*", ".phpcs.xml*"),
    "swiftlint": (".swiftlint.yml",),
    "clang-tidy": (".clang-tidy",),
    "clang-format": (".clang-format", "_clang-format"),
    "staticcheck": ("staticcheck.conf",),
    "revive": ("revive.toml",),
    "shellcheck": (".shellcheckrc", "shellcheckrc"),
    "golangci-lint": (".golangci.*",),
    "clippy": ("clippy.toml", ".clippy.toml"),
    "fmt": ("rustfmt.toml", ".rustfmt.toml"),
}
_NO_COMMON_WORDS = sorted(LINTERS.keys() - {"fmt", "standard", "ty", "xo"})
LINTER_NAME = re.compile(rf"(?<![\w./-])(?:{'|'.join(_NO_COMMON_WORDS)})(?![\w.-])")
# Files of rules in the syntax of .gitignore. Those of other tools hide nothing from a check.
IGNORE_FILE = re.compile(
    r"(?:^|/)\.(?!docker|npm|vscode|gcloud|helm|vercel|slug|cursor|aider)[\w-]*ignore$"
)
# Programs that cannot work without one of these files.
RECIPES = {
    "just": ("justfile", "Justfile", ".justfile"),
    "task": ("Taskfile.yml", "Taskfile.yaml", "taskfile.yml"),
    "tox": ("tox.ini", "tox.toml"),
    "nox": ("noxfile.py",),
    "rake": ("Rakefile",),
    "invoke": ("tasks.py",),
    "pre-commit": (".pre-commit-config.yaml",),
    "turbo": ("turbo.json",),
    "eslint": (
        "eslint.config.js",
        "eslint.config.mjs",
        "eslint.config.cjs",
        ".eslintrc.json",
        ".eslintrc.js",
    ),
}


def is_test_code(path: str) -> bool:
    """Whether this is a source file that is named as a test or lies in a test folder."""
    return bool(CODE.search(path) and (_TEST_FILE.search(path) or _TEST_FOLDER.search(path)))


def is_source(path: str, text: str) -> bool:
    """Whether this is a file of code, by its suffix or its `#!` line."""
    return bool(CODE.search(path) or _MORE_CODE.search(path) or text.startswith("#!"))


def is_tool_setting(path: str) -> bool:
    """Whether this is code that configures a build or a tool, and that users do not run."""
    return bool(_TOOL_SETTING.search(path)) or is_named(path, TEST_CONFIG)


def is_fixture(path: str) -> bool:
    """Whether the file's name or folder marks it as something that tests use."""
    if setup := _TEST_SETUP.search(path):  # unless it is a sample that tests read
        folder = path[: setup.start() + 1]
        return bool(_FIXTURE.search(folder) or _TEST_FOLDER.search(folder))
    if _FIXTURE.search(path) or _TEST_FOLDER.search(path):
        return True
    if path.endswith(".md"):
        return False
    return bool(GOLDEN.search(path) or _TEST_FILE.search(path) or path.endswith(".feature"))


def is_below(path: str, folder_name: re.Pattern[str]) -> bool:
    """Whether any folder above the file has such a name."""
    return any(map(folder_name.fullmatch, path.split("/")[:-1]))


def is_code_or_golden(path: str) -> bool:
    """Whether the file is source code or expected output, and so is not something tests write."""
    return bool(CODE.search(path) or GOLDEN.search(path))


def is_named(path: str, patterns: tuple[str, ...]) -> bool:
    """Whether the last part of `path` matches one of the shell patterns."""
    return any(fnmatchcase(basename(path), pattern) for pattern in patterns)
