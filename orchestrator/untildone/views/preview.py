"""What `--dry-run` shows."""

import json
import shlex

from untildone.commands.dry_run import Preview
from untildone.views.contract import contract_json, contract_text
from untildone.views.result import SCHEMA
from untildone.views.safe import clean, inert


def preview_json(seen: Preview) -> str:
    """It has no `outcome`: nothing was proved."""
    shown = {
        "schema": SCHEMA,
        "dryRun": True,
        "contract": json.loads(contract_json(seen.contract, seen.settings)),
        "banner": _banner(seen),
        "argv": seen.launch.argv,
        "env": _variables(seen),
        "prompt": seen.prompt,
    }
    return json.dumps(shown)


def preview_text(seen: Preview) -> str:
    variables = [f"{name}={shlex.quote(value)}" for name, value in _variables(seen).items()]
    sections = {
        "The contract": contract_text(seen.contract),
        "The run, and what is guarded": "\n".join(_banner(seen)),
        "The command (a real run has its own folder in place of the scratch one)": shlex.join(
            seen.launch.argv
        ),
        "Added to its environment": "\n".join(variables),
        "The first prompt": seen.prompt.rstrip(),
    }
    shown = (f"== {title}\n{text}" for title, text in sections.items())
    return inert(clean("\n\n".join([*shown, "This was a dry run: nothing was started."])))


def _banner(seen: Preview) -> list[str]:
    return [
        f"warning: {each.text}" if each.kind == "warning" else each.text for each in seen.banner
    ]


def _variables(seen: Preview) -> dict[str, str]:
    return {name: value for name, value in seen.launch.env.items() if value is not None}
