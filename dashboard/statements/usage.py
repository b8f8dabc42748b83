"""Sums the requests of a statement's months, with those that were pruned."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import date
from itertools import chain, islice

from django.db.models import QuerySet, Sum

from dashboard.queries import rollups
from dashboard.queries.scan import fill, scan
from dashboard.queries.selection import Selection
from ingest.calls import flags
from ingest.columns import duck
from ingest.ledger import pruned_usage
from ingest.ledger.statement_months import StatementMonths, month_after
from ingest.models import DailyRollup, PrunedUsage, Request, measures
from ingest.models.statements import BUCKET_COSTS, STATED_MEASURES
from ingest.runtime import sql
from pricing.items import BUCKETS

_ROWS_PER_LOAD = 20_000
_SUMS = (*STATED_MEASURES, "assumed_requests")
_ASSUMED = f"sum(CASE WHEN flags & {flags.ASSUMED_RATE:d} <> 0 THEN requests ELSE 0 END)"
Sums = dict[tuple[int, str], Counter[str]]  # by project and provider


def month_number(month: date) -> int:
    """How tables and stored files name a month: 202605 for May 2026."""
    return month.year * 100 + month.month


def by_provider(calendar: StatementMonths, months: Sequence[date], projects: Collection[int]) -> dict[date, Sums]:
    """The rollups serve the months that run from midnight to midnight, unless the column copy is quicker."""
    summed = [m for m in months if calendar.is_regular(m) and rollups.are_quicker(selection(calendar, [m], projects))]
    others = [month for month in months if month not in summed]
    pruned = _pruned(months, projects, "model").values_list("month", "project_id", "provider")
    rows = chain(
        *(_from_rollups(month, projects) for month in summed),
        _from_copy(calendar, others, projects) if others else (),
        pruned.annotate(*(Sum(name) for name in _SUMS)),
    )
    found: dict[date, Sums] = {month: defaultdict(Counter) for month in months}
    for month, project, provider, *sums in rows:
        found[month][project, provider].update(dict(zip(_SUMS, map(int, sums), strict=True)))
    return found


def _from_rollups(month: date, projects: Collection[int]) -> Iterator[sql.Row]:
    """In plain SQL, since a statement may ask for years of months, and the ORM would take longer than the query."""
    sums = ", ".join(f'sum("{name}")' for name in STATED_MEASURES)
    statement = f"""SELECT project_id, provider, {sums}, {_ASSUMED} FROM {DailyRollup._meta.db_table}
        WHERE project_id IN ({duck.numbers(projects)}) AND day >= %s AND day < %s AND NOT pruned GROUP BY 1, 2"""
    for row in sql.query(statement, [month.isoformat(), month_after(month).isoformat()]):
        yield month, *row


def _from_copy(calendar: StatementMonths, months: Sequence[date], projects: Collection[int]) -> Iterator[sql.Row]:
    numbered = {month_number(month): month for month in months}
    statement = f"""SELECT {_keys(calendar, months)}, {_sums(STATED_MEASURES)}, {_ASSUMED}
        FROM $requests WHERE {_during(calendar, months)} GROUP BY ALL"""
    for number, *row in scan(selection(calendar, months, projects), statement):
        yield numbered[number], *row


def fill_groups(
    cursor: duck.Cursor,
    calendar: StatementMonths,
    months: Sequence[date],
    projects: Collection[int],
    dimension: str,
    names: Sequence[str],
) -> None:
    """Makes the table `groups`: a row for each origin, project, biller and value, with the sums that `names` lists."""
    statement = f"""SELECT {_keys(calendar, months)}, key0::VARCHAR AS value, {_sums(names)}
        FROM $requests WHERE {_during(calendar, months)} GROUP BY ALL"""
    fill(cursor, "groups", selection(calendar, months, projects), statement, [dimension])

    everything = _pruned(months, projects, "model")
    if everything.exists():
        # The requests that lack a value are all of them, less those that have one.
        cursor.run("CREATE TEMP TABLE pruned AS FROM groups LIMIT 0")
        _load(cursor, everything, names)
        cursor.run("INSERT INTO groups SELECT * REPLACE (NULL AS value) FROM pruned; DELETE FROM pruned")
        _load(cursor, _pruned(months, projects, dimension).exclude(value=""), names)
        negated = ", ".join(f"-{name} AS {name}" for name in names)
        cursor.run(f"""CREATE OR REPLACE TEMP TABLE groups AS SELECT origin, project, biller, value, {_sums(names)}
            FROM (FROM groups UNION ALL FROM pruned UNION ALL SELECT * REPLACE (NULL AS value, {negated}) FROM pruned)
            GROUP BY ALL; DROP TABLE pruned""")


def bucket_costs(calendar: StatementMonths, month: date, project: int) -> dict[str, dict[str, measures.Amounts]]:
    """By provider and model, the list cost in each of `BUCKETS`. Only the database has a request's cost lines."""
    found: dict[str, dict[str, measures.Amounts]] = defaultdict(lambda: defaultdict(lambda: [0] * len(BUCKETS)))
    bounds = {"timestamp__gte": calendar.start(month), "timestamp__lt": calendar.end(month)}
    requests = Request.objects.filter(project_id=project, **bounds).values_list("provider", "model", "lines")
    rows = requests.iterator(_ROWS_PER_LOAD)
    while page := list(islice(rows, _ROWS_PER_LOAD)):
        parts = defaultdict(list)
        for provider, model, lines in page:
            parts[provider, model].append(pruned_usage.bucket_costs(lines))
        for (provider, model), costs in parts.items():
            found[provider][model] = measures.add([found[provider][model], *costs])
    for provider, model, *sums in _pruned([month], [project], "model").values_list("provider", "value", *BUCKET_COSTS):
        found[provider][model] = measures.add([found[provider][model], sums])
    return found


def selection(calendar: StatementMonths, months: Sequence[date], projects: Collection[int]) -> Selection:
    """From the first of the months to the last."""
    return Selection(tuple(projects), calendar.start(months[0]), calendar.end(months[-1]))


def _during(calendar: StatementMonths, months: Sequence[date]) -> str:
    return " OR ".join(f"timestamp >= {calendar.start(m):d} AND timestamp < {calendar.end(m):d}" for m in months)


def _keys(calendar: StatementMonths, months: Sequence[date]) -> str:
    origins = " ".join(f"WHEN timestamp < {calendar.end(month):d} THEN {month_number(month)}" for month in months)
    return f"CASE {origins} END AS origin, project_id AS project, coalesce(provider, '') AS biller"


def _sums(names: Sequence[str]) -> str:
    return ", ".join(f"coalesce(sum({name}), 0)::BIGINT AS {name}" for name in names)


def _pruned(months: Sequence[date], projects: Collection[int], dimension: str) -> QuerySet[PrunedUsage]:
    return PrunedUsage.objects.filter(project_id__in=projects, dimension=dimension, month__in=months)


def _load(cursor: duck.Cursor, pruned: QuerySet[PrunedUsage], names: Sequence[str]) -> None:
    types = {"month": "DATE", "project_id": "BIGINT", "provider": "VARCHAR", "value": "VARCHAR"}
    types |= dict.fromkeys(names, "BIGINT")
    rows = pruned.values_list(*types).iterator(_ROWS_PER_LOAD)
    while page := list(islice(rows, _ROWS_PER_LOAD)):
        columns = {name: (kind, values) for (name, kind), *values in zip(types.items(), *page, strict=True)}
        table, parameters = duck.table_of("page", columns)
        numbered = "year(month) * 100 + month(month) AS month"
        cursor.run(f"INSERT INTO pruned SELECT * REPLACE ({numbered}) FROM ({table})", parameters)
