"""A change that only adds tests, none of which can fail on a wrong result.

Where the source changes too, `untested-change` finds out what the tests notice.
"""

from collections.abc import Iterator

from untildone.gate.strict.change import Change, Sign
from untildone.gate.strict.test_functions import asserts_something, tests_in


def signs(change: Change) -> Iterator[Sign]:
    if any(change.functions()) or not all(each.after.inline_tests for each in change.source):
        return
    touched = [
        (file, test)
        for file in change.files
        for test in tests_in(file.after)
        if file.is_new(test.node)
    ]
    if any(asserts_something(test) for _, test in touched):
        return
    for file, test in touched:
        if file.added_lines.issuperset(list(test.lines)[:2]) and not file.removed_lines:
            yield Sign(file, test.node, "is a new test that asserts nothing")
