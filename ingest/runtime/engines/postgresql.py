from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cache
from typing import Any

from django.db import Error, connection
from django.db.models import Model

from ingest.runtime.engines.base import Engine, Row, as_json, query, quoted

_PROGRAM_LIMIT_EXCEEDED = "54"  # the class of error codes for a value that is too large to index
_CORRUPTED = ("XX001", "XX002")  # a table, an index


class PostgreSQL(Engine):
    is_a_file = False
    begin_snapshot = "BEGIN ISOLATION LEVEL REPEATABLE READ"
    lock_row = "FOR NO KEY UPDATE"
    json_array = "json_agg(%(expressions)s)::text"

    def insert(self, model: type[Model], columns: tuple[str, ...], rows: Sequence[Row], on_conflict: str) -> None:
        target = f"{model._meta.db_table} ({quoted(columns)})"
        if on_conflict:  # which COPY cannot do
            query(f"INSERT INTO {target} {_from_json(_types(model, columns))} {on_conflict}", [as_json(rows)])
            return
        with (
            connection.cursor() as cursor,
            connection.wrap_database_errors,
            cursor.copy(f"COPY {target} FROM STDIN") as copy,
        ):
            for row in rows:
                copy.write_row(row)

    def update(self, model: type[Model], columns: tuple[str, ...], rows: Sequence[Row]) -> None:
        table, given = model._meta.db_table, (*columns, "id")
        source = f"({_from_json(_types(model, given))}) AS given ({quoted(given)})"
        assignments = ", ".join(f'"{column}" = given."{column}"' for column in columns)
        query(f"UPDATE {table} SET {assignments} FROM {source} WHERE {table}.id = given.id", [as_json(rows)])

    def delete(self, model: type[Model], columns: tuple[str, ...], keys: Sequence[Row]) -> None:
        wanted = _from_json(_types(model, columns))
        query(f"DELETE FROM {model._meta.db_table} WHERE ({quoted(columns)}) IN ({wanted})", [as_json(keys)])

    def for_each(self, statement: str, keys: Sequence[Row], params: Row) -> list[Any]:
        """Runs the statement once for each key, so that it is an index lookup whatever the statistics say."""
        names = ", ".join(f"k{n}" for n in range(len(keys[0])))
        source = _from_json(tuple("bigint" if isinstance(value, int) else "text" for value in keys[0]))
        each = f"WITH wanted ({names}) AS (SELECT keys.*) {statement} OFFSET 0"
        return query(f"SELECT found.* FROM ({source} OFFSET 0) keys, LATERAL ({each}) found", [as_json(keys), *params])

    def new_ids(self, model: type[Model], count: int) -> Sequence[int]:
        sequence = f"{model._meta.db_table}_id_seq"
        ((ids,),) = query(f"SELECT array_agg(nextval('{sequence}')) FROM generate_series(1, %s)", [count])
        return ids

    def write_queue(self) -> AbstractContextManager[object]:
        return nullcontext()

    def batch_queue(self) -> AbstractContextManager[object]:
        return nullcontext()

    @contextmanager
    def named_lock(self, name: str, *, wait: bool) -> Iterator[bool]:
        if wait:
            query("SELECT pg_advisory_lock(hashtextextended(%s, 0))", [name])
            held = True
        else:
            ((held,),) = query("SELECT pg_try_advisory_lock(hashtextextended(%s, 0))", [name])
        try:
            yield held
        finally:
            if held:
                with suppress(Error):  # a broken connection has freed it already
                    query("SELECT pg_advisory_unlock(hashtextextended(%s, 0))", [name])

    def is_past_a_limit(self, error: BaseException) -> bool:
        return _code_of(error).startswith(_PROGRAM_LIMIT_EXCEEDED)

    def is_damaged(self, error: BaseException) -> bool:
        return _code_of(error) in _CORRUPTED

    def mark_in_use(self) -> None:
        """Its connections show it. A process with none has accepted nothing, and will wait on a restore's locks."""

    def sole_use(self) -> AbstractContextManager[bool]:
        query("SELECT pg_stat_clear_snapshot()")
        others = query(
            "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
            " AND application_name = current_setting('application_name')"
        )
        return nullcontext(not others)


def _code_of(error: BaseException) -> str:
    return getattr(error.__cause__, "sqlstate", None) or ""


@cache
def _from_json(types: tuple[str, ...]) -> str:
    fields = ", ".join(f"(item->>{n})::{kind}" for n, kind in enumerate(types))
    return f"SELECT {fields} FROM jsonb_array_elements(%s::jsonb) AS item"


@cache
def _types(model: type[Model], columns: tuple[str, ...]) -> tuple[str, ...]:
    fields = {field.column: field for field in model._meta.concrete_fields}
    return tuple(str(fields[column].cast_db_type(connection)) for column in columns)
