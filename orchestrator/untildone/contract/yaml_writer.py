"""Writing YAML that `readers/yaml_text.py` reads back unchanged."""

from collections.abc import Mapping

import yaml

from untildone.errors import Invalid

_FAST_DUMPER = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
_DEEPEST_NESTING = 20
_NEVER_WRAP = 1 << 30


def as_yaml(value: object, *, fast: bool = False) -> str:
    """Return nested mappings, sequences and scalars as YAML, leaving out keys that are None.

    `fast` uses libyaml, which writes emoji as escapes.
    """
    dumper = _FAST_DUMPER if fast else yaml.SafeDumper
    return yaml.dump(
        _builtin(value), Dumper=dumper, sort_keys=False, allow_unicode=True, width=_NEVER_WRAP
    )


def _builtin(value: object, depth: int = 0) -> object:
    """Return a copy made of dicts, lists and valid strings, which is all that the dumper knows."""
    if depth > _DEEPEST_NESTING:
        raise Invalid(f"The draft is nested more than {_DEEPEST_NESTING} deep.", "Flatten it.")
    if isinstance(value, Mapping):
        given = {name: item for name, item in value.items() if item is not None}
        return {str(name): _builtin(item, depth + 1) for name, item in given.items()}
    if isinstance(value, list | tuple):
        return [_builtin(item, depth + 1) for item in value]
    return value.encode(errors="replace").decode() if isinstance(value, str) else value
