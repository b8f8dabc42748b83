"""Reads and writes prices in LiteLLM's JSON format, in which operators' prices are kept."""

import re
from collections.abc import Iterator
from decimal import Decimal, InvalidOperation
from typing import Any

from msgspec import DecodeError, json

from pricing.items import ITEMS
from pricing.money import plain
from pricing.sheet import Slot
from pricing.usage import STANDARD

MAX_RATE = 1000
_ITEMS = {"input_cost_per_token_cache_hit": "cache_read"} | {i.litellm: name for name, i in ITEMS.items() if i.litellm}
_KEY = re.compile(r"(.+?)(?:_above_(\d{1,6})k_tokens)?(?:_(batches|flex|priority|fast|ultrafast))?")


class PriceError(ValueError):
    """A price that cannot be used. The message names the cause."""


def read_file(data: bytes) -> dict[str, dict[Slot, Decimal]]:
    """Each model's rates. An entry with no rate that Tokenbook can use maps to none."""
    try:
        entries = json.Decoder(dict[str, Any], float_hook=Decimal).decode(data.decode("utf-8-sig"))
    except (DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise PriceError(f"not UTF-8 JSON of the form {{model: {{input_cost_per_token: ...}}}}: {error}") from None
    entries.pop("sample_spec", None)
    prices = {}
    for model, entry in entries.items():
        if isinstance(entry, dict) and isinstance(entry.get("alias_of"), str):
            entry = entries.get(entry["alias_of"])
        try:
            prices[model] = read_rates(entry) if isinstance(entry, dict) else {}
        except PriceError as error:
            raise PriceError(f"{model}: {error}") from None
    return prices


def read_rates(entry: dict[str, Any]) -> dict[Slot, Decimal]:
    rates = dict(_slots(entry))
    bands = entry.get("tiered_pricing")
    for band in bands if isinstance(bands, list) else ():
        match band:
            case {"range": [int() | Decimal() as start, _]}:
                rates |= {slot._replace(above=int(start) // 1000 * 1000): rate for slot, rate in _slots(band)}
    return rates


def write_rates(rates: dict[Slot, Decimal]) -> dict[str, str]:
    def key(slot: Slot) -> str:
        band = f"_above_{round(slot.above / 1000)}k_tokens" if slot.above else ""
        return ITEMS[slot.item].litellm + band + {STANDARD: "", "batch": "_batches"}.get(slot.tier, f"_{slot.tier}")

    return {key(slot): plain(rate) for slot, rate in rates.items() if ITEMS[slot.item].litellm}


def _slots(entry: dict[str, Any]) -> Iterator[tuple[Slot, Decimal]]:
    for key, value in entry.items():
        found = _KEY.fullmatch(key.strip().lower())
        if isinstance(value, dict):
            value = value.get("search_context_size_medium")
        if found and found[1] in _ITEMS and value is not None:
            tier = {None: STANDARD, "batches": "batch"}.get(found[3], found[3])
            yield Slot(_ITEMS[found[1]], tier, int(found[2] or 0) * 1000), _rate(key, value)


def _rate(key: str, value: object) -> Decimal:
    try:
        rate = Decimal(str(value))
        if 0 <= rate <= MAX_RATE:
            return round(rate, 20)
    except InvalidOperation:
        pass
    raise PriceError(f"{key} must be a number from 0 to {MAX_RATE} USD, not {str(value)[:40]!r}")
