"""Models' prices: those under `[prices]` in `ragjury.toml`, or else those of `genai-prices`."""

import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from decimal import Decimal
from functools import lru_cache
from urllib.parse import urlsplit

from ragjury._judge.options import Price

_DATE_SUFFIX = re.compile(r"-\d{4}-\d\d-\d\d$")
# Ollama names a model NAME:TAG. It runs on the user's machine, whatever its maker charges for it.
_OLLAMA_NAME = re.compile(r"[^:]+:[^:]+")
_OLLAMA_PORT = 11434
# The fingerprint of the cost metrics holds these models' prices. A change to the list would keep
# every stored run's cost from being compared with a new run's.
_FINGERPRINTED_MODELS = (
    "gpt-4o",
    "gpt-4o-2024-05-13",
    "gpt-4o-mini",
    "gpt-4.1",
    "gpt-4.1-mini",
    "gpt-4.1-nano",
    "gpt-5",
    "gpt-5-mini",
    "gpt-5-nano",
    "o3",
    "o3-mini",
    "o4-mini",
    "text-embedding-3-small",
    "text-embedding-3-large",
    "text-embedding-ada-002",
)


def price_of(model: str, configured: Mapping[str, Price], url: str | None = None) -> Price | None:
    """Return a model's price at the server with this URL, or `None` if it is unknown.

    A dated name, such as my-model-2026-08-06, has the configured price of its undated one.
    """
    for name in (model, _DATE_SUFFIX.sub("", model)):
        if name in configured:
            return configured[name]
    # Google's API lists its models as models/NAME.
    return _list_price(model.removeprefix("models/"), url)


class PriceList(Mapping[str, tuple[float, float]]):
    """The input and output price of a model, by its name.

    The library matches names by rules, so any model can be looked up, but only a few are listed.
    """

    def __init__(self, configured: Mapping[str, Price]) -> None:
        self._configured = dict(configured)

    def __getitem__(self, model: str) -> tuple[float, float]:
        price = price_of(model, self._configured) if isinstance(model, str) else None
        if price is None:
            raise KeyError(model)
        return price.input, price.output

    def __iter__(self) -> Iterator[str]:
        listed = dict.fromkeys([*_FINGERPRINTED_MODELS, *self._configured])
        return (model for model in listed if model in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)


@lru_cache(maxsize=1024)
def _list_price(model: str, url: str | None) -> Price | None:
    """Look up the provider's list price. Of prices that vary by the hour, take the highest."""
    # The import is here because loading the prices takes almost half a second.
    from genai_prices.data_snapshot import get_snapshot
    from genai_prices.types import TieredPrices

    def per_million(price: Decimal | TieredPrices | None) -> float:
        amount = price.base if isinstance(price, TieredPrices) else price or Decimal(0)
        # In a fingerprint's JSON, 10 and 10.0 are different prices.
        return int(amount) if amount == int(amount) else float(amount)

    snapshot = get_snapshot()
    try:
        provider = snapshot.find_provider(None, None, url)
    except LookupError:
        # A proxy passes a model on to its maker, whom its name reveals.
        if _OLLAMA_NAME.fullmatch(model) or urlsplit(url or "").port == _OLLAMA_PORT:
            return None
        provider = None
    # OpenAI's embedding models are the only ones whose maker the library cannot tell by name.
    maker = "openai" if model.startswith("text-embedding-") else None
    try:
        _, listed = snapshot.find_provider_model(model, provider, maker, None)
    except LookupError:
        return None
    today = datetime.now(UTC)
    by_hour = [listed.get_prices(today.replace(hour=hour)) for hour in range(24)]
    prices = [
        Price(per_million(price.input_mtok), per_million(price.output_mtok))
        for price in by_hour
        # A model that is not priced by its tokens is not free for that.
        if price.input_mtok is not None
    ]
    return max(prices, key=lambda price: (price.input, price.output), default=None)
