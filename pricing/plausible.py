"""Which rates could be real. One that is not was nearly always written for the wrong unit."""

from collections.abc import Iterator
from decimal import Decimal

from django.utils.translation import gettext_lazy as _

from pricing.items import ITEMS, MILLION
from pricing.messages import Message
from pricing.money import plain
from pricing.sheet import RateKey, Rates

# The dearest listed token is o1-pro's output, at $600 a million, and the cheapest costs $0.00013 a million.
_MAX_USD_PER_MILLION = Decimal(2000)
_MIN_USD_PER_MILLION = Decimal("0.0001")
_MAX_FEE_USD = Decimal("0.5")  # for one search, page or second; the dearest listed is 6 cents
_TOO_FAR = 300  # times; a slip between units is a factor of 1,000, and no discount or markup comes close
_MAX_WRITE_RATIO = 10  # to the input rate; an hour's write costs twice as much


class Implausible(Message):
    WORDING = {
        "too_high": _("${usd} per {per:,} is far more than any biller asks."),
        "too_low": _("${usd} per {per:,} is far less than any biller asks."),
        "far_from_list": _("${usd} per {per:,} is nowhere near this model's list price, ${other}."),
        "far_from_input": _("${usd} per {per:,} is nowhere near the input rate, ${other}."),
        "read_above_input": _("${usd} per {per:,} would make a cache read dearer than uncached input, at ${other}."),
    }


def impossible(rates: Rates) -> Iterator[tuple[RateKey, Implausible]]:
    """The rates that no model could have."""
    for key, rate in rates.items():
        is_token = ITEMS[key.item].per == MILLION
        if rate > (_MAX_USD_PER_MILLION / MILLION if is_token else _MAX_FEE_USD):
            yield key, _problem("too_high", key, rate)
        elif is_token and 0 < rate < _MIN_USD_PER_MILLION / MILLION:
            yield key, _problem("too_low", key, rate)


def implausible(rates: Rates, listed: Rates) -> Iterator[tuple[RateKey, Implausible]]:
    """Those, and the rates that do not fit the model's others or its `listed` ones."""
    problems = dict(impossible(rates))
    yield from problems.items()
    for key, rate in rates.items():
        if not rate or key in problems:
            continue
        input_key = key._replace(item="uncached_input")
        input_rate = None if input_key in problems else rates.get(input_key)
        if (list_rate := listed.get(RateKey(key.item))) and _far(rate, list_rate):
            yield key, _problem("far_from_list", key, rate, list_rate)
        elif input_rate and key.item == "cache_read" and rate > input_rate:
            yield key, _problem("read_above_input", key, rate, input_rate)
        elif input_rate and _far_from_input(key.item, rate, input_rate):
            yield key, _problem("far_from_input", key, rate, input_rate)


def _far_from_input(item: str, rate: Decimal, input_rate: Decimal) -> bool:
    if item == "cache_write" and rate > _MAX_WRITE_RATIO * input_rate:
        return True
    return item in ("cache_write", "output") and _far(rate, input_rate)


def _far(rate: Decimal, other: Decimal) -> bool:
    return max(rate, other) > _TOO_FAR * min(rate, other)


def _problem(code: str, key: RateKey, rate: Decimal, other: Decimal = Decimal(0)) -> Implausible:
    per = ITEMS[key.item].per
    return Implausible.of(code, usd=f"{(rate * per).normalize():,f}", per=per, other=plain(round(other * per, 10)))
