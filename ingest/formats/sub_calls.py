"""Usage that lists sub-calls. Its top level may omit some, and one tier for their sum would be wrong."""

from typing import Any, NamedTuple

from ingest.formats.buckets import LONG_LIFETIMES, to_buckets
from ingest.formats.counts import read_counts
from ingest.formats.families import Family
from pricing.items import BUCKETS, ITEMS
from pricing.usage import Usage

_MAX_MODELS = 16  # in one call; finding a new model's price is slow


class SubCalls(NamedTuple):
    whole: Usage
    charged: list[Usage]
    odd: bool


def read_sub_calls(top: Usage, entries: list[dict[str, Any]], family: Family, model: str, provider: str) -> SubCalls:
    """The top level stands if the list leaves some calls out."""
    if len({str(entry.get("model")) for entry in entries}) > _MAX_MODELS:
        return SubCalls(top, [top], odd=True)
    calls, odd = [], False
    for entry in entries:
        counts = read_counts(entry)
        calls.append(call := to_buckets(counts, family, model, provider, named=False))
        call.model = entry["model"] if isinstance(entry.get("model"), str) else ""
        odd |= counts.odd
    _share_lifetimes(top, calls)
    whole = _sum(calls)
    if whole.input + (whole.output or 0) < top.input + (top.output or 0):
        return SubCalls(top, [top], odd)
    if "reasoning" in top.parts:
        whole.parts["reasoning"] = min(max(top.parts["reasoning"], whole.parts.get("reasoning", 0)), whole.output or 0)

    if any(entry.get("type") == "fallback_message" for entry in entries):
        calls = [call for call in calls if call.output]  # an attempt that was declined with no output is free
    calls.sort(key=lambda call: call.model not in ("", model))  # the call's own model gives its rate card
    if fees := {name: count for name, count in top.parts.items() if not ITEMS[name].bucket}:
        calls.append(Usage(parts=fees))
    return SubCalls(whole, calls or [Usage()], odd)


def _share_lifetimes(top: Usage, calls: list[Usage]) -> None:
    """A stream's last event lists the sub-calls, but may leave the lifetime of their writes to its first."""
    for name in LONG_LIFETIMES:
        if (left := top.parts.get(name)) and not any(name in call.parts for call in calls):
            for call in calls:
                call.parts[name] = min(left, call.cache_write or 0)
                left -= call.parts[name]


def _sum(calls: list[Usage]) -> Usage:
    whole = Usage()
    for call in calls:
        for bucket in BUCKETS:
            if (count := getattr(call, bucket)) is not None:
                setattr(whole, bucket, (getattr(whole, bucket) or 0) + count)
        for name, count in call.parts.items():
            whole.parts[name] = whole.parts.get(name, 0) + count
    return whole
