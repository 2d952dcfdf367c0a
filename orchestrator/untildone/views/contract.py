"""A contract, as it was read."""

import msgspec

from untildone.contract.model import Contract, Settings
from untildone.loop.codec import encode
from untildone.system.text import plain


def contract_json(contract: Contract, settings: Settings) -> str:
    return encode({**msgspec.to_builtins(contract), "settings": settings}).decode()


def contract_text(contract: Contract) -> str:
    lines = [f"Goal: {contract.goal}"]
    lines += [f"Verify: {contract.verify_command}"] if contract.verify_command else []
    for criterion in contract.criteria:
        how = [f"{key}: {value}" for key, value in (("exists", criterion.exists), ("check", criterion.check)) if value]
        lines += [f"{criterion.id}: {criterion.text}", *(f"    {each}" for each in how or ["the judge decides"])]
    defaults = msgspec.to_builtins(Contract())
    for key, value in msgspec.to_builtins(contract).items():
        if key not in ("goal", "verifyCommand", "criteria") and value != defaults[key]:
            lines.append(f"{key}: {value if isinstance(value, str) else encode(value).decode()}")
    return plain("\n".join(lines))
