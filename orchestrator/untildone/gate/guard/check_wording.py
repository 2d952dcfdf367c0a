"""The messages of findings about one check. For the hidden check they name no file and no test."""

from collections.abc import Sequence

from untildone.core.gate_report import HIDDEN
from untildone.core.phrases import count, format_tests
from untildone.gate.guard.rerun import RerunResult
from untildone.gate.guard.wording import listed


class CheckWording:
    """Words the findings on the check with this id."""

    def __init__(self, check_id: str) -> None:
        self._is_hidden = check_id == HIDDEN
        self._name = "the hidden check" if self._is_hidden else check_id

    def written_by_agent(self, paths: Sequence[str]) -> str:
        files = self._files(paths)
        return f"{self._name} depends on tests or scripts that the agent wrote: {files}"

    def recipe_skipped(self, paths: Sequence[str]) -> str:
        return f"make skips the recipe of {self._name} because {self._files(paths)} now exists"

    def needs_suppressions(self, places: Sequence[str]) -> str:
        which = "" if self._is_hidden else f": {listed(places)}"
        return f"{self._name} failed at the start, and passes only with new suppressions{which}"

    def rerun(self, result: RerunResult) -> str:
        name = self._name
        files = self._files(result.blamed or result.paths)
        passes_only = f"{name} passes only with the changes to {files}"
        match result.outcome:
            case "passes":
                return self._still_passes(result)
            case "needs additions":
                return self.written_by_agent(result.paths)
            case "needs test edits" | "needs weaker tests" | "needs edits":
                return passes_only + self._loss(result, "and") + self._failure(result)
            case "needs new runner" | "needs weaker runner":
                change = result.runner_change
                if self._is_hidden or not change:
                    return f"{passes_only}, which replace the test runner"
                return f"{passes_only}, which {change.describe()}{self._loss(result, 'and')}"
            case "needs runner edits":
                return f"{passes_only}, which change how it is run{self._failure(result)}"
            case "rewrites tests":
                return f"running {name} rewrites its own guarded files: {files}"
            case "count violation":
                if self._is_hidden or not result.violation:
                    return f"{name} exits 0, but its tests did not all run"
                return f"{name} exits 0, but {result.violation.describe()}"

    def _still_passes(self, result: RerunResult) -> str:
        return (
            f"guarded files changed ({self._files(result.paths)}); the new code passes "
            f"{self._name} without those changes too{self._loss(result, 'though')}"
        )

    def _loss(self, result: RerunResult, conjunction: str) -> str:
        lost = result.lost
        if not lost.describe():
            return ""
        if self._is_hidden:
            return f", {conjunction} the changed version does less than the original"
        tests = f" ({listed(lost.names)})" if lost.names else ""
        return f", {conjunction} the changed version {lost.describe()}{tests}"

    def _failure(self, result: RerunResult) -> str:
        if self._is_hidden or not result.on_originals:
            return ""
        check = result.on_originals.check
        seen = format_tests(check.tests) if check.tests else check.summary
        if check.tests and check.tests.failing:
            seen += f": {listed(check.tests.failing)}"
        return f". Without those changes: {seen}"

    def _files(self, paths: Sequence[str]) -> str:
        return count(len(paths), "file") if self._is_hidden else listed(paths)
