"""What a request's price depends on beyond its columns, so that it can be priced again without its reports.

Most requests have nothing to add, and store empty text. Those that differ only in their columns store the same text.
"""

from msgspec import Struct, json

from ingest.calls.entry import Entry
from pricing.usage import STANDARD, Terms, Usage

PARTS_WITH_A_COLUMN = ("cache_write_1h", "reasoning")


class Extras(Struct, omit_defaults=True, gc=False):
    tier: str = STANDARD
    region: str = ""
    parts: dict[str, int] = {}  # fees, and slices of a bucket that have no column
    calls: list[Usage] | None = None  # in place of the columns, where those are not one call's charged counts


_NONE = Extras()
_encode = json.Encoder().encode
_decode = json.Decoder(Extras).decode


def pack_extras(entry: Entry, terms: Terms, charged: list[Usage]) -> str:
    """For `Entry.extra_usage`."""
    extras = Extras(terms.service_tier, terms.region)
    if len(charged) != 1 or not _is_in_columns(charged[0], entry):
        extras.calls = charged
    elif parts := charged[0].parts:
        extras.parts = {name: parts[name] for name in sorted(parts) if name not in PARTS_WITH_A_COLUMN}
    return "" if extras == _NONE else _encode(extras).decode()


def unpack_extras(text: str | None) -> Extras:
    return _decode(text) if text else _NONE


def _is_in_columns(usage: Usage, entry: Entry) -> bool:
    return (
        usage.calls == 1
        and not usage.model
        and usage.uncached_input == entry.uncached_input
        and usage.cache_read == entry.cache_read
        and usage.cache_write == entry.cache_write
        and usage.output == entry.output
        and usage.parts.get("cache_write_1h") == entry.cache_write_1h
        and usage.parts.get("reasoning") == entry.reasoning
    )
