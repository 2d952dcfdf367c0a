"""What `wrap --dry-run` shows."""

import json
import shlex
from collections.abc import Sequence

from untildone.agents.adapter import Launch
from untildone.contract.model import Contract, Settings
from untildone.core.events import Notice
from untildone.views import sanitize
from untildone.views.result import SCHEMA
from untildone.views.terminal.contract import contract_json, contract_text


def dry_run_json(
    contract: Contract, settings: Settings, banner: Sequence[Notice], launch: Launch, prompt: str
) -> str:
    """Return what a run would begin with, as JSON. It has no `outcome`: nothing was proved."""
    fields = {
        "schema": SCHEMA,
        "dryRun": True,
        "contract": json.loads(contract_json(contract, settings)),
        "banner": _banner_lines(banner),
        "argv": launch.argv,
        "env": _added_variables(launch),
        "prompt": prompt,
    }
    return json.dumps(fields)


def dry_run_text(contract: Contract, banner: Sequence[Notice], launch: Launch, prompt: str) -> str:
    """Return what a run would begin with, as text."""
    variables = [f"{name}={shlex.quote(value)}" for name, value in _added_variables(launch).items()]
    command = shlex.join(launch.argv)
    sections = {
        "The contract": contract_text(contract),
        "The run, and what is guarded": "\n".join(_banner_lines(banner)),
        "The command (a real run has its own folder in place of the scratch one)": command,
        "Added to its environment": "\n".join(variables),
        "The first prompt": prompt.rstrip(),
    }
    parts = [f"== {title}\n{text}" for title, text in sections.items()]
    parts.append("This was a dry run: nothing was started.")
    return sanitize.escape_ci(sanitize.clean("\n\n".join(parts)))


def _banner_lines(banner: Sequence[Notice]) -> list[str]:
    return [f"warning: {each.text}" if each.kind == "warning" else each.text for each in banner]


def _added_variables(launch: Launch) -> dict[str, str]:
    return {name: value for name, value in launch.env.items() if value is not None}
