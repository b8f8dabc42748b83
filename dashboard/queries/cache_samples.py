"""Reads the latest calls of many models in one scan, for the diagnoses that need single requests."""

from collections.abc import Collection, Iterable
from datetime import date
from typing import NamedTuple

from dashboard.periods import DAY, local, midnight
from dashboard.queries.cache_traffic import Traffic, requests_by_day
from dashboard.queries.scan import scan
from dashboard.queries.selection import Selection
from ingest.cache.lone_calls import Call
from ingest.columns import duck
from ingest.ledger import store
from ingest.runtime import sql

_CALLS = f"SELECT {', '.join(Call.__struct_fields__)} FROM wanted CROSS JOIN {store.TABLE} WHERE id = k0"


class Sample(NamedTuple):
    """The last `size` calls of a model before a moment, of those that have one of the verdicts."""

    provider: str
    model: str
    verdicts: tuple[str, ...]
    size: int
    until: int
    days: tuple[date, ...]  # that hold those calls, so that the scan can skip the others

    @classmethod
    def of(cls, traffic: Traffic, verdicts: tuple[str, ...], size: int, until: int) -> "Sample":
        requests = requests_by_day(traffic.matching(lambda cell: cell.verdict in verdicts))
        days, found = [], 0
        for day in sorted(requests, reverse=True):
            if midnight(day) < until and found < size:
                days.append(day)
                if midnight(day + DAY) <= until:
                    found += requests[day]
        return cls(traffic.provider, traffic.model, verdicts, size, until, tuple(days))


def read(selection: Selection, samples: Collection[Sample]) -> dict[Sample, list[Call]]:
    """Each sample's calls, oldest first."""
    pks = _primary_keys(selection, [sample for sample in samples if sample.days])
    calls = _calls_at({pk for some in pks.values() for pk in some})
    found = {}
    for sample in samples:
        in_order = sorted(
            (calls[pk] for pk in pks.get(sample, ()) if pk in calls), key=lambda c: (c.timestamp, c.call_id)
        )
        found[sample] = in_order[-sample.size :]
    return found


def selected_among(selection: Selection, calls: Collection[Call]) -> set[int]:
    """The primary keys of those that the filters match."""
    if not calls:
        return set()
    pks, parameters = duck.table_of("calls", {"id": ("BIGINT", [call.id for call in calls])})
    days = {local(call.timestamp).date() for call in calls}
    rows = scan(selection.where("day", *days), f"SELECT id FROM $requests WHERE id IN ({pks})", parameters)
    return {pk for (pk,) in rows}


def _primary_keys(selection: Selection, samples: list[Sample]) -> dict[Sample, list[int]]:
    """With every call that ties for the last place, since only call ids settle that whatever the order of arrival."""
    if not samples:
        return {}
    rows = [(number, each, verdict) for number, each in enumerate(samples) for verdict in each.verdicts]
    wanted, parameters = duck.table_of(
        "wanted",
        {
            "number": ("BIGINT", [number for number, _, _ in rows]),
            "provider": ("VARCHAR", [each.provider or None for _, each, _ in rows]),
            "model": ("VARCHAR", [each.model or None for _, each, _ in rows]),
            "verdict": ("VARCHAR", [verdict or None for _, _, verdict in rows]),
            "size": ("BIGINT", [each.size for _, each, _ in rows]),
            "since": ("BIGINT", [midnight(min(each.days)) for _, each, _ in rows]),
            "until": ("BIGINT", [each.until for _, each, _ in rows]),
        },
    )
    same = " AND ".join(f"found.{name} IS NOT DISTINCT FROM wanted.{name}" for name in ("provider", "model", "verdict"))
    statement = f"""SELECT number, list(id) FROM (
        SELECT number, id FROM $requests found JOIN ({wanted}) wanted ON {same}
        WHERE timestamp >= since AND timestamp < until
        QUALIFY rank() OVER (PARTITION BY number ORDER BY timestamp DESC) <= size
    ) GROUP BY number"""
    found = scan(selection.where("day", *{day for each in samples for day in each.days}), statement, parameters)
    return {samples[number]: pks for number, pks in found}


def _calls_at(pks: Iterable[int]) -> dict[int, Call]:
    calls = (Call(*row) for row in sql.for_each(_CALLS, [(pk,) for pk in pks]))
    return {call.id: call for call in calls}
