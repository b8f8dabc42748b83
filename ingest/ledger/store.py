"""Loads and saves entries."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import starmap
from operator import attrgetter

from django.db.models import QuerySet
from msgspec.structs import astuple

from ingest.calls.entry import COLUMNS, Entry
from ingest.calls.keys import Role
from ingest.models import CallKey, Request
from ingest.runtime import sql
from pricing.card import Card
from pricing.models import RateCard

TABLE = Request._meta.db_table
FIELDS = sql.quoted(COLUMNS, "r.")
_KEYS = CallKey._meta.db_table
_IN_PROJECT = f"SELECT {FIELDS} FROM wanted CROSS JOIN {TABLE} r WHERE r.project_id = (SELECT %s)"
_BY_CALL_ID = f"{_IN_PROJECT} AND r.call_id = k0"
# These repeat the conditions of their partial indexes.
_BY_REQUEST_ID = f"{_IN_PROJECT} AND NOT (r.request_id = r.call_id) AND r.request_id = k0"
_BY_UPSTREAM_ID = f"{_IN_PROJECT} AND NOT (r.upstream_request_id = '') AND r.upstream_request_id = k0"
_BY_KEY = f"SELECT {FIELDS} FROM wanted CROSS JOIN {_KEYS} k CROSS JOIN {TABLE} r WHERE r.id = k.request_pk"


def entries(requests: QuerySet[Request]) -> list[Entry]:
    return list(starmap(Entry, requests.values_list(*COLUMNS)))


def in_time_order(requests: QuerySet[Request], size: int = 2000) -> Iterator[list[Entry]]:
    """Oldest first, a page at a time, holding no transaction open. Give it one project's requests."""
    page = entries(requests.order_by("timestamp", "id")[:size])
    while page:
        last = page[-1]
        timestamp, pk = last.timestamp, last.id
        yield page
        # The newer bound comes first, since a database may seek by the first of two.
        rest = Request.objects.filter(timestamp__gte=timestamp).exclude(timestamp=timestamp, id__lte=pk) & requests
        page = entries(rest.order_by("timestamp", "id")[:size])


def by_call_id(project_id: int, call_ids: Iterable[str]) -> dict[str, Entry]:
    return {entry.call_id: entry for entry in _find(_BY_CALL_ID, project_id, call_ids)}


def by_other_id(project_id: int, ids: Collection[str]) -> list[Entry]:
    """The requests that were reported under one of these ids, where it is not their call id."""
    found = _find(_BY_REQUEST_ID, project_id, ids) + _find(_BY_UPSTREAM_ID, project_id, ids)
    return found + by_key(project_id, Role.ID, ids)


def by_any_id(project_id: int, ids: Collection[str]) -> list[Entry]:
    """A request may come more than once."""
    return [*by_call_id(project_id, ids).values(), *by_other_id(project_id, ids)]


def by_key(project_id: int, role: Role, names: Collection[str], *, just_one: bool = False) -> list[Entry]:
    """The requests that hold one of these keys, or with `just_one` a request for each key."""
    if not (names and _is_used(project_id, role)):
        return []
    if just_one:
        holder = f"SELECT k.request_pk FROM {_KEYS} k WHERE {_holds(role)} LIMIT 1"
        return _find(f"SELECT {FIELDS} FROM wanted CROSS JOIN {TABLE} r WHERE r.id = ({holder})", project_id, names)
    return _find(f"{_BY_KEY} AND {_holds(role)}", project_id, names)


def by_key_and_time(project_id: int, role: Role, spans: list[tuple[str, int, int]]) -> list[Entry]:
    """Each span is a key's name, and the first and last time to look at."""
    statement = f"{_BY_KEY} AND {_holds(role)} AND k.timestamp >= k1 AND k.timestamp <= k2"
    return list(starmap(Entry, sql.for_each(statement, spans, [project_id])))


def reports_between(project_id: int, spans: list[tuple[int, int]]) -> Iterator[tuple[str, int, str]]:
    """The call id, whole input and packed reports of each request in these spans of time."""
    buckets = " + ".join(f"coalesce(r.{name}, 0)" for name in ("uncached_input", "cache_read", "cache_write"))
    statement = f"""SELECT r.call_id, {buckets}, r.reports FROM wanted CROSS JOIN {TABLE} r
        WHERE r.project_id = (SELECT %s) AND r.timestamp >= k0 AND r.timestamp <= k1"""
    return sql.for_each(statement, spans, [project_id])


def keys_in_use(project_id: int, role: Role, names: Collection[str]) -> set[str]:
    """Those of these keys that some request holds."""
    if not (names and _is_used(project_id, role)):
        return set()
    statement = f"SELECT k0 FROM wanted WHERE EXISTS (SELECT 1 FROM {_KEYS} k WHERE {_holds(role)})"
    return {name for (name,) in sql.for_each(statement, [(name,) for name in names], [project_id])}


def _is_used(project_id: int, role: Role) -> bool:
    """Most projects never use most roles, and this spares them a lookup for each key."""
    statement = f"SELECT 1 FROM {_KEYS} WHERE project_id = (SELECT %s) AND role = %s ORDER BY name LIMIT 1"
    return bool(sql.query(statement, [project_id, role.value]))


def _holds(role: Role) -> str:
    return f"k.project_id = (SELECT %s) AND k.role = '{role}' AND k.name = k0"


def _find(statement: str, project_id: int, names: Iterable[str]) -> list[Entry]:
    return list(starmap(Entry, sql.for_each(statement, [(name,) for name in names], [project_id])))


def add(new: Sequence[Entry]) -> None:
    sql.insert(Request, COLUMNS, list(map(astuple, new)))


def update(pairs: Sequence[tuple[Entry, Entry]]) -> None:
    """Sets only the columns that some entry changed, which spares the other columns' indexes."""
    if not pairs:
        return
    before, after = [astuple(old) for old, _ in pairs], [astuple(new) for _, new in pairs]
    columns = zip(COLUMNS, zip(*before, strict=True), zip(*after, strict=True), strict=True)
    if changed := [name for name, old, new in columns if old != new]:
        values = attrgetter(*changed, "id")
        sql.update(Request, tuple(changed), [values(new) for _, new in pairs])


def save_cards(cards: dict[int, Card]) -> None:
    sql.insert(RateCard, ("id", "text"), [(card_id, cards[card_id].text) for card_id in sorted(cards)], "DO NOTHING")
