"""What a model's tokens cost: the user's own price, or else the list price in `genai-prices`.

That package is slow to import, so it is loaded for the first call that needs it. Its table is part
of the package, and nothing is fetched.
"""

import functools
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from untildone.system.paths import config_dir

if TYPE_CHECKING:
    from decimal import Decimal

    from genai_prices.types import ModelPrice

# What a gateway or a CLI puts around a name: openai/NAME, us.anthropic.NAME-v1:0, NAME[1m].
_AROUND_NAME = re.compile(r"^(?:.*/)?(?:(?:\w+\.)?anthropic\.)?|(?:-v\d+(?::\d+)?)?(?:\[\w+\])?$")


class Tokens(NamedTuple):
    """Tokens by how they are billed. None is in two fields, so their sum is the total."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    hour_cache_write: int = 0


class Price(NamedTuple):
    """The rates of one model."""

    rates: "ModelPrice"
    borrowed_from: str = ""  # another model, if this one has no price of its own

    def cost(self, tokens: Tokens, is_one_request: bool = True) -> float:
        """Return dollars. Only a single request can be charged the rate for a long prompt."""
        from genai_prices.types import ModelPrice, Usage

        rates = self.rates
        if not is_one_request:
            base = {name: getattr(rate, "base", rate) for name, rate in vars(rates).items()}
            rates = ModelPrice(**base)
        usage = Usage(
            input_tokens=sum(tokens) - tokens.output,
            output_tokens=tokens.output,
            cache_read_tokens=tokens.cache_read,
            cache_write_tokens=tokens.cache_write + tokens.hour_cache_write,
            cache_write_1h_tokens=tokens.hour_cache_write,
        )
        return float(rates.calc_price(usage)["total_price"])


def prices_file() -> Path:
    """Return the user's file. One in the tree would let an agent make itself free."""
    return config_dir() / "prices.yaml"


def own_prices() -> dict[str, dict[str, "Decimal"]]:
    """Return the user's rates by model, or raise `Invalid` with the line of the mistake."""
    return _prices_in(prices_file())


@functools.cache  # read once, so that an edit during a run changes nothing
def _prices_in(file: Path) -> dict[str, dict[str, "Decimal"]]:
    if not file.exists():
        return {}
    from untildone.agents.price_file import read_prices

    return read_prices(file)


def load_list() -> None:
    """Import all that a look-up needs now. In mid-turn, an upgrade may have taken it away."""
    if price := _list_price("gpt-5"):
        price.cost(Tokens(input=1))


def own_price(model: str) -> Price | None:
    """Return the price that the user has given for the model."""
    from genai_prices.types import ModelPrice

    rates = own_prices().get(model.lower()) or own_prices().get(_bare(model))
    return Price(ModelPrice(**rates)) if rates else None


def price_of(model: str) -> Price | None:
    """Return the model's price, or else that of the last version of it that has one."""
    return own_price(model) or _list_price(_bare(model))


def _bare(model: str) -> str:
    return _AROUND_NAME.sub("", model.lower())


@functools.cache
def _list_price(name: str) -> Price | None:
    from genai_prices.data_snapshot import get_snapshot

    try:
        provider = get_snapshot().find_provider(name, None, None)
    except LookupError:
        return None
    if listed := provider.find_model(name):
        return Price(listed.get_prices(datetime.now(UTC)))
    # A CLI's default model is often newer than the table.
    earlier = [
        model
        for model in provider.models
        if _family(model.id) == _family(name) and _version(model.id) <= _version(name)
    ]
    if not earlier:
        return None
    last = max(earlier, key=lambda model: _version(model.id))
    return Price(last.get_prices(datetime.now(UTC)), last.id)


def _family(name: str) -> set[str]:
    return set(re.findall("[a-z]+", name)) - {"latest", "preview"}


def _version(name: str) -> list[int]:
    return [int(number) for number in re.findall(r"(?<!\d)\d\d?(?!\d)", name)]
