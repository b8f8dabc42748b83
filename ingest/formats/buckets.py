"""Turns a payload's overlapping counts into disjoint buckets."""

import re
from functools import lru_cache

from ingest.formats.aliases import PARTS
from ingest.formats.counts import Counts
from ingest.formats.families import Family
from pricing.usage import Usage

_PARTS = frozenset(PARTS) - {"reasoning"}
LONG_LIFETIMES = ("cache_write_1h", "cache_write_12h")
_LIFETIMES = ("cache_write_5m", "cache_write_30m", *LONG_LIFETIMES)
_MODALITIES = [(f"input_{kind}", f"cache_read_{kind}") for kind in ("audio", "image", "video")]


def to_buckets(counts: Counts, family: Family, model: str, provider: str, *, named: bool) -> Usage:
    """Sets `counts.odd` if the counts contradict one another. `named`: the sender chose the family."""
    total = counts.values.get("total") if family.total_adds_up else None
    usage = _as_reported(counts, family, total, _embeds(model, provider))
    reasoning = counts.values.get("reasoning")
    cached = (usage.cache_read or 0) + (usage.cache_write or 0)
    cache_beside, reasoning_beside = family.cache_beside, family.reasoning_beside

    given, output = usage.uncached_input, usage.output
    left = total - (given or 0) - (output or 0) if total else 0
    unexplained = left - cached * cache_beside - (reasoning or 0) * reasoning_beside if total else 0
    if given is None or output is None:
        if total and unexplained >= 0 and given != output:
            usage.uncached_input, usage.output = (unexplained, output) if given is None else (given, unexplained)
        else:
            counts.odd = True
    elif unexplained:
        if not named and (other := _other_way(left, given, cached, reasoning or 0, family)):
            cache_beside, reasoning_beside = other
        elif unexplained > 0 and not reasoning and _hides_thinking(family, model, provider):
            reasoning, reasoning_beside = unexplained, True
        else:
            counts.odd |= family.name != "gemini_interactions"  # its total also covers internal tokens

    if cached and not cache_beside:
        _take_cache_out(usage, counts)
    if reasoning and not reasoning_beside and reasoning > (usage.output or 0):
        counts.odd = True
        reasoning, reasoning_beside = (None, False) if total else (reasoning, True)
    if reasoning and reasoning_beside:
        usage.output = (usage.output or 0) + reasoning
    usage.parts = _parts(counts.values, usage.cache_write or 0, reasoning)
    return usage


def _as_reported(counts: Counts, family: Family, total: int | None, embedding: bool) -> Usage:
    """The four counts as given, with 0 for those that the provider leaves out by design."""
    values = counts.values
    given, output = values.get("input"), values.get("output")
    read, write = values.get("cache_read") if family.reads_cache else None, _written(counts)
    if "extra_input" in values:
        given = (given or 0) + values["extra_input"]
    if embedding or (output is None and total and total == given and not family.omits_zero_output):
        return Usage(given or total or given, read or None, write or None, output or 0)
    if read is None and family.omits_zero_read:
        read = 0
    if output is None and family.omits_zero_output:
        output = 0
    return Usage(given, read, write, output, calls=values.get("requests") or 1)


def _written(counts: Counts) -> int | None:
    """LangChain zeroes the write count when it splits it by lifetime."""
    values = counts.values
    write = values.get("cache_write")
    if values.keys().isdisjoint(_LIFETIMES):
        return write
    split = [values[name] for name in _LIFETIMES if name in values]
    if write:
        counts.odd |= sum(split) > write
        return write
    return sum(split) if any(split) else write


def _other_way(left: int, given: int, cached: int, reasoning: int, family: Family) -> tuple[bool, bool] | None:
    """Which of cache and reasoning must be beside the totals for the payload's own total to add up."""
    for cache_beside in (family.cache_beside, not family.cache_beside):
        for reasoning_beside in (family.reasoning_beside, not family.reasoning_beside):
            fits = cache_beside or cached <= given or not family.cache_beside
            if fits and left == cached * cache_beside + reasoning * reasoning_beside:
                return cache_beside, reasoning_beside
    return None


def _take_cache_out(usage: Usage, counts: Counts) -> None:
    given, read, write = usage.uncached_input, usage.cache_read or 0, usage.cache_write or 0
    if given is None:
        return
    if read + write > given:
        counts.odd = True
        if max(read, write) > given:
            return  # a part cannot exceed its whole, so they were beside it
        usage.cache_write = write = 0 if write == read else given - read  # equal counts are the same tokens
    usage.uncached_input = given - read - write


def _parts(values: dict[str, int], write: int, reasoning: int | None) -> dict[str, int]:
    parts = {}
    if present := _PARTS.intersection(values):
        parts = {name: values[name] for name in sorted(present) if values[name]}
        for whole, cached in _MODALITIES:
            if whole in parts:  # a modality's input count includes its cached tokens
                parts[whole] = max(parts[whole] - values.get(cached, 0), 0)
    for name in LONG_LIFETIMES:
        if name in values:
            parts[name] = min(values[name], write)
            write -= parts[name]
    if reasoning is not None:
        parts["reasoning"] = reasoning
    return parts


@lru_cache(4096)
def _embeds(model: str, provider: str) -> bool:
    return provider in ("voyageai", "jina") or bool(re.search(r"embed|rerank|voyage|\bbge-|\be5-", model.lower()))


def _hides_thinking(family: Family, model: str, provider: str) -> bool:
    """Their OpenAI-compatible endpoints may show thinking only as what the total has left over."""
    theirs = "gemini" in model or "grok" in model or (provider in ("google", "x-ai") and "claude" not in model)
    return theirs and not family.omits_zero_output
