"""Sums of calls, as the `result` line of `claude -p` gives them."""

from typing import Any

from ingest.sources.agents.claude_message import count, input_of
from ingest.sources.agents.counts import counts_in

Totals = dict[str, int]  # by a count's path in Anthropic's usage
_PATHS = {
    "inputTokens": "input_tokens",
    "outputTokens": "output_tokens",
    "cacheReadInputTokens": "cache_read_input_tokens",
    "cacheCreationInputTokens": "cache_creation_input_tokens",
    "cacheCreationEphemeral5mInputTokens": "cache_creation.ephemeral_5m_input_tokens",
    "cacheCreationEphemeral1hInputTokens": "cache_creation.ephemeral_1h_input_tokens",
    "webSearchRequests": "server_tool_use.web_search_requests",
    "thinkingTokens": "output_tokens_details.thinking_tokens",
}
_NOT_COUNTS = ("costUSD", "contextWindow", "maxOutputTokens")  # the cost is an estimate


def from_model_usage(entry: dict[str, Any]) -> Totals:
    """A count that is not known here keeps its name, and so is flagged as unread."""
    return {_PATHS.get(name, name): n for name, n in counts_in(entry).items() if name not in _NOT_COUNTS}


def from_usage(usage: dict[str, Any]) -> Totals:
    totals = counts_in(usage)
    for name, value in usage.items():
        if isinstance(value, dict):
            totals |= {f"{name}.{inner}": n for inner, n in counts_in(value).items()}
    return totals


def to_usage(totals: Totals) -> dict[str, Any]:
    usage: dict[str, Any] = {}
    for path, n in totals.items():
        name, _, inner = path.partition(".")
        if not inner:
            usage[name] = n
        elif n and isinstance(usage.setdefault(name, {}), dict):
            usage[name][inner] = n
    lifetimes = usage.get("cache_creation")
    if isinstance(lifetimes, dict) and sum(lifetimes.values()) != count(usage, "cache_creation_input_tokens"):
        del usage["cache_creation"]  # only some of the calls gave theirs
    return usage


def plus(a: Totals, b: Totals) -> Totals:
    return {name: a.get(name, 0) + b.get(name, 0) for name in a | b}


def minus(a: Totals, b: Totals) -> Totals:
    return {name: max(n - b.get(name, 0), 0) for name, n in a.items()}


def size(totals: Totals) -> tuple[int, int]:
    return input_of(totals), totals.get("output_tokens", 0)
