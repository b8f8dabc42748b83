"""Reads a usage object: its buckets, its sub-calls, and what it says about its own price."""

from typing import Any

from msgspec import Struct

from ingest.formats import families
from ingest.formats.aliases import SUB_CALLS
from ingest.formats.buckets import to_buckets
from ingest.formats.charges import reported_charge
from ingest.formats.counts import Counts, read_counts
from ingest.formats.families import Family
from ingest.formats.sub_calls import read_sub_calls
from ingest.formats.tiers import reported_tier
from ingest.formats.tools import dicts
from pricing.usage import Usage

_TOKENS = ("input", "output", "cache_read", "cache_write", "extra_input")
_UNITS = ("search_unit", "audio_seconds", "page")


class Reading(Struct, gc=False):
    format: str
    counts: Counts
    tokens: Usage  # the whole call
    charged: list[Usage] = []  # what is priced, part by part; nothing if there is no usage
    billed: int | None = None
    service_tier: str = ""
    region: str = ""
    compacted: bool = False
    summed: str = ""  # the list of sub-calls that `tokens` is the sum of


def normalize(usage: dict[str, Any], model: str = "", provider: str = "", format: str = "") -> Reading:
    counts = _counts(usage, model)
    values, odd = counts.values, counts.odd
    if format:
        family = families.BY_NAME[format]
    else:
        family = families.detect(usage, counts.sources["input"][1] if "input" in counts.sources else "", provider)
        family = families.for_model(family, model, provider)
    tokens = to_buckets(counts, family, model, provider, named=bool(format))
    name = "embedding" if family is families.UNKNOWN and tokens.uncached_input else family.name
    reading = Reading(name, counts, tokens, [tokens], reported_charge(usage, family, provider))
    if tokens.uncached_input is None and values.keys().isdisjoint(_TOKENS):
        counts.odd = odd  # nothing is missing from a call that is billed by other units, or that has no usage
        reading.tokens = Usage()
        reading.charged = [] if values.keys().isdisjoint(_UNITS) else [tokens]
    if not usage.keys().isdisjoint(SUB_CALLS):
        _take_apart(reading, usage, family, model, provider)
    _read_terms(reading, usage)
    return reading


def _counts(usage: dict[str, Any], model: str) -> Counts:
    counts = read_counts(usage | {"tokens": None} if "tokens" in usage and _has_billed_tokens(usage) else usage)
    if usage.get("uncached_input", 0) is None:
        counts.values.pop("input", None)  # in Tokenbook's own shape, `input` is the whole
    if "gpt-image" in model and "output" in counts.values:
        # Only a breakdown shows that some of it was text.
        counts.values.setdefault("output_image", counts.values["output"])
    return counts


def _take_apart(reading: Reading, usage: dict[str, Any], family: Family, model: str, provider: str) -> None:
    for name, theirs in SUB_CALLS.items():
        listed = usage.get(name)
        if entries := [usage, listed] if isinstance(listed, dict) and name == "svg_usage" else dicts(listed):
            found = read_sub_calls(reading.tokens, entries, families.BY_NAME.get(theirs, family), model, provider)
            reading.counts.odd |= found.odd
            reading.compacted |= any(entry.get("type") == "compaction" for entry in entries)
            if found.whole is not reading.tokens:
                reading.tokens, reading.charged, reading.summed = found.whole, found.charged, name


def _has_billed_tokens(usage: dict[str, Any]) -> bool:
    """Cohere's `tokens` also counts what it does not bill, so it may not stand in for a billed 0."""
    billed = usage.get("billed_units") or usage.get("billedUnits")
    return isinstance(billed, dict) and billed.get("input_tokens", billed.get("inputTokens")) is not None


def _read_terms(reading: Reading, usage: dict[str, Any]) -> None:
    if "raw" in usage and isinstance(raw := usage["raw"], dict):  # the provider's own object, within an SDK's summary
        usage = raw
    values = reading.counts.values
    reading.service_tier = reported_tier(usage) or ("priority" if "priority" in values else "flex" * ("flex" in values))
    if usage.get("inference_geo") == "us":
        reading.region = "us"
    elif usage.get("trafficType") or usage.get("traffic_type"):
        reading.region = "vertex"
