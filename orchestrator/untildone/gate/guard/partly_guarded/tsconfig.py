"""The part of a tsconfig that says which files TypeScript checks, and how strictly."""

import json
import re
from typing import Any

from untildone.gate.guard.dependencies.typescript import parse

_SCOPE = ("extends", "references", "files", "include", "exclude", "ts-node")
_LENIENT_IF_TRUE = re.compile(
    r"noCheck|noResolve|noStrictGenericChecks|noImplicitUseStrict|skip\w*LibCheck|suppress\w+"
    r"|allowUn(?:reachableCode|usedLabels)|allowUmdGlobalAccess|isolatedModules"
)
_STRICT_IF_TRUE = re.compile(
    r"strict\w*|alwaysStrict|no(?!Emit$|Lib$|EmitHelpers$|ErrorTruncation$)[A-Z]\w+|checkJs|allowJs"
    r"|exactOptionalPropertyTypes|useUnknownInCatchVariables|forceConsistentCasingInFileNames"
    r"|verbatimModuleSyntax|isolatedDeclarations|erasableSyntaxOnly"
)


def put_back_tsconfig(before: str, after: str) -> str:
    """Put back what makes it check less. Stricter options, and those of the build, stay."""
    old, new = parse(before), parse(after)
    if old is None:  # fixing the file may be the job
        return after
    if new is None:
        return before
    result = dict(new)
    for key in _SCOPE:
        if not _checks_no_less(key, old.get(key), new.get(key)):
            _copy(key, old, result)
    old_options, options = _options(old), _options(new)
    for key in {*old_options, *options}:
        if _is_looser(key, old_options.get(key), options.get(key)):
            _copy(key, old_options, options)
    if options != _options(new):
        result["compilerOptions"] = options
    if result == new:
        return after
    is_as_before = {**result, "compilerOptions": options} == {**old, "compilerOptions": old_options}
    return before if is_as_before else json.dumps(result, indent=2) + "\n"


def _checks_no_less(key: str, old: object, new: object) -> bool:
    if key == "extends" or not (isinstance(old, list) and isinstance(new, list)):
        return old == new
    part, whole = (new, old) if key == "exclude" else (old, new)
    return all(each in whole for each in part)


def _is_looser(option: str, old: object, new: object) -> bool:
    """An option that is left out may be inherited, so only the strict value is known to be safe."""
    if old == new:
        return False
    if option == "paths":  # an old name may now lead to a stand-in
        return isinstance(old, dict) and not (isinstance(new, dict) and _holds(new, old))
    if _LENIENT_IF_TRUE.fullmatch(option):
        return new is not False and old is not True
    return bool(_STRICT_IF_TRUE.fullmatch(option)) and new is not True and old is not False


def _holds(whole: dict[str, Any], part: dict[str, Any]) -> bool:
    return all(whole.get(key) == value for key, value in part.items())


def _options(settings: dict[str, Any]) -> dict[str, Any]:
    options = settings.get("compilerOptions")
    return dict(options) if isinstance(options, dict) else {}


def _copy(key: str, source: dict[str, Any], target: dict[str, Any]) -> None:
    if key in source:
        target[key] = source[key]
    else:
        target.pop(key, None)
