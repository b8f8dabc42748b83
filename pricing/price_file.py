"""Checks an operator's price file, so that a slip of the hand never becomes a price or goes unnoticed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from decimal import Decimal
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

from pricing import litellm, plausible
from pricing.catalog import Catalog
from pricing.items import ITEMS, MILLION
from pricing.litellm import PriceError
from pricing.money import plain
from pricing.sheet import RateKey, Rates

# LiteLLM's keys for charges that Tokenbook does not count, or does not take from an operator.
_UNUSED = re.compile(
    r"(in|out)put_cost_per_(character|image|pixel|video|video_clip|billable_unit|text_message|(audio|video)_per_second)"
    r"(_[0-9.]+[kp]?|_above_\w+)?|output_cost_per_second(_[0-9]+[kp])?|cost_per_second|(in|out)put_dbu_cost_per_token"
    r"|(annotation|code_interpreter|file_search|guardrail|vector_store)_cost_per_\w+|ocr_cost_per_credit"
    r"|computer_use_\w+|cache_creation_input_audio_token_cost|\w+_cost\w*_(balanced|decisions)"
    r"|(off_peak|scheduled)_pricing|\w+_uplift_multiplier\w*"
)
_DESCRIPTION = re.compile(r"(max|supports|supported|token_count)_\w+|\w+_(size|limit|window|min_tokens)|tiered_pricing")
_NAMES_A_PRICE = re.compile(r"cost|pric|(?<![a-z])(rates?|fees?|units?|per|usd)(?![a-z])|model_info|litellm_params")
_NAMES_AN_ITEM = re.compile(r"input|output|prompt|completion|cach|token|read|write|reasoning|discount|markup")
_SEARCH_SIZES = {f"search_context_size_{size}" for size in ("low", "medium", "high")}
_SUFFIXES = re.compile(r"(_above_[0-9]+k?_tokens)?(_(batches|flex|priority|fast|ultrafast))?$")
_WHOLE_LIST = 500  # entries that name a `litellm_provider`; nobody types so many


@dataclass
class PriceFile:
    prices: dict[str, Rates] = field(default_factory=dict)
    without_rates: list[str] = field(default_factory=list)  # models
    wrong_upstream: list[str] = field(default_factory=list)  # models with an impossible rate in LiteLLM's own list
    unused_keys: set[str] = field(default_factory=set)


def read(data: bytes, catalog: Catalog, provider: str = "") -> PriceFile:
    """Raises `PriceError` for a misspelt key or an implausible rate.

    LiteLLM's own list gains keys with each release and has errors of its own, so less is asked of it.
    """
    listed, prices, found = litellm.parse(data), litellm.read_file(data), PriceFile()
    entries = dict(litellm.entries(listed))
    upstream = {model for model, entry in entries.items() if isinstance(entry, dict) and "litellm_provider" in entry}
    if len(upstream) < _WHOLE_LIST:
        upstream = set()
    for model, entry in entries.items():
        rates, typed = prices[model], model not in upstream
        try:
            if isinstance(entry, dict):
                found.unused_keys.update(_unused_keys(entry, typed=typed))
            elif not upstream:
                raise PriceError(_not_an_entry(listed[model]))
            if not upstream and entry is not listed[model] and any(map(litellm.rate_key, listed[model])):
                raise PriceError("it has both alias_of and rates of its own; keep one or the other")
            if typed and rates:
                _check_rates(rates, _list_rates(catalog, provider, model))
        except PriceError as error:
            raise PriceError(f"{model}: {error}") from None
        if not rates:
            found.without_rates.append(model)
        elif any(plausible.impossible(rates)):
            found.wrong_upstream.append(model)
        else:
            found.prices[model] = rates
    return found


def _not_an_entry(value: Any) -> str:
    if isinstance(value, dict):
        return f"alias_of names {value['alias_of'][:200]!r}, which has no rates in this file"
    return 'a model needs an object of rates, as in {"my-model": {"input_cost_per_token": 0.000002}}'


def _unused_keys(entry: dict[str, Any], *, typed: bool) -> Iterator[str]:
    """The keys that hold a price that is not applied. One that was meant to be applied raises `PriceError`."""
    stated: dict[RateKey, Any] = {}
    for written, value in entry.items():
        key = written.strip().lower()
        if value is None:
            continue
        if key == "tiered_pricing":
            for band in _bands(value) if typed else ():
                yield from _unused_keys({name: band[name] for name in band if name != "range"}, typed=typed)
        elif key == "currency" and str(value).strip().upper() != "USD":
            raise PriceError(f"its currency is {str(value)[:40]}, and rates must be in USD")
        elif typed and re.fullmatch("alias.?(of|for)?", key):
            raise PriceError(f"{written!r} is not a known key. Did you mean alias_of, with a model's name?")
        elif rate_key := litellm.rate_key(key):
            if typed and stated.setdefault(rate_key, value) != value:
                raise PriceError(f"{litellm.field_name(rate_key)} is listed twice, with different values")
            if typed and 0 < rate_key.above < 1000:
                raise PriceError(f"{key} starts at {rate_key.above} tokens. Did you mean {rate_key.above}k?")
            if typed and isinstance(value, dict):
                _check_search_sizes(key, value)
        elif _UNUSED.fullmatch(key):
            yield key
        elif _is_price(key, value) or _meant(key, 0.95):
            if typed or _meant(key, 0.95):
                hint = f" Did you mean {meant}?" if (meant := _meant(key, 0.6)) else ""
                raise PriceError(f"{written[:80]!r} is not a known key.{hint}")
            yield key


def _bands(value: Any) -> list[dict[str, Any]]:
    for band in value if isinstance(value, list) else [None]:
        if not (isinstance(band, dict) and isinstance(band.get("range"), list) and len(band["range"]) == 2):
            raise PriceError('tiered_pricing must be a list of bands, each with rates and a "range": [from, to]')
    return list(value)


def _check_search_sizes(key: str, sizes: dict[str, Any]) -> None:
    if key != ITEMS["web_search"].litellm:
        raise PriceError(f"{key} must be a number")
    if "search_context_size_medium" not in sizes or not sizes.keys() <= _SEARCH_SIZES:
        raise PriceError(f"{key} must be a number, or have search_context_size_medium and at most _low and _high too")


def _is_price(key: str, value: Any) -> bool:
    if isinstance(value, bool) or _DESCRIPTION.fullmatch(key):
        return False
    if isinstance(value, dict | list):
        return bool(_NAMES_A_PRICE.search(key))
    if not re.fullmatch(r"\s*\$?[-+]?[0-9.,]+([eE][-+]?[0-9]+)?\s*", str(value)):
        return key in ("unit", "per")
    return bool(_NAMES_A_PRICE.search(key) or _NAMES_AN_ITEM.search(key) or re.match(r"0?\.|.*[eE]-", str(value)))


@lru_cache(1024)
def _meant(key: str, likeness: float) -> str:
    """The known key that is most like this one, if any is alike enough."""
    stem = _SUFFIXES.sub("", key[:200], count=1)
    stems = [litellm.field_name(RateKey(item)) for item in ITEMS]
    if near := get_close_matches(stem, stems, 1, likeness):
        with_tier = [near[0] + suffix for suffix in ("", "_batches", "_flex", "_priority", "_above_200k_tokens")]
        return (get_close_matches(stem, with_tier, 1, 0)[0] if stem == key else near[0]) + key[len(stem) : 200]
    return ""


def _list_rates(catalog: Catalog, provider: str, model: str) -> Rates:
    listing = catalog.find(provider or catalog.maker_of(model) or "", model)
    return listing.sheet(datetime.now(UTC)).rates if listing else {}


def _check_rates(rates: Rates, listed: Rates) -> None:
    for key, problem in plausible.implausible(rates, listed):
        rate, per = rates[key], ITEMS[key.item].per
        text = f"{litellm.field_name(key)} is in USD for {'one token' if per == MILLION else 'one'}. {problem}"
        if problem.code == "too_high" and rate >= Decimal("0.01"):
            text += f" For ${plain(rate)} per {per:,}, write {plain(round(rate / per, 18))}."
        raise PriceError(text)
