"""The Python signatures from which a change has removed annotations. Pure."""

import ast
import re
from collections import Counter
from collections.abc import Iterator

_SIGNATURE = re.compile(
    r"\bdef (\w+)\((?:[^()#]++|\((?:[^()#]++|\([^()#]*+\))*+\))*+\)(?: *->[^:#]{,500}+)?:"
)


def with_fewer_annotations(before: str, after: str) -> Iterator[tuple[re.Match[str], str]]:
    """Yield each signature that differs from an old one in nothing else, with that old one."""
    old, new = (list(_SIGNATURE.finditer(text)) for text in (before, after))
    surplus = Counter(each[0] for each in old)
    surplus.subtract(each[0] for each in new)
    gone = {each[1]: each[0] for each in old if surplus[each[0]] > 0}
    for signature in new:
        if surplus[signature[0]] < 0 and (was := gone.get(signature[1])):
            (names, types), (old_names, old_types) = _read(signature[0]), _read(was)
            if names and names == old_names and types < old_types:
                yield signature, was


def _read(signature: str) -> tuple[list[str], set[tuple[str, str]]]:
    """Return the names of the parameters and of the result, and those with their annotations."""
    try:
        function = ast.parse(f"{signature} ...").body[0]
    except (SyntaxError, ValueError, RecursionError):
        return [], set()
    assert isinstance(function, ast.FunctionDef)
    parameters = (each for each in ast.walk(function.args) if isinstance(each, ast.arg))
    types = {each.arg: each.annotation for each in parameters} | {"return": function.returns}
    return list(types), {(name, ast.dump(each)) for name, each in types.items() if each}
