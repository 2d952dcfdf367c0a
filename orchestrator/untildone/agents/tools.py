"""A tool call in a few words, for the live view."""

_SUBJECT_KEYS = (
    "command",
    "file_path",
    "filePath",
    "path",
    "pattern",
    "query",
    "url",
    "description",
)


def describe_tool(name: object, arguments: object) -> str:
    subjects = (arguments.get(key) for key in _SUBJECT_KEYS) if isinstance(arguments, dict) else ()
    return f"{name} {next(filter(None, subjects), '')}".strip()
