"""Reads and writes prices in LiteLLM's JSON format, in which operators' prices are kept."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal, InvalidOperation
from typing import Any

from pricing.items import ITEMS, SIZED_REQUESTS
from pricing.money import plain
from pricing.sheet import RateKey, Rates
from pricing.usage import STANDARD

MAX_RATE = 1000
MAX_NAME = 200
# Beyond LiteLLM's own keys: items that it has no name for, and thresholds that are not whole thousands.
_KEYS = {name: item.litellm or f"{name}_cost_per_unit" for name, item in ITEMS.items()}
_ITEMS = {"input_cost_per_token_cache_hit": "cache_read"} | {key: name for name, key in _KEYS.items()}
_KEY = re.compile(r"(.+?)(?:_above_([0-9]{1,9}k?)_tokens)?(?:_(batches|flex|priority|fast|ultrafast))?")
_FORM = "JSON of the form {model: {input_cost_per_token: ...}}"


class PriceError(ValueError):
    """A price that cannot be used. The message names the cause."""


def parse(data: bytes) -> dict[str, Any]:
    try:
        listed = json.loads(data, parse_float=str, object_pairs_hook=_without_repeats)
    except PriceError:
        raise
    except (ValueError, RecursionError) as error:
        raise PriceError(f"not {_FORM}: {error}") from None
    if not isinstance(listed, dict):
        raise PriceError(f"not {_FORM}")
    return listed


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON keeps only the last of a repeated key, as when a line was copied and its name not changed."""
    found = dict(pairs)
    if len(found) < len(pairs) and "litellm_provider" not in found:
        for key, value in pairs:
            if found[key] != value and not (isinstance(value, dict) and "litellm_provider" in value):
                raise PriceError(f"{key[:MAX_NAME]} is listed twice, with different values")
    return found


def read_file(data: bytes) -> dict[str, Rates]:
    """Each model's rates. An entry with no rate that Tokenbook can use maps to none."""
    prices = {}
    for model, entry in entries(parse(data)):
        if not 0 < len(model.strip()) <= MAX_NAME or not model.strip().isprintable():
            raise PriceError(f"a model's name has 1 to {MAX_NAME} printable characters, unlike {model[:40]!r}")
        try:
            prices[model] = read_rates(entry) if isinstance(entry, dict) else {}
        except PriceError as error:
            raise PriceError(f"{model}: {error}") from None
    return prices


def entries(listed: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Each model's name and entry, with `alias_of` followed."""
    for model, entry in listed.items():
        if isinstance(entry, dict) and isinstance(entry.get("alias_of"), str):
            entry = listed.get(entry["alias_of"])
        if model != "sample_spec":
            yield model, entry


def read_rates(entry: dict[str, Any]) -> Rates:
    rates = dict(_stated_rates(entry))
    rates |= _request_fees(entry)
    bands = entry.get("tiered_pricing")
    for band in bands if isinstance(bands, list) else ():
        match band:
            case {"range": [start, _]}:
                above = int(_number("range", start, 10**9)) // 1000 * 1000
                rates |= {key._replace(above=above): rate for key, rate in _stated_rates(band)}
    return rates


def write_rates(rates: Rates) -> dict[str, str]:
    return {field_name(key): plain(rate) for key, rate in rates.items()}


def field_name(key: RateKey) -> str:
    """Such as `input_cost_per_token_above_200k_tokens_batches`."""
    name = _KEYS[key.item]
    if key.above % 1000:
        name += f"_above_{key.above}_tokens"
    elif key.above:
        name += f"_above_{key.above // 1000}k_tokens"
    if key.tier == "batch":
        name += "_batches"
    elif key.tier != STANDARD:
        name += f"_{key.tier}"
    return name


def rate_key(name: str) -> RateKey | None:
    """The reverse of `field_name`."""
    found = _KEY.fullmatch(name.strip().lower())
    if not found or found[1] not in _ITEMS:
        return None
    tier = {None: STANDARD, "batches": "batch"}.get(found[3], found[3])
    return RateKey(_ITEMS[found[1]], tier, int((found[2] or "0").replace("k", "000")))


def _stated_rates(entry: dict[str, Any]) -> Iterator[tuple[RateKey, Decimal]]:
    for name, value in entry.items():
        if isinstance(value, dict):
            value = value.get("search_context_size_medium")
        if value is not None and (key := rate_key(name)):
            yield key, _number(name, value, MAX_RATE)


def _request_fees(entry: dict[str, Any]) -> Rates:
    """Where Perplexity's fee depends on the search context, it is for the request, however many searches that makes."""
    key = ITEMS["web_search"].litellm
    fees = entry.get(key)
    if entry.get("litellm_provider") != "perplexity" or not isinstance(fees, dict):
        return {}
    sizes = {item: fees.get(item.replace("request", "search_context_size")) for item in SIZED_REQUESTS}
    rates = {RateKey(item): _number(key, fee, MAX_RATE) for item, fee in sizes.items() if fee is not None}
    return rates | {RateKey("web_search"): Decimal(0)} if len(set(rates.values())) > 1 else {}


def _number(key: str, value: object, most: int) -> Decimal:
    try:
        number = Decimal(str(value))
        if 0 <= number <= most:
            return abs(round(number, 18))
    except InvalidOperation:
        pass
    raise PriceError(f"{key} must be a number from 0 to {most:,}, not {str(value)[:40]!r}")
