"""A request's labels, such as ("user", "ada"), and the hashes that labels and series are known by."""

from collections.abc import Sequence
from functools import lru_cache

from msgspec import json

from ingest.calls.entry import Entry
from ingest.models.rollups import MOST_MARKUP
from pricing import causes
from pricing.card import fingerprint


@lru_cache(65_536)
def label_id(project_id: int, *values: str | int) -> int:
    """The hash is stored, so it must never change. A boolean counts as the 0 or 1 that SQLite gives back."""
    plain = [int(value) if isinstance(value, bool) else value for value in values]
    return fingerprint(json.encode([project_id, *plain]))


def labels_of(entry: Entry) -> Sequence[tuple[str, str]]:
    """Its tags, its user even if it has none, and the markup that it was billed at."""
    labels = (*_tag_labels(entry.tags), ("user", entry.user))
    if entry.cause == causes.OTHER and entry.cost and entry.billed_cost is not None:
        percent = min(causes.markup(entry.billed_cost, entry.cost), MOST_MARKUP)
        return (*labels, (f"markup:{entry.provider}", str(percent)))
    return labels


@lru_cache(4096)
def _tag_labels(tags: str) -> tuple[tuple[str, str], ...]:
    return tuple((f"tag:{name}", value) for name, value in json.decode(tags or "{}").items())
