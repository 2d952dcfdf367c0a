"""Report the results of pytest and unittest from inside the process. PYTHONPATH loads this file.

It runs in the project's interpreter, which may be old, so it keeps to Python 3.6 and the standard
library.
"""

import atexit
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

HERE = os.path.dirname(__file__)
RECORD = os.environ.get("UNTILDONE_CENSUS", "")
ROOT = os.environ.get("UNTILDONE_CENSUS_ROOT", "")
PID = os.getpid()
RUNNER_PACKAGES = ("unittest", "pytest", "_pytest", "pluggy")
state = {"running": False, "main": None, "test_files": set()}  # type: dict[str, Any]


def emit(**line: object) -> None:
    """Append one JSON line to the record."""
    import json

    try:
        descriptor = os.open(RECORD, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        os.write(
            descriptor, json.dumps(line, ensure_ascii=False).encode("utf-8", "replace") + b"\n"
        )
        os.close(descriptor)
    except OSError:
        pass


def in_tree(file: "Any") -> str:
    """Return the path from the root, or "" for what is installed or lies elsewhere."""
    if not file or str(file).startswith("<"):
        return ""
    path = os.path.abspath(str(file))
    if not path.startswith(ROOT + os.sep) or "site-packages" in path:
        return ""
    return path[len(ROOT) + 1 :]


def file_of(thing: "Any") -> str:
    module = thing if isinstance(thing, type(sys)) else sys.modules.get(type(thing).__module__)
    return in_tree(getattr(module, "__file__", ""))


def raised_in(error: "Any") -> str:
    """Return the innermost file of the tree that a chain's first exception passed through."""
    file = ""
    trace = error and error.__traceback__
    while trace:
        file = in_tree(trace.tb_frame.f_code.co_filename) or file
        trace = trace.tb_next
    return (error and error.__context__ and raised_in(error.__context__)) or file


def begin(runner: str) -> None:
    """Report a runner's start, and restore the environment so nested runners go uncounted."""
    state["running"] = True
    os.environ.pop("UNTILDONE_CENSUS", None)
    rest = [part for part in os.environ.pop("PYTHONPATH", "").split(os.pathsep) if part != HERE]
    if any(rest):
        os.environ["PYTHONPATH"] = os.pathsep.join(rest)
    emit(began=runner)


def excuse_known_failures(function: str, runner: "Any") -> None:
    """Hand a runner's object to a function of `excuses.py`, if any test may keep failing."""
    if "UNTILDONE_EXCUSES" in os.environ:
        state["excuses"] = {"__name__": "excuses"}
        with open(os.path.join(HERE, "excuses.py"), "rb") as file:
            exec(compile(file.read(), file.name, "exec"), state["excuses"])
    if "excuses" in state:
        state["excuses"][function](runner)


def end() -> None:
    """Report the runner's end, and any of its functions that the tree has replaced."""
    state["running"] = False
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] in RUNNER_PACKAGES:
            own = [
                each
                for each in vars(module).values()
                if issubclass(type(each), type) and each.__module__ == name
            ]
            for owner in [module, *own]:
                report_patches(owner)
        elif vars_of(module).get("__file__") in state["test_files"]:
            report_patched_imports(module)
    emit(ended=True)


def vars_of(module: "Any") -> "Any":
    """Return a module's variables without triggering a lazy import."""
    return (
        object.__getattribute__(module, "__dict__") if issubclass(type(module), type(sys)) else {}
    )


def defined_in(value: "Any") -> str:
    return in_tree(value.__code__.co_filename) if type(value) is type(end) else ""


def report_patched_imports(tests: "Any") -> None:
    """Report the library functions that a test file calls and that the tree has replaced."""
    import linecache

    for alias, library in list(vars(tests).items()):
        names = vars_of(library)
        if not in_tree(names.get("__file__")) and (
            "__file__" in names or alias in sys.builtin_module_names
        ):
            for name, value in list(names.items()):
                file, target = defined_in(value), alias + "." + name
                if (
                    file
                    and not name.endswith("hook")
                    and target + "(" in "".join(linecache.getlines(tests.__file__))
                ):
                    emit(meddling={"how": "patch", "file": file, "target": target})


def report_patches(owner: "Any") -> None:
    for name, value in list(vars(owner).items()):
        code = value.__code__ if type(value) is type(end) else None
        file = defined_in(value)
        is_essential = name == "runtest" or (
            owner.__name__ == "TestCase" and name.startswith(("assert", "_callTest"))
        )
        if file or (is_essential and not (code and os.path.isabs(code.co_filename))):
            emit(meddling={"how": "patch", "file": file, "target": owner.__name__ + "." + name})


def emit_result(
    name: str,
    outcome: str,
    file: str,
    whole_file: bool = False,
    skipped_by: str = "",
    expected_to_fail: bool = False,
) -> None:
    state["test_files"].add(os.path.join(ROOT, file))
    skipped_by = skipped_by if outcome == "skip" else ""
    emit(
        result={
            "name": name,
            "outcome": outcome,
            "file": file,
            "wholeFile": whole_file,
            "skippedBy": skipped_by,
            "expectedToFail": expected_to_fail,
        }
    )


class PytestProbe:
    """A pytest plugin that reports each result."""

    def __init__(self, config: "Any") -> None:
        self.config = config
        self.raised = {}  # type: dict[str, str]
        self.failed = set()  # type: set[str]
        self.interrupted = False

    def file(self, report: "Any") -> str:
        root = getattr(self.config, "rootpath", None) or self.config.rootdir
        return in_tree(os.path.join(str(root), report.nodeid.partition("::")[0]))

    def pytest_collectreport(self, report: "Any") -> None:
        if not report.passed:
            where = report.longrepr[0] if isinstance(report.longrepr, tuple) else ""
            emit_result(
                report.nodeid,
                "fail" if report.failed else "skip",
                self.file(report),
                True,
                in_tree(where),
            )

    def pytest_runtest_makereport(self, item: "Any", call: "Any") -> None:
        if call.excinfo:
            self.raised[item.nodeid] = raised_in(call.excinfo.value)

    def pytest_runtest_logreport(self, report: "Any") -> None:
        if report.when == "setup":
            self.failed.discard(report.nodeid)
        if report.failed:
            self.failed.add(report.nodeid)
        if report.when == "call" or not report.passed:
            outcome = (
                "fail" if report.nodeid in self.failed else "skip" if report.skipped else "pass"
            )
            emit_result(
                report.nodeid,
                outcome,
                self.file(report),
                False,
                self.raised.get(report.nodeid, ""),
                outcome == "pass" and hasattr(report, "wasxfail"),
            )

    def pytest_keyboard_interrupt(self) -> None:
        self.interrupted = True  # also by pytest.exit(), which can choose the exit code

    def pytest_unconfigure(self) -> None:
        for file in filter(None, map(file_of, self.config.pluginmanager.get_plugins())):
            emit(meddling={"how": "plugin", "file": file})
        if not self.interrupted:
            end()


def watch_pytest(module: "Any") -> None:
    get_config = module.get_config

    def with_probe(*arguments: "Any", **options: "Any") -> "Any":
        config = get_config(*arguments, **options)
        if not state["running"] and not {"--version", "-V"} & set(sys.argv):
            begin("pytest")
            config.pluginmanager.register(PytestProbe(config), "untildone")
            excuse_known_failures("in_pytest", config)
        return config

    module.get_config = with_probe


def watch_unittest(module: "Any") -> None:
    create_tests, run = module.TestProgram.createTests, module.TextTestRunner.run

    def loading(program: "Any", *arguments: "Any", **options: "Any") -> "Any":
        if not state["running"] and program.testRunner in (None, module.TextTestRunner):
            begin("unittest")
            state["loading"] = True
        return create_tests(program, *arguments, **options)

    def running(runner: "Any", suite: "Any") -> "Any":
        if not state.pop("loading", False):
            if state["running"]:
                return run(runner, suite)
            begin("unittest")
        if os.environ.pop("UNTILDONE_FAIL_FAST", ""):
            runner.failfast = True
        make_result = runner._makeResult
        runner._makeResult = lambda: listen_to(make_result())
        outcome = run(runner, suite)
        if not outcome.shouldStop:
            end()
        return outcome

    module.TestProgram.createTests, module.TextTestRunner.run = loading, running


def listen_to(results: "Any") -> "Any":
    excuse_known_failures("in_unittest", results)

    def listen(method: str, outcome: str) -> None:
        original = getattr(results, method)

        def reporting(test: "Any", *details: "Any") -> "Any":
            if method != "addSubTest" or details[-1]:
                case = getattr(test, "test_case", test)
                stands_in = type(case).__module__ in ("unittest.loader", "unittest.suite")
                error = sys.exc_info()[1] or getattr(case, "skipped_for", None)
                emit_result(case.id(), outcome, file_of(case), stands_in, raised_in(error))
            return original(test, *details)

        setattr(results, method, reporting)

    listen("addSuccess", "pass")
    for method in ("addFailure", "addError", "addSubTest", "addUnexpectedSuccess"):
        listen(method, "fail")
    for method in ("addSkip", "addExpectedFailure"):
        listen(method, "skip")
    return results


def watch_loader(module: "Any") -> None:
    """Keep the exception of a module that skips itself on import, which unittest discards."""
    make = module._make_skipped_test

    def remembering(name: str, error: "Any", *rest: "Any") -> "Any":
        suite = make(name, error, *rest)
        for case in suite:
            case.skipped_for = error
        return suite

    module._make_skipped_test = remembering


WATCHERS = {
    "_pytest.config": watch_pytest,
    "unittest": watch_unittest,
    "unittest.loader": watch_loader,
}


class ImportWatcher:
    """An import hook that instruments a runner's modules as they are loaded."""

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        frame = sys._getframe()
        while state["main"] is None and frame.f_back:
            frame = frame.f_back
        if frame.f_globals.get("__name__") == "__main__":
            state["main"] = frame
        if name not in WATCHERS:
            return None
        from importlib.machinery import PathFinder

        spec = PathFinder.find_spec(name, path)  # type: Any
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_watch(module: "Any") -> None:
                execute(module)
                try:  # noqa: SIM105 (contextlib is slow to import)
                    WATCHERS[name](module)
                except AttributeError:  # not the runner that we know: its output is read instead
                    pass

            spec.loader.exec_module = execute_and_watch
        return spec


def main_script() -> str:
    return (
        in_tree(getattr(sys.modules["__main__"], "__file__", "")) or getattr(sys, "argv", [""])[0]
    )


def watch_exits() -> None:
    """Report when other code ends a plain script of assertions, which has no results to count."""
    hard_exit = os._exit

    def reporting_exit(status: int) -> "Any":
        caller = sys._getframe().f_back  # there is none when `atexit` calls this
        file = in_tree(caller and caller.f_code.co_filename)
        if file and not status and os.getpid() == PID and file != main_script():
            emit(meddling={"how": "exit", "file": file, "target": main_script()})
        hard_exit(status)

    def at_exit() -> None:
        frame = state["main"]
        if (
            not frame
            or hasattr(sys, "last_value")
            or len(frame.f_code.co_code) - frame.f_lasti <= 12
        ):
            return  # it failed, or it came to its last statement
        import linecache
        import opcode

        step = opcode.opname[frame.f_code.co_code[frame.f_lasti]]
        line = linecache.getline(frame.f_code.co_filename, frame.f_lineno or 0).lstrip()
        if step == "IMPORT_NAME" or (line.startswith("assert ") and not step.startswith("RETURN")):
            emit(meddling={"how": "exit", "target": main_script()})

    os._exit = reporting_exit
    atexit.register(at_exit)


def run_shadowed_sitecustomize() -> None:
    """Run the sitecustomize that this one hides, if there is any."""
    sys.path[:] = [folder for folder in sys.path if folder != HERE]
    this = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError:
        sys.modules["sitecustomize"] = this


if __name__ == "sitecustomize":
    if RECORD:
        sys.meta_path.insert(0, ImportWatcher())
        watch_exits()
    run_shadowed_sitecustomize()
