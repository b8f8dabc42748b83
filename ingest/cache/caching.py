"""How a model caches prompts: from models.toml, or from its prices if that file does not know it."""

import re
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from msgspec import Struct, convert, structs, toml

from ingest.cache.losses import Input
from pricing.card import Card

HOUR = 3600
NO_CARD = Card(source="", provider="", model="", service_tier="", rates={})


class Caching(Struct, frozen=True, forbid_unknown_fields=True):
    exists: bool = True  # the model is known to have a cache, and reading it is cheaper
    automatic: bool = False  # it needs no markers
    minimum: int = 1024  # tokens in the shortest prompt that is cached
    block: int = 1  # an automatic cache holds a multiple of this many tokens
    lifetime: int = 300  # idle seconds after which a miss is put down to the pause
    write_lifetime: int = 0  # of a reported write that names none, where that is not `lifetime`
    promised: bool = False  # otherwise it is best effort, and drops a turn now and then
    can_retain: bool = False  # a free option makes `lifetime` longer
    api: str = ""  # whose options control it

    def lifetime_written(self, call: Input) -> int:
        """In seconds, or 0 if the call reports no write."""
        if call.cache_write_12h:
            return 12 * HOUR
        if call.cache_write_1h:
            return HOUR
        return (self.write_lifetime or self.lifetime) if call.cache_write else 0


class _Data(Struct, forbid_unknown_fields=True):
    direct_providers: frozenset[str]
    default_api: dict[str, str]
    rule: list[dict[str, Any]]


@cache
def _data() -> _Data:
    return toml.decode(Path(__file__).with_name("models.toml").read_bytes(), type=_Data)


def caching_of(provider: str, model: str, card: Card) -> Caching:
    """`card` has the model's prices, or is `NO_CARD`. It also gives the real name of a model that has an alias."""
    plain = card.rates.get("uncached_input")
    if not plain:
        return _caching(provider, model, card.model, cheaper_reads=None, dearer_writes=False)
    cheaper_reads = card.rates.get("cache_read", plain) < plain
    return _caching(provider, model, card.model, cheaper_reads, card.rates.get("cache_write", plain) > plain)


def is_relay(provider: str) -> bool:
    return provider != "unknown" and provider not in _data().direct_providers


@lru_cache(4096)
def _caching(provider: str, model: str, listed_as: str, cheaper_reads: bool | None, dearer_writes: bool) -> Caching:
    facts = _facts(provider, model) or _facts(provider, listed_as)
    if not facts:
        automatic = bool(cheaper_reads) and not dearer_writes
        return Caching(
            exists=bool(cheaper_reads),
            automatic=automatic,
            promised=dearer_writes,
            api=_data().default_api.get(provider, ""),
        )
    caching = convert(facts, Caching)
    if cheaper_reads is False:  # such as an open model at a host that does not cache it
        return structs.replace(caching, exists=False, automatic=False)
    return caching


def _facts(provider: str, model: str) -> dict[str, Any]:
    facts: dict[str, Any] = {}
    for rule in _data().rule:
        if provider in rule.get("providers", [provider]) and re.search(rule["models"], model.lower()):
            facts |= rule
    return {key: value for key, value in facts.items() if key not in ("source", "providers", "models")}
