"""The copy's columns. Every measure has one of its own name, and a missing value is NULL, never empty text."""

from typing import Any, NamedTuple

from django.db.models import F, Value
from django.db.models.functions import NullIf

from ingest.models.measures import MEASURES
from ingest.models.rollups import MOST_MARKUP
from pricing import causes

MOST_TAG_COLUMNS = 40  # in one file. Its rarer tags share the column `other_tags`, which is slower to read.


class Column(NamedTuple):
    type: str  # in DuckDB
    of_row: Any  # Django's expression over `Request`, or for a derived column DuckDB's


def _number(name: str) -> Column:
    return Column("BIGINT", F(name))


def _text(name: str) -> Column:
    return Column("VARCHAR", NullIf(name, Value("")))


COPIED = {
    **{name: _number(name) for name in ("id", "project_id", "timestamp", "session_pk", "latency_ms", "flags")},
    **{name: _number(name) for name in ("bill", "card", "cache_write_1h", "reasoning")},
    **{name: _text(name) for name in ("provider", "model", "status", "user", "session_id", "verdict", "cause")},
    **{name: Column("BIGINT", measure.of_row) for name, measure in MEASURES.items()},
    "extra_usage": _text("extra_usage"),
    "streamed": Column("BOOLEAN", F("streamed")),
}

_MARKUP = f"""CASE WHEN cause = '{causes.OTHER}' AND cost > 0
    THEN least((billed::HUGEINT * 200 + cost) // (cost::HUGEINT * 2) - 100, {MOST_MARKUP}) END"""

# Worked out by DuckDB, from the columns above, the map `tags` and the table `clock`.
DERIVED = {
    "day": Column("DATE", "clock.day"),  # local
    "hour": Column("BIGINT", "clock.hour"),  # when the local hour began
    "input": Column("BIGINT", "coalesce(uncached_input, 0) + coalesce(cache_read, 0) + coalesce(cache_write, 0)"),
    "markup": Column("BIGINT", _MARKUP),  # as `causes.markup` gives it
    "tag_names": Column("VARCHAR", "to_json(map_keys(tags))"),
}
COLUMNS = COPIED | DERIVED


def tag_names_in(table: str) -> str:
    """A statement that gives `project_id`, a tag's `name`, and some of the `requests` that have it."""
    return f"""SELECT project_id, unnest(from_json(tag_names, '["VARCHAR"]')) AS name, requests
        FROM (SELECT project_id, tag_names, count(*) AS requests FROM {table} GROUP BY ALL)"""
