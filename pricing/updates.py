"""Newer editions of the two price lists, kept in the database and laid over the bundled ones."""

import json
import re
from dataclasses import replace
from datetime import UTC, datetime
from functools import lru_cache

import genai_prices
from django.db import transaction
from django.utils.translation import gettext_lazy as _
from genai_prices.types import Provider, _providers_from_raw
from pydantic import ValidationError

from pricing.catalog import Catalog, bundled
from pricing.changes import MAX_NAMED
from pricing.comparison import GENAI_PRICES, LITELLM
from pricing.genai_listing import GenaiListing
from pricing.genai_names import clauses
from pricing.litellm import MAX_NAME, MAX_RATE
from pricing.litellm_list import index
from pricing.litellm_list.compact import compact, is_litellm_list
from pricing.messages import Message
from pricing.models import CatalogUpdate, PriceChange
from pricing.notes import Origin
from pricing.times import BEGINNING, utc_midnight

_BUNDLED_RELEASE = f"genai-prices {genai_prices.__version__}"


class CatalogProblem(Message):
    WORDING = {
        "list_not_updated": _("The {name} list was not updated."),
        "other_list_updated": _("The other list was updated."),
        "catalog_empty": _("The catalog cannot be used: it lists no models."),
        "catalog_not_json": _(
            "The catalog cannot be used: it is not JSON with a list of providers, as genai-prices publishes,"
            " nor LiteLLM's price list."
        ),
        "catalog_bad_rate": _("The catalog cannot be used: {where}: a rate is not from 0 to {max_usd} USD."),
        "catalog_bad_entry": _("The catalog cannot be used: {where}: {detail}."),
    }


class CatalogError(Exception):
    def __init__(self, code: str, /, **params: str | int) -> None:
        self.problem = CatalogProblem.of(code, **params)
        super().__init__(self.problem)


def install(data: bytes, author: str) -> int:
    """Checks and keeps either list, whichever it is, and tells every running process. Counts its models."""
    try:
        found = json.loads(data)
    except (ValueError, RecursionError):
        raise CatalogError("catalog_not_json") from None
    if is_litellm_list(found):
        name, replaces = LITELLM, _bundled_litellm()
        data, wrong = compact(found, datetime.now(UTC).date())
        models = len(set(index.Index(index.read(data)).models()))
    else:
        name, replaces, wrong = GENAI_PRICES, _BUNDLED_RELEASE, []
        models = _checked_genai(data)
    if not models:
        raise CatalogError("catalog_empty")
    with transaction.atomic():
        CatalogUpdate.objects.filter(replaces__startswith=name).delete()
        CatalogUpdate.objects.create(data=data, replaces=replaces)
        params = {
            "models": models,
            "list": name,
            "wrong": len(wrong),
            "names": [n[:MAX_NAME] for n in wrong[:MAX_NAMED]],
        }
        PriceChange.objects.create(author=author, kind=PriceChange.Kind.UPDATED_CATALOG, params=params)
    return models


def latest() -> Catalog:
    updates = CatalogUpdate.objects.filter(replaces__in=[_BUNDLED_RELEASE, _bundled_litellm()])
    version = tuple(updates.order_by("pk").values_list("pk", "created_at"))
    return _stored(version) if version else bundled()


def _bundled_litellm() -> str:
    return str(index.bundled().origin)


@lru_cache(1)
def _stored(version: tuple[tuple[int, datetime], ...]) -> Catalog:
    """Models that an update leaves out keep their bundled prices, since old requests still need them."""
    catalog = replace(bundled(), providers=dict(bundled().providers))
    for update in CatalogUpdate.objects.filter(replaces=_bundled_litellm()):
        catalog.litellm = index.Index(index.read(bytes(update.data)), *index.bundled().editions)
    for update in CatalogUpdate.objects.filter(replaces=_BUNDLED_RELEASE):
        fetched = _read(bytes(update.data))
        for provider in fetched:
            listed = {model.id for model in provider.models}
            older = catalog.providers[provider.id].models if provider.id in catalog.providers else []
            models = provider.models + [model for model in older if model.id not in listed]
            catalog.providers[provider.id] = replace(provider, models=models)
        catalog.origin = Origin.of("updated_catalog", day=f"{update.created_at:%Y-%m-%d}")
        catalog.fetched = {id(model) for provider in fetched for model in provider.models}
    return catalog


def _checked_genai(data: bytes) -> int:
    providers = _read(data)
    for provider in providers:
        _check(provider)
    return sum(len(provider.models) for provider in providers)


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
            listing = GenaiListing.of(provider, model, bundled().origin)
            for clause in clauses(model.match):
                clause.is_match("")
            for when in map(utc_midnight, (BEGINNING, *listing.dates)):
                if not all(0 <= rate <= MAX_RATE for rate in listing.sheet(when).rates.values()):
                    raise CatalogError("catalog_bad_rate", where=where, max_usd=MAX_RATE)
    except (re.error, ValueError, LookupError, ArithmeticError, TypeError) as error:
        raise CatalogError("catalog_bad_entry", where=where, detail=str(error)) from None
