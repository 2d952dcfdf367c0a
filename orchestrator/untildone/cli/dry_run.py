"""`untildone wrap --dry-run`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from untildone.cli.output import say
from untildone.commands.dry_run import preview
from untildone.commands.request import Request
from untildone.views.preview import preview_json, preview_text


def show_preview(agent: Sequence[str], options: dict[str, Any], *, as_json: bool) -> int:
    contract_file = options.pop("contract", None)
    seen = preview(Request(agent, Path.cwd(), contract_file, options))
    say(preview_json(seen) if as_json else preview_text(seen))
    return 0
