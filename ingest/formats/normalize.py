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
from ingest.formats.values import dicts
from pricing.usage import Usage

_TOKENS = ("input", "output", "cache_read", "cache_write", "extra_input")
_UNITS = ("search_unit", "audio_seconds", "page")


class Reading(Struct, gc=False):
    """All that one usage object says."""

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
    """Reads any provider's usage object. Its shape is detected, unless `format` names a family.

    `{"prompt_tokens": 7, "completion_tokens": 3}` is read as `openai_chat`, with 7 of uncached input and 3 of output.
    """
    counts = _counts(usage, model)
    had_bad_count = counts.odd
    if format:
        family = families.BY_NAME[format]
    else:
        _, input_path = counts.sources.get("input", (0, ""))
        family = families.for_model(families.detect(usage, input_path, provider), model, provider)
    tokens = to_buckets(counts, family, model, provider, named=bool(format))
    reading = Reading(family.name, counts, tokens, [tokens], reported_charge(usage, family, provider))
    if family is families.UNKNOWN and tokens.uncached_input:
        reading.format = "embedding"
    if tokens.uncached_input is None and counts.values.keys().isdisjoint(_TOKENS):
        # The call is billed by other units, such as pages, or has no usage. Either way no token count is missing.
        counts.odd = had_bad_count
        reading.tokens = Usage()
        if counts.values.keys().isdisjoint(_UNITS):
            reading.charged = []
    if not usage.keys().isdisjoint(SUB_CALLS):
        _split_into_sub_calls(reading, usage, family, model, provider)
    _read_tier_and_region(reading, usage)
    return reading


def _counts(usage: dict[str, Any], model: str) -> Counts:
    if "tokens" in usage and _has_billed_tokens(usage):
        usage = usage | {"tokens": None}  # Cohere's `tokens` includes unbilled ones, so it may not replace a billed 0
    counts = read_counts(usage)
    if usage.get("uncached_input", 0) is None:
        counts.values.pop("input", None)  # in Tokenbook's own shape, `input` is the whole
    if "gpt-image" in model and "output" in counts.values:
        # An image model's output is all image, unless a breakdown says otherwise.
        counts.values.setdefault("output_image", counts.values["output"])
    return counts


def _split_into_sub_calls(reading: Reading, usage: dict[str, Any], family: Family, model: str, provider: str) -> None:
    """Prices each listed sub-call alone, such as the compaction and the answer in Anthropic's `iterations`."""
    for key, family_name in SUB_CALLS.items():
        listed = usage.get(key)
        if key == "svg_usage" and isinstance(listed, dict):
            listed = [usage, listed]
        entries = dicts(listed)
        if not entries:
            continue
        found = read_sub_calls(reading.tokens, entries, families.BY_NAME.get(family_name, family), model, provider)
        if found.odd:
            reading.counts.odd = True
        if any(entry.get("type") == "compaction" for entry in entries):
            reading.compacted = True
        if found.whole is not reading.tokens:
            reading.tokens, reading.charged, reading.summed = found.whole, found.charged, key


def _has_billed_tokens(usage: dict[str, Any]) -> bool:
    billed = usage.get("billed_units") or usage.get("billedUnits")
    return isinstance(billed, dict) and billed.get("input_tokens", billed.get("inputTokens")) is not None


def _read_tier_and_region(reading: Reading, usage: dict[str, Any]) -> None:
    if "raw" in usage and isinstance(usage["raw"], dict):  # the provider's own object, within an SDK's summary
        usage = usage["raw"]
    if tier := reported_tier(usage):
        reading.service_tier = tier
    elif "priority" in reading.counts.values:  # LangChain names a count after the tier
        reading.service_tier = "priority"
    elif "flex" in reading.counts.values:
        reading.service_tier = "flex"
    if usage.get("inference_geo") == "us":
        reading.region = "us"
    elif usage.get("trafficType") or usage.get("traffic_type"):
        reading.region = "vertex"
