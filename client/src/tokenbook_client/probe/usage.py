"""A reply's counts of input, whichever way a relay spells them."""

from dataclasses import dataclass

from ..capture.scrub import Json, fields

_READS = ("cached_tokens", "cache_read_input_tokens", "prompt_cache_hit_tokens")
_WRITES = (
    "cache_creation_input_tokens",
    "cache_write_tokens",
    "cache_creation_tokens",
    "cached_creation_tokens",
    "ephemeral_5m_input_tokens",
)
_DETAILS = ("prompt_tokens_details", "input_tokens_details", "cache_creation")


@dataclass(frozen=True)
class Usage:
    input: int  # all of it, cached or not
    read: int | None  # None where the reply has no such field
    written: int | None

    @property
    def has_cache_fields(self) -> bool:
        return self.read is not None or self.written is not None

    @property
    def uses_cache(self) -> bool:
        return bool(self.read or self.written)


def merged_usage(bodies: list[Json]) -> Json:
    """A stream's counts are cumulative, but relays fill those that a chunk does not have with 0."""
    merged: Json = {}
    for body in bodies:
        for holder in (body, *body.get("choices", ())):
            merged = _overlay(merged, fields(holder).get("usage") or {})
    return merged


def _overlay(earlier: Json, later: Json) -> Json:
    merged = dict(earlier)
    for key, value in later.items():
        if isinstance(value, dict):
            merged[key] = _overlay(dict(fields(earlier.get(key))), value)
        elif value or earlier.get(key) is None:
            merged[key] = value
    return merged


def read_usage(usage: Json, protocol: str) -> Usage | None:
    """None if it counts no input."""
    places = [usage, *(dict(fields(usage.get(name))) for name in _DETAILS)]
    read, written = _largest(places, _READS), _largest(places, _WRITES)
    cached = [read or 0, written or 0]
    stated = _largest([usage], ("prompt_tokens", "input_tokens")) or 0
    # Anthropic's count leaves cached tokens out. So does that of a relay which only renames it.
    excludes_cached = (protocol == "anthropic" and "prompt_tokens" not in usage) or max(cached) > stated
    total = stated + sum(cached) if excludes_cached else stated
    return Usage(total, read, written) if total else None


def _largest(places: list[Json], names: tuple[str, ...]) -> int | None:
    """Relays send several spellings at once, with 0 in those that they do not use."""
    values = [str(place.get(name)).removesuffix(".0") for place in places for name in names]
    return max((int(value) for value in values if value.isdecimal()), default=None)
