"""Reads a usage object: its buckets, its sub-calls, and what it says about its own price."""

from decimal import Decimal
from typing import Any

from msgspec import Struct

from ingest.formats import families
from ingest.formats.aliases import SUB_CALLS
from ingest.formats.buckets import to_buckets
from ingest.formats.counts import Counts, read_counts
from ingest.formats.families import Family
from ingest.formats.tiers import reported_tier
from ingest.formats.tools import dicts
from pricing.items import ITEMS
from pricing.money import MAX_REQUEST_USD, TICKS_PER_USD, to_ticks
from pricing.usage import Usage

_REPORT_NO_COST = ("openai", "anthropic", "google", "aws", "azure")  # so a `cost` is a proxy's estimate
_TOKENS = ("input", "output", "cache_read", "cache_write", "extra_input")
_UNITS = ("search_unit", "audio_seconds", "page")
_MAX_MODELS = 16  # in one call; finding a new model's price is slow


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
    counts = read_counts(usage | {"tokens": None} if "tokens" in usage and _has_billed_tokens(usage) else usage)
    values = counts.values
    if format:
        family = families.BY_NAME[format]
    else:
        family = families.detect(usage, counts.sources["input"][1] if "input" in values else "", provider)
        family = families.for_model(family, model, provider)
    if usage.get("uncached_input", 0) is None:
        values.pop("input", None)  # in Tokenbook's own shape, `input` is the whole
    if "gpt-image" in model and "output" in values:
        values.setdefault("output_image", values["output"])  # only a breakdown shows that some of it was text
    odd = counts.odd
    tokens = to_buckets(counts, family, model, provider, named=bool(format))
    name = "embedding" if family is families.UNKNOWN and tokens.uncached_input else family.name
    reading = Reading(name, counts, tokens, [tokens], _billed(usage, family, provider))
    if tokens.uncached_input is None and not any(name in values for name in _TOKENS):
        counts.odd = odd  # nothing is missing from a call that is billed by other units, or that has no usage
        reading.tokens = Usage()
        if not any(name in values for name in _UNITS):
            reading.charged = []
    for name, theirs in SUB_CALLS.items():
        if name in usage:
            _use_sub_calls(reading, dicts(usage[name]), families.BY_NAME.get(theirs, family), model, provider)
            reading.summed = name * (reading.tokens is not tokens)
    if "svg_usage" in usage and isinstance(svg := usage["svg_usage"], dict):  # another model wrote the image's source
        _use_sub_calls(reading, [usage, svg], family, model, provider)
        reading.summed = "the image and svg_usage"
    _read_terms(reading, usage)
    return reading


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


def _use_sub_calls(reading: Reading, entries: list[dict[str, Any]], family: Family, model: str, provider: str) -> None:
    """The top level may omit sub-calls, and one tier for their sum would be wrong."""
    if len({str(entry.get("model")) for entry in entries}) > _MAX_MODELS:
        reading.counts.odd = True
        return
    calls, charged = [], []
    fell_back = any(entry.get("type") == "fallback_message" for entry in entries)
    for entry in entries:
        counts = read_counts(entry)
        call = to_buckets(counts, family, model, provider, named=False)
        call.model = entry["model"] if isinstance(entry.get("model"), str) else ""
        reading.counts.odd |= counts.odd
        reading.compacted |= entry.get("type") == "compaction"
        calls.append(call)
        if call.output or not fell_back:  # an attempt that was declined with no output is free
            charged.append(call)
    top, whole = reading.tokens, _sum(calls)
    if not calls or whole.input + (whole.output or 0) < top.input + (top.output or 0):
        return  # the list leaves some calls out
    if "reasoning" in top.parts:
        whole.parts["reasoning"] = min(max(top.parts["reasoning"], whole.parts.get("reasoning", 0)), whole.output or 0)
    # A stream's last event lists the sub-calls, but may leave the lifetime of their writes to its first.
    for name in ("cache_write_1h", "cache_write_12h"):
        if top.parts.get(name) and name not in whole.parts:
            left = top.parts[name]
            for call in calls:
                call.parts[name] = min(left, call.cache_write or 0)
                left -= call.parts[name]
            whole.parts[name] = top.parts[name] - left
    fees = Usage(parts={name: count for name, count in top.parts.items() if not ITEMS[name].bucket}, calls=1)
    reading.tokens = whole
    reading.charged = [*sorted(charged, key=lambda call: call.model not in ("", model)), *([fees] * bool(fees.parts))]
    reading.charged = reading.charged or [Usage()]


def _sum(calls: list[Usage]) -> Usage:
    whole = Usage()
    for call in calls:
        for bucket in ("uncached_input", "cache_read", "cache_write", "output"):
            if (count := getattr(call, bucket)) is not None:
                setattr(whole, bucket, (getattr(whole, bucket) or 0) + count)
        for name, count in call.parts.items():
            whole.parts[name] = whole.parts.get(name, 0) + count
    return whole


def _billed(usage: dict[str, Any], family: Family, provider: str) -> int | None:
    cost = usage.get("cost")
    if (ticks := usage.get("cost_in_usd_ticks", usage.get("costInUsdTicks"))) is not None:
        return _money(ticks, TICKS_PER_USD)
    if isinstance(cost, dict):
        return _money(cost.get("total_cost"))  # Perplexity
    if cost is None or not family.relays_cost:
        return None
    byok, fee = usage.get("is_byok", usage.get("isByok")), _money(cost)
    if byok is None and provider in _REPORT_NO_COST:
        return None
    if not byok or fee is None:
        return fee
    match usage:  # the maker bills the caller's own key, and the router only a fee
        case {"cost_details": {"upstream_inference_cost": usd}} | {"costDetails": {"upstreamInferenceCost": usd}}:
            return None if (upstream := _money(usd)) is None else fee + upstream
    return None


def _money(value: object, per_usd: int = 1) -> int | None:
    try:
        usd = Decimal(str(value)) / per_usd
        return to_ticks(usd) if 0 <= usd <= MAX_REQUEST_USD else None
    except ArithmeticError:
        return None
