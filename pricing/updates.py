"""A newer catalog, kept in the database and laid over the bundled one."""

import json
import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import lru_cache

from django.db import transaction
from genai_prices.types import Provider, _providers_from_raw
from pydantic import ValidationError

from pricing.catalog import Catalog, bundled, clauses
from pricing.listing import Listing
from pricing.litellm import MAX_RATE, PriceError
from pricing.models import CatalogUpdate, PriceChange
from pricing.times import utc_midnight


@dataclass(eq=False)
class _Updated(Catalog):
    fetched: set[int]  # the `id` of each model that came with the update

    def find(self, provider: str, model: str) -> Listing | None:
        listing = super().find(provider, model)
        if listing and id(listing.entry) not in self.fetched:
            listing.origin = bundled().origin
        return listing


def install(data: bytes, author: str) -> int:
    """Checks and keeps a catalog in genai-prices' format, and tells every running process. Counts its models."""
    providers = _read(data)
    for provider in providers:
        _try_out(provider)
    if not (models := sum(len(provider.models) for provider in providers)):
        raise PriceError("it lists no models")
    with transaction.atomic():
        CatalogUpdate.objects.all().delete()
        CatalogUpdate.objects.create(data=data, replaces=bundled().origin)
        PriceChange.objects.create(author=author, summary=f"Updated the catalog, with {models:,} models")
    return models


def latest() -> Catalog:
    update = CatalogUpdate.objects.filter(replaces=bundled().origin).values_list("created_at", flat=True).last()
    return _stored(update) if update else bundled()


@lru_cache(1)
def _stored(created_at: datetime) -> Catalog:
    """Models that the update leaves out keep their bundled prices, since old requests still need them."""
    update, providers = CatalogUpdate.objects.latest("pk"), dict(bundled().providers)
    fetched = _read(bytes(update.data))
    for provider in fetched:
        listed = {model.id for model in provider.models}
        older = providers[provider.id].models if provider.id in providers else []
        providers[provider.id] = replace(provider, models=provider.models + [m for m in older if m.id not in listed])
    origin = f"genai-prices as of {update.created_at:%Y-%m-%d}"
    return _Updated(providers, origin, {id(model) for provider in fetched for model in provider.models})


def _read(data: bytes) -> list[Provider]:
    try:
        found = json.loads(data)
        listed = found["providers"] if isinstance(found, dict) else found
        return _providers_from_raw([provider | {"extractors": None} for provider in listed])
    except ValidationError as error:
        first = error.errors()[0]
        raise PriceError(f"{'.'.join(map(str, first['loc']))[:200]}: {first['msg']}") from None
    except (ValueError, TypeError, KeyError, RecursionError, AssertionError, StopIteration):
        raise PriceError("it is not JSON with a list of providers, as genai-prices publishes") from None


def _try_out(provider: Provider) -> None:
    """Whatever would fail here would otherwise fail while an event is recorded."""
    where = provider.id
    try:
        re.compile(provider.api_pattern)
        for clause in clauses(provider.model_match) if provider.model_match else ():
            clause.is_match("")
        for model in provider.models:
            where, listing = f"{provider.id}/{model.id}", Listing(provider, model, "", borrowed=False)
            for clause in clauses(model.match):
                clause.is_match("")
            for when in (datetime(2000, 1, 1, tzinfo=UTC), *map(utc_midnight, listing.dates)):
                if not all(0 <= rate <= MAX_RATE for rate in listing.sheet(when).rates.values()):
                    raise ValueError(f"a rate is not from 0 to {MAX_RATE} USD")
    except (re.error, ValueError, LookupError, ArithmeticError, TypeError) as error:
        raise PriceError(f"{where}: {error}") from None
