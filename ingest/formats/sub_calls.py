"""Sums the sub-calls that a usage object lists, such as Anthropic's `iterations`.

Each is priced alone: the top level may leave some out, and their sum may cross a long-context threshold that none does.
"""

from typing import Any, NamedTuple

from ingest.formats.buckets import LONG_LIFETIMES
from pricing.items import BUCKETS, ITEMS
from pricing.usage import Usage

MAX_MODELS = 16  # in one call; finding a new model's price is slow


class SubCalls(NamedTuple):
    whole: Usage
    charged: list[Usage]


def add_up(top: Usage, calls: list[Usage], entries: list[dict[str, Any]], model: str) -> SubCalls | None:
    """Sums the calls that were read from `entries`. None if they come to less than `top`, the usage's top level."""
    calls = sorted(calls, key=lambda call: call.model not in ("", model))  # the call's own model gives its rate card
    _assign_lifetimes(top, calls)
    whole = _sum(calls)
    if whole.input + (whole.output or 0) < top.input + (top.output or 0):
        return None
    if "reasoning" in top.parts:
        reasoning = max(top.parts["reasoning"], whole.parts.get("reasoning", 0))
        whole.parts["reasoning"] = min(reasoning, whole.output or 0)

    if any(entry.get("type") == "fallback_message" for entry in entries):
        calls = [call for call in calls if call.output]  # an attempt that was declined with no output is free
    if fees := _unlisted_fees(top, whole):
        calls.append(Usage(parts=fees))
    return SubCalls(whole, calls or [Usage()])


def _unlisted_fees(top: Usage, listed: Usage) -> dict[str, int]:
    left = {name: count - listed.parts.get(name, 0) for name, count in top.parts.items() if not ITEMS[name].bucket}
    return {name: count for name, count in left.items() if count > 0}


def _assign_lifetimes(top: Usage, calls: list[Usage]) -> None:
    """Shares out the top level's long-lived cache writes among sub-calls that give no lifetime.

    In Anthropic's stream the first event says that 900 tokens were written for an hour, and the last lists the calls.
    """
    for name in LONG_LIFETIMES:
        left = top.parts.get(name)
        if left and not any(name in call.parts for call in calls):
            for call in calls:
                call.parts[name] = min(left, call.cache_write or 0)
                left -= call.parts[name]


def _sum(calls: list[Usage]) -> Usage:
    whole = Usage()
    for call in calls:
        for bucket in BUCKETS:
            count = getattr(call, bucket)
            if count is not None:
                setattr(whole, bucket, (getattr(whole, bucket) or 0) + count)
        for name, count in call.parts.items():
            whole.parts[name] = whole.parts.get(name, 0) + count
    return whole
