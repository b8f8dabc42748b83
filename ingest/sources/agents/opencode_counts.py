"""opencode's five counts have been separate since 1.3.16. Before that, some were a part of others."""

import re
from typing import Any, NamedTuple

from ingest.sources.agents.counts import whole_number
from ingest.times import parse_time

Version = tuple[int, ...]
_INPUT_WITHOUT_CACHE = (1, 0, 62)
_OUTPUT_WITHOUT_REASONING = (1, 3, 16)
_CACHE_TWICE = ((1, 3, 4), (1, 3, 5))  # they left the cache in Claude's input, and so twice in the total
_RELEASED = {_OUTPUT_WITHOUT_REASONING: "2026-04-06", _INPUT_WITHOUT_CACHE: "2025-11-13"}
_CLAUDES_PROTOCOL = ("anthropic", "amazon-bedrock", "google-vertex-anthropic")
_GEMINIS_PROTOCOL = ("google", "google-vertex")
_RELEASE = re.compile(r"(\d{1,6})\.(\d{1,6})\.(\d{1,6})").fullmatch


class Counts(NamedTuple):
    input: int
    output: int
    reasoning: int
    read: int
    write: int


def has_counts(tokens: object) -> bool:
    return isinstance(tokens, dict) and any(_as_given(tokens))


def counts_of(tokens: dict[str, Any]) -> Counts:
    """One that is no whole number is 0 here, and flags the call when it is priced."""
    return Counts(*(whole_number(count) or 0 for count in _as_given(tokens)))


def _as_given(tokens: dict[str, Any]) -> tuple[Any, ...]:
    cache = tokens["cache"] if isinstance(tokens.get("cache"), dict) else {}
    return tokens.get("input"), tokens.get("output"), tokens.get("reasoning"), cache.get("read"), cache.get("write")


def version_of(named: object, time: int | None) -> Version:
    """The version that began the session or, if that is unknown, one that was current at the time."""
    if release := _RELEASE(str(named)):
        return tuple(map(int, release.groups()))
    for version, day in _RELEASED.items():
        if not time or time >= (parse_time(day) or 0):
            return version
    return (0,)


def separate(tokens: dict[str, Any], version: Version, provider: str) -> dict[str, Any]:
    """The same counts, with no token in two of them. A later version may have continued the session."""
    counts, total, usage = counts_of(tokens), whole_number(tokens.get("total")), dict(tokens)
    if _input_has_cache(counts, total, version, provider):
        usage["input"] = counts.input - counts.read - counts.write
        usage.pop("total", None)
    if _output_has_reasoning(counts, total, version, provider):
        usage["output"] = counts.output - counts.reasoning
    return usage


def _input_has_cache(counts: Counts, total: int | None, version: Version, provider: str) -> bool:
    if not 0 < counts.read + counts.write <= counts.input:
        return False
    if provider in _CLAUDES_PROTOCOL:
        return version in _CACHE_TWICE
    return version < _INPUT_WITHOUT_CACHE and not total


def _output_has_reasoning(counts: Counts, total: int | None, version: Version, provider: str) -> bool:
    if not 0 < counts.reasoning <= counts.output:
        return False
    if total:
        return total == sum(counts) - counts.reasoning
    return version < _OUTPUT_WITHOUT_REASONING and provider not in _GEMINIS_PROTOCOL
