"""Whether the two lists agree on a model, and how a receipt says that they do not."""

from decimal import Decimal

from pricing.items import MILLION
from pricing.money import plain
from pricing.notes import Modifier
from pricing.sheet import RateKey, Rates

GENAI_PRICES, LITELLM = "genai-prices", "LiteLLM"
ROUNDING = Decimal("0.01")
EXCHANGE = Decimal("0.04")  # lists convert a price in yuan at different rates
_COMPARED = ("uncached_input", "cache_read", "output")


def differing(ours: Rates, theirs: Rates, tolerance: Decimal = ROUNDING) -> list[str]:
    """The main items that both state, at different standard rates."""
    keys = [key for key in map(RateKey, _COMPARED) if key in ours and key in theirs]
    return [key.item for key in keys if abs(ours[key] - theirs[key]) > ours[key] * tolerance]


def agree(ours: Rates, theirs: Rates) -> bool:
    shared = any(RateKey(item) in ours and RateKey(item) in theirs for item in _COMPARED)
    return shared and not differing(ours, theirs)


def disagreement(used: str, other: str, rates: Rates) -> Modifier:
    """`rates` are those of the list that was not used."""
    quotes = {item: rates.get(RateKey(item)) for item in _COMPARED}
    texts = {item: "–" if rate is None else f"${plain(round(rate * MILLION, 6))}" for item, rate in quotes.items()}
    return Modifier.of("lists_differ", used=used, other=other, **texts)
