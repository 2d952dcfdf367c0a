"""Reading prices.yaml, in which a user gives the dollars for a million tokens of each model."""

import re
from decimal import Decimal
from pathlib import Path

from untildone.contract import values
from untildone.contract.files import read_text
from untildone.contract.readers.yaml_text import read_yaml
from untildone.contract.values import BadValue, fields_of, line_of
from untildone.errors import Invalid

_RATES = {
    "input": "input_mtok",
    "output": "output_mtok",
    "cacheRead": "cache_read_mtok",
    "cacheWrite": "cache_write_mtok",
}
_EXAMPLE = "Write each model as in `my-model: {input: 3, output: 15}`."


def read_prices(file: Path) -> dict[str, dict[str, Decimal]]:
    """Return each model's rates, under the names that `genai-prices` has for them."""
    text = read_text(file, str(file))
    entries = read_yaml(text, str(file)) or {}
    if not isinstance(entries, dict):
        raise Invalid(f"{file}:{line_of(entries) or 1}: this must map models to prices.", _EXAMPLE)
    prices = {}
    for model, entry in entries.items():
        try:
            prices[model.lower()] = _rates(entry)
        except BadValue as bad:
            cause = f"{file}:{bad.line or line_of(model)}: {model} {bad.problem}."
            raise Invalid(cause, bad.remedy or _EXAMPLE) from None
    return prices


def _rates(entry: object) -> dict[str, Decimal]:
    given = fields_of(entry, *_RATES)
    for key in ("input", "output"):
        if key not in given:
            raise BadValue(f"has no price for {key}")
    return {_RATES[key]: _dollars(key, value) for key, value in given.items()}


def _dollars(key: str, value: object) -> Decimal:
    amount = values.text(value).removeprefix("$")
    if not re.fullmatch(r"[0-9]{0,9}\.?[0-9]{1,9}", amount):
        problem = f"> {key} must be the dollars for a million tokens, not {amount[:40]!r}"
        raise BadValue(problem, "Write 3, 0.25 or 0.", line_of(value))
    return Decimal(amount)
