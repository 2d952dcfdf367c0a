"""Describing an agent's tool call in a few words, for the live view."""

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
    """Return the tool's name and its main argument, such as `Edit src/app.py`."""
    subject = ""
    if isinstance(arguments, dict):
        subject = next(filter(None, map(arguments.get, _SUBJECT_KEYS)), "")
    return f"{name} {subject}".strip()
