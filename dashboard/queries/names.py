"""The names and values that a selection's requests have, for filters and groupings to offer."""

from collections import Counter

from dashboard.queries.scan import scan
from dashboard.queries.selection import Selection
from ingest.columns import reading, schema
from ingest.columns.stores import Unavailable
from ingest.models import MonthlyRollup, Project

MOST_NAMES = 500


def tag_names(selection: Selection, limit: int = MOST_NAMES) -> list[str]:
    """The commonest first, and then those that only pruned requests had."""
    counted = schema.tag_names_in("$requests")
    rows = scan(
        selection, f"SELECT name FROM ({counted}) GROUP BY name ORDER BY sum(requests) DESC, name LIMIT {limit:d}"
    )
    return _with_pruned([name for (name,) in rows], selection, limit)


def tag_names_around(selection: Selection, limit: int = MOST_NAMES) -> list[str]:
    """For a page to offer. While ClickHouse is away it offers none, and still shows what the rollups know."""
    try:
        return tag_names_in_files(selection, limit)
    except Unavailable:
        return []


def tag_names_in_files(selection: Selection, limit: int = MOST_NAMES) -> list[str]:
    """As `tag_names` for its projects and about its time, whatever its other filters. It reads no request."""
    counts: Counter[str] = Counter()
    for file in reading.files_during(selection.since, selection.until):
        for project, name, requests in file.contents.names:
            if project in selection.projects:
                counts[name] += requests
    return _with_pruned([name for name, _ in counts.most_common(limit)], selection, limit)


def values_of(selection: Selection, dimension: str, containing: str = "", limit: int = 20) -> list[str]:
    """Of a dimension that is text, in any letter case. The dearest first."""
    statement = f"""SELECT key0 FROM $requests WHERE contains(lower(key0), lower($text))
        GROUP BY key0 ORDER BY sum(spend) DESC, key0 LIMIT {limit:d}"""
    return [value for (value,) in scan(selection, statement, {"text": containing}, [dimension])]


def _with_pruned(names: list[str], selection: Selection, limit: int) -> list[str]:
    return list(dict.fromkeys([*names, *_pruned_tag_names(selection, limit)]))[:limit]


def _pruned_tag_names(selection: Selection, limit: int) -> list[str]:
    """Steps through the index from name to name, since a tag may have any number of values."""
    first, last = selection.dates
    names: list[str] = []
    for project in Project.objects.filter(pk__in=selection.projects, pruned=True):
        rows = MonthlyRollup.objects.filter(project=project, month__range=(first.replace(day=1), last))
        dimensions = rows.order_by("dimension").values_list("dimension", flat=True)
        name = dimensions.first()
        while name and len(names) < limit:
            if name.startswith("tag:"):
                names.append(name.removeprefix("tag:"))
            name = dimensions.filter(dimension__gt=name).first()
    return names
