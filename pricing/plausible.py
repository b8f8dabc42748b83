"""Which rates could be real. One beyond these limits was written for the wrong unit."""

from decimal import Decimal

from pricing import litellm
from pricing.items import ITEMS, MILLION
from pricing.money import plain
from pricing.sheet import Rates

# In USD for one. The dearest listed token is o1-pro's output at $600 a million, and the cheapest $0.00013 a million.
MAX_TOKEN_RATE = Decimal(2000) / MILLION
MIN_TOKEN_RATE = Decimal("0.00001") / MILLION
MAX_FEE = Decimal("0.5")  # the dearest listed is 6 cents


def highest(item: str) -> Decimal:
    return MAX_TOKEN_RATE if ITEMS[item].per == MILLION else MAX_FEE


def check_rates(rates: Rates) -> None:
    for key, rate in rates.items():
        per, name = ITEMS[key.item].per, litellm.field_name(key)
        if per == MILLION and rate > MAX_TOKEN_RATE:
            raise litellm.PriceError(
                f"{name} is in USD for one token, so {plain(rate)} would be ${rate * per:,.0f} a million."
                f" For ${plain(rate)} a million, write {plain(rate / per)}"
            )
        if per == MILLION and 0 < rate < MIN_TOKEN_RATE:
            raise litellm.PriceError(
                f"{name} is in USD for one token, so {plain(rate)} would be only ${plain(rate * per)} a million"
            )
        if rate > highest(key.item):
            raise litellm.PriceError(
                f"{name} is in USD for one, and {plain(rate)} is more than any biller asks."
                f" For ${plain(rate)} per {per:,}, write {plain(round(rate / per, 12))}"
            )
