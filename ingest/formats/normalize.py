"""Reads a usage object: its buckets, its sub-calls, and what it says about its own price."""

import re
from functools import lru_cache
from typing import Any

from ingest.formats import families, running_totals, sub_calls
from ingest.formats.aliases import SUB_CALLS
from ingest.formats.buckets import to_buckets
from ingest.formats.charges import reported_charge
from ingest.formats.counts import Counts, read_counts
from ingest.formats.families import Family
from ingest.formats.reading import Reading, with_raw
from ingest.formats.tiers import reported_tier
from ingest.formats.values import dicts
from pricing.items import SIZED_REQUESTS
from pricing.usage import Usage

_TOKENS = ("input", "output", "cache_read", "cache_write", "extra_input")
_UNITS = ("search_unit", "audio_seconds", "character", "page")
_OUTPUT_KINDS = frozenset(("output_text", "output_image", "output_audio", "output_video"))
_SUB_CALLS = frozenset(SUB_CALLS)
_SMALLEST_IMAGE = 256  # tokens
_CODEX_WINDOW = 272_000  # the most input that Codex sends in one call, by default


def normalize(usage: dict[str, Any], model: str = "", provider: str = "", format: str = "") -> Reading:
    """Reads any provider's usage object. Its shape is detected, unless `format` names a family.

    `{"prompt_tokens": 7, "completion_tokens": 3}` is read as `openai_chat`, with 7 of uncached input and 3 of output.
    """
    return _read(usage, model, provider, families.BY_NAME[format] if format else None, named=bool(format))


def _read(usage: dict[str, Any], model: str, provider: str, family: Family | None, *, named: bool = False) -> Reading:
    counts = _counts(usage)
    had_bad_count = counts.odd
    if family is None:
        source = counts.sources.get("input")
        family = families.for_model(families.detect(usage, source.path if source else "", provider), model, provider)
    if family.no_cost:
        counts.unread = [path for path in counts.unread if path not in family.no_cost.split()]
    tokens = to_buckets(counts, family, model, provider, named=named)
    if _is_run_total(usage, family, counts):
        tokens.calls = 0
    reading = Reading(family.name, counts, tokens, [tokens], reported_charge(usage, family, provider))
    if family is families.UNKNOWN and tokens.uncached_input:
        reading.format = "embedding"
    if tokens.uncached_input is None and counts.values.keys().isdisjoint(_TOKENS):
        # The call is billed by other units, such as pages, or has no usage. Either way no token count is missing.
        counts.odd = had_bad_count
        reading.tokens = Usage()
        if counts.values.keys().isdisjoint(_UNITS):
            reading.charged = []
    if family.sums_alike and "raw" not in usage:  # the AI SDK keeps `raw` only for a single call
        reading.may_be_sum = "requests" not in counts.values
    if tokens.cache_write and family.drops_lifetime:
        reading.lifetime_unknown = not any(reading.lifetimes.values())
    if tokens.output and _OUTPUT_KINDS.isdisjoint(counts.values):
        reading.output_kind_unknown = True
        if _makes_images(model):
            _guess_images(reading, family, model)
        elif "-tts" in model:  # it makes nothing but speech
            tokens.parts["output_audio"], reading.output_kind_unknown = tokens.output, False
    _add_named_parts(tokens, usage, model, provider)
    _read_tier_and_region(reading, usage)
    if not _SUB_CALLS.isdisjoint(usage):
        _split_into_sub_calls(reading, usage, family, model, provider)
    if "raw" in usage and isinstance(usage["raw"], dict):
        return with_raw(reading, _read(usage["raw"] | {"raw": None}, model, provider, None))
    return reading


def _counts(usage: dict[str, Any]) -> Counts:
    if "tokens" in usage and _has_billed_tokens(usage):
        usage = usage | {"tokens": None}  # Cohere's `tokens` includes unbilled ones, so it may not replace a billed 0
    if "uncached_input" in usage:
        usage = usage | {"input": None}  # in Tokenbook's own shape, `input` is the whole
    return read_counts(usage)


def _has_billed_tokens(usage: dict[str, Any]) -> bool:
    billed = usage.get("billed_units") or usage.get("billedUnits")
    return isinstance(billed, dict) and billed.get("input_tokens", billed.get("inputTokens")) is not None


def _is_run_total(usage: dict[str, Any], family: Family, counts: Counts) -> bool:
    """Whether it sums an unknown number of calls."""
    if family.run_total or usage.get("run_total"):
        return not counts.values.get("requests")
    # `codex exec` gives a turn's sum in the shape of one call, but with no total.
    return family.name == "codex" and "total" not in counts.values and counts.values.get("input", 0) > _CODEX_WINDOW


def _guess_images(reading: Reading, family: Family, model: str) -> None:
    """An image model's output with no split by modality is taken for pictures, if it is long enough for one."""
    tokens = reading.tokens
    answer = (tokens.output or 0) - tokens.parts.get("reasoning", 0)
    if "gpt-image" in model:  # it makes nothing else
        tokens.parts["output_image"] = answer
        reading.output_kind_unknown = False
    elif answer < _SMALLEST_IMAGE:
        reading.output_kind_unknown = False
    elif family.name != "gemini":  # Gemini itself lists the pictures, and may leave the list out for text
        tokens.parts["output_image"] = answer


@lru_cache(4096)
def _makes_images(model: str) -> bool:
    return bool(re.search(r"(gemini|gpt).*-image|nano-banana", model.lower()))


def _add_named_parts(tokens: Usage, usage: dict[str, Any], model: str, provider: str) -> None:
    """Adds the priced parts that a word in the usage stands for."""
    size = usage.get("search_context_size") or usage.get("searchContextSize")
    if size and (fee := f"request_{size}".lower()) in SIZED_REQUESTS:  # Perplexity's
        tokens.parts[fee] = 1
    if tokens.cache_read and (provider == "dashscope" or "qwen" in model.lower()):
        details = dicts([usage.get("prompt_tokens_details"), usage.get("input_tokens_details")])
        is_marked = any(given.get("cache_type") == "ephemeral" for given in details)
        if is_marked or (provider == "dashscope" and tokens.cache_write):  # its implicit cache reports no writes
            tokens.parts["cache_read_explicit"] = tokens.cache_read


def _read_tier_and_region(reading: Reading, usage: dict[str, Any]) -> None:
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


def _split_into_sub_calls(reading: Reading, usage: dict[str, Any], family: Family, model: str, provider: str) -> None:
    """Prices each listed sub-call alone, such as the compaction and the answer in Anthropic's `iterations`."""
    for key in SUB_CALLS:
        listed = usage.get(key)
        if key == "svg_usage" and isinstance(listed, dict):
            listed = [{name: value for name, value in usage.items() if name not in (*SUB_CALLS, "raw")}, listed]
        if key == "model_usage":
            listed = running_totals.since(usage.get(running_totals.EARLIER), dicts(listed))
        if entries := dicts(listed):
            parts = [_read_sub_call(entry, key, family, model, provider) for entry in entries]
            _take_sub_calls(reading, key, entries, parts, model)


def _read_sub_call(entry: dict[str, Any], key: str, family: Family, model: str, provider: str) -> Reading:
    own_model = entry["model"] if isinstance(entry.get("model"), str) else ""
    if key == "model_usage":  # each entry sums a model's calls
        part = _read(entry | {"run_total": True}, own_model or model, provider, None)
        part.lifetime_unknown = sum(part.lifetimes.values()) < (part.tokens.cache_write or 0)
    elif key == "steps":
        part = _read(entry, own_model or model, provider, None)
    else:
        part = _read(entry, own_model or model, provider, families.BY_NAME.get(SUB_CALLS[key], family))
    for call in part.charged:
        call.model = call.model or own_model
    return part


def _take_sub_calls(
    reading: Reading, key: str, entries: list[dict[str, Any]], parts: list[Reading], model: str
) -> None:
    counts = reading.counts
    for part in parts:
        counts.odd |= part.counts.odd
        counts.unread += [f"{key}.{path}" for path in part.counts.unread]
    reading.compacted |= any(entry.get("type") == "compaction" for entry in entries)
    calls = [call for part in parts for call in part.charged]
    if len({call.model for call in calls}) > sub_calls.MAX_MODELS:
        counts.odd, calls = True, []
    found = sub_calls.add_up(reading.tokens, calls, entries, model) if calls else None
    if not found:
        if key != "iterations" and reading.tokens.calls == 1:
            reading.tokens.calls = 0  # the list is incomplete, and the top level is still a sum
        return
    reading.tokens, reading.charged, reading.summed = found.whole, found.charged, key
    if reading.format == families.UNKNOWN.name:
        reading.format = parts[0].format
    # The top level of an Agent SDK result gives the lifetimes of the main loop's writes.
    all_given = sum(reading.lifetimes.values()) >= (found.whole.cache_write or 0)
    reading.lifetime_unknown = not all_given and any(part.lifetime_unknown for part in parts)
    reading.may_be_sum = False
    reading.output_kind_unknown = any(part.output_kind_unknown for part in parts)
    reading.service_tier = reading.service_tier or parts[-1].service_tier
    reading.region = reading.region or parts[-1].region
    charges = [part.billed for part in parts if part.billed is not None]
    if reading.billed is None and len(charges) == len(parts):
        reading.billed = sum(charges)
