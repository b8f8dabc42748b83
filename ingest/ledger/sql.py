"""Statements over many rows at once: the only place where SQLite and PostgreSQL differ.

The ORM spends more on each row than the whole budget for an event.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain
from typing import Any

from django.db import connection
from django.db.models import Model
from msgspec import json

Row = Sequence[Any]
_GROUP = 20
_LOOKUP_SIZE = 2000  # keeps a statement within SQLite's limit on parameters


def quoted(columns: Sequence[str], prefix: str = "") -> str:
    return ", ".join(f'{prefix}"{column}"' for column in columns)


def query(statement: str, params: Row = ()) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(statement, params)
        return cursor.fetchall() if cursor.description else []


def insert(model: type[Model], columns: tuple[str, ...], rows: Sequence[Row], conflict: str = "") -> None:
    """`conflict` follows ON CONFLICT."""
    if not rows:
        return
    target = f"{model._meta.db_table} ({quoted(columns)})"
    tail = f"ON CONFLICT {conflict}" if conflict else ""
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            # Several rows to a statement share its fixed costs. OR FAIL spares it a journal of its own.
            whole = len(rows) - len(rows) % _GROUP
            groups = [list(chain.from_iterable(rows[n : n + _GROUP])) for n in range(0, whole, _GROUP)]
            for count, values in ((_GROUP, groups), (1, rows[whole:])):
                if values:
                    cursor.executemany(f"INSERT OR FAIL INTO {target} {_values(count, len(columns))} {tail}", values)
        elif conflict:
            cursor.execute(f"INSERT INTO {target} {_from_json(_types(model, columns))} {tail}", [_as_json(rows)])
        else:
            with connection.wrap_database_errors, cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)


def replace(model: type[Model], columns: tuple[str, ...], rows: Sequence[Row], changing: Sequence[str]) -> None:
    """Inserts rows, or sets the `changing` columns of those whose id exists."""
    insert(model, columns, rows, "(id) DO UPDATE SET " + ", ".join(f'"{c}" = excluded."{c}"' for c in changing))


def delete(model: type[Model], columns: tuple[str, ...], keys: Sequence[Row]) -> None:
    if not keys:
        return
    table = model._meta.db_table
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.executemany(f"DELETE FROM {table} WHERE " + " AND ".join(f'"{c}" = %s' for c in columns), keys)
        else:
            wanted = _from_json(_types(model, columns))
            cursor.execute(f"DELETE FROM {table} WHERE ({quoted(columns)}) IN ({wanted})", [_as_json(keys)])


def for_each(statement: str, keys: Sequence[Row], params: Row = ()) -> Iterator[Any]:
    """Runs a query that reads the table `wanted`, whose rows are `keys` and whose columns are k0, k1 and so on.

    Write it as `wanted CROSS JOIN`, which keeps SQLite from choosing another order. PostgreSQL runs it once for each
    key, so it is an index lookup whatever the statistics say. Give a project as `(SELECT %s)`: PostgreSQL would take
    one that is newer than its statistics for empty, and read all its rows through any index.
    """
    for start in range(0, len(keys), _LOOKUP_SIZE):
        chunk = keys[start : start + _LOOKUP_SIZE]
        width = len(chunk[0])
        names = ", ".join(f"k{n}" for n in range(width))
        if connection.vendor == "sqlite":
            source = _values(len(chunk), width)
            values = [value for key in chunk for value in key]
            yield from query(f"WITH wanted ({names}) AS ({source}) {statement}", [*values, *params])
        else:
            source = _from_json(tuple("bigint" if isinstance(value, int) else "text" for value in chunk[0]))
            each = f"WITH wanted ({names}) AS (SELECT keys.*) {statement} OFFSET 0"
            whole = f"SELECT found.* FROM ({source} OFFSET 0) keys, LATERAL ({each}) found"
            yield from query(whole, [_as_json(chunk), *params])


def new_ids(model: type[Model], count: int) -> Sequence[int]:
    """Ids for rows that the caller will insert while it holds the write lock."""
    table = model._meta.db_table
    if not count:
        return []
    if connection.vendor == "sqlite":
        last = query("SELECT max(seq) FROM sqlite_sequence WHERE name = %s", [table])[0][0] or 0
        return range(last + 1, last + 1 + count)
    return query(f"SELECT array_agg(nextval('{table}_id_seq')) FROM generate_series(1, %s)", [count])[0][0]


def _values(count: int, width: int) -> str:
    return "VALUES " + ",".join([f"({','.join(['%s'] * width)})"] * count)


def _as_json(rows: Sequence[Row]) -> str:
    return json.encode(rows).decode()


@cache
def _from_json(types: tuple[str, ...]) -> str:
    fields = ", ".join(f"(item->>{n})::{kind}" for n, kind in enumerate(types))
    return f"SELECT {fields} FROM jsonb_array_elements(%s::jsonb) AS item"


@cache
def _types(model: type[Model], columns: tuple[str, ...]) -> tuple[str, ...]:
    fields = {field.column: field for field in model._meta.concrete_fields}
    return tuple(str(fields[column].cast_db_type(connection)) for column in columns)
