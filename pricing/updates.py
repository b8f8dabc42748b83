"""A newer catalog, kept in the database and laid over the bundled one."""

import json
import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import lru_cache

import genai_prices
from django.db import transaction
from django.utils.translation import gettext_lazy as _
from genai_prices.types import Provider, _providers_from_raw
from pydantic import ValidationError

from pricing.catalog import Catalog, bundled, clauses
from pricing.listing import Listing
from pricing.litellm import MAX_RATE
from pricing.messages import Message
from pricing.models import CatalogUpdate, PriceChange
from pricing.notes import Origin
from pricing.times import utc_midnight

_BUNDLED_RELEASE = f"genai-prices {genai_prices.__version__}"


class CatalogProblem(Message):
    WORDING = {
        "catalog_empty": _("The catalog cannot be used: it lists no models"),
        "catalog_not_json": _(
            "The catalog cannot be used: it is not JSON with a list of providers, as genai-prices publishes"
        ),
        "catalog_bad_rate": _("The catalog cannot be used: {where}: a rate is not from 0 to {max_usd} USD"),
        "catalog_bad_entry": _("The catalog cannot be used: {where}: {detail}"),
    }


class CatalogError(Exception):
    def __init__(self, code: str, /, **params: str | int) -> None:
        self.problem = CatalogProblem.of(code, **params)
        super().__init__(self.problem)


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
        _check(provider)
    if not (models := sum(len(provider.models) for provider in providers)):
        raise CatalogError("catalog_empty")
    with transaction.atomic():
        CatalogUpdate.objects.all().delete()
        CatalogUpdate.objects.create(data=data, replaces=_BUNDLED_RELEASE)
        PriceChange.objects.create(author=author, kind=PriceChange.Kind.UPDATED_CATALOG, params={"models": models})
    return models


def latest() -> Catalog:
    update = CatalogUpdate.objects.filter(replaces=_BUNDLED_RELEASE).values_list("created_at", flat=True).last()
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
    origin = Origin.of("updated_catalog", day=f"{update.created_at:%Y-%m-%d}")
    return _Updated(providers, origin, {id(model) for provider in fetched for model in provider.models})


def _read(data: bytes) -> list[Provider]:
    try:
        found = json.loads(data)
        listed = found["providers"] if isinstance(found, dict) else found
        return _providers_from_raw([provider | {"extractors": None} for provider in listed])
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))[:200]
        raise CatalogError("catalog_bad_entry", where=where, detail=first["msg"]) from None
    except (ValueError, TypeError, KeyError, RecursionError, AssertionError, StopIteration):
        raise CatalogError("catalog_not_json") from None


def _check(provider: Provider) -> None:
    """Uses every pattern and price once, so that a bad one fails now and not while an event is recorded."""
    where = provider.id
    try:
        re.compile(provider.api_pattern)
        for clause in clauses(provider.model_match) if provider.model_match else ():
            clause.is_match("")
        for model in provider.models:
            where = f"{provider.id}/{model.id}"
            listing = Listing(provider, model, bundled().origin, borrowed=False)
            for clause in clauses(model.match):
                clause.is_match("")
            for when in (datetime(2000, 1, 1, tzinfo=UTC), *map(utc_midnight, listing.dates)):
                if not all(0 <= rate <= MAX_RATE for rate in listing.sheet(when).rates.values()):
                    raise CatalogError("catalog_bad_rate", where=where, max_usd=MAX_RATE)
    except (re.error, ValueError, LookupError, ArithmeticError, TypeError) as error:
        raise CatalogError("catalog_bad_entry", where=where, detail=str(error)) from None
