"""The two tables. One has the rows of every file, and the other lists the files whose rows have all arrived.

Their names end in the layout, so a change of columns or of time zone starts a new pair. On a cluster, each is a
Distributed table over replicated ones.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from clickhouse_connect.driver.binding import quote_identifier
from msgspec import json

from ingest.columns import schema
from ingest.columns.blocks import BLOCK_SIZE
from ingest.columns.duck import Parameters
from ingest.columns.files import Served, layout, tag_column, unwanted_parts
from ingest.columns.stores.clickhouse.expressions import TYPES
from ingest.runtime.sql import quoted

TABLE_NAME = re.compile(r"tokenbook_(?:requests|files)_(?P<layout>[0-9a-f]{16})(?:_local)?")
FILE_COLUMNS = (*schema.COLUMNS, "other_tags", "part")  # as in the Parquet file
_NEVER_NULL = ("id", "project_id", "timestamp", "day")
_FEW_VALUES = ("provider", "model", "status", "verdict", "cause", "tag_names")
_IDS_PER_PARTITION = 2**21  # a deletion rewrites no more than this
_CHOSEN = "serial IN JSONExtract($copy_serials, 'Array(Int64)')"
_ADDED_AT = "added_at DateTime DEFAULT now()"


class Tables(NamedTuple):
    layout: str
    cluster: str

    @classmethod
    def current(cls, cluster: str) -> "Tables":
        return cls(layout(), cluster)

    @property
    def requests(self) -> str:
        return f"tokenbook_requests_{self.layout}"

    @property
    def files(self) -> str:
        return f"tokenbook_files_{self.layout}"

    def as_copy(self, served_by: Served, tags: Sequence[str]) -> tuple[str, Parameters]:
        """The statement behind a query's `$copy`."""
        rows, parameters = self.rows_of(served_by)
        columns = [quoted(list(schema.COLUMNS))]
        for name in tags:
            column = tag_column(name)
            columns.append(f"nullIf(other_tags[${column}], '') AS {column}")
            parameters[column] = name
        return f"SELECT {', '.join(columns)} FROM {rows}", parameters

    def rows_of(self, served_by: Served) -> tuple[str, Parameters]:
        """What follows FROM, to read only those blocks of these files, and only if `check` passes."""
        check, parameters = self.check(served_by)
        conditions = [_CHOSEN, f"({check}) = 0"]
        if unwanted := unwanted_parts(served_by):
            conditions.append("part NOT IN JSONExtract($copy_unwanted, 'Array(Int64)')")
            parameters["copy_unwanted"] = json.encode(unwanted).decode()
        return f"{self.requests} WHERE {' AND '.join(conditions)}", parameters

    def check(self, served_by: Served) -> tuple[str, Parameters]:
        """A statement that fails unless each of these files has as many rows as it was written with.

        It adds up the rows' serials, since in a count a doubled file could make up for a lost one.
        """
        counts = {file.contents.serial: file.contents.requests for file in served_by}
        parameters = {
            "copy_serials": json.encode(list(counts)).decode(),
            "copy_sum": sum(serial * requests for serial, requests in counts.items()),
        }
        return f"SELECT throwIf(sum(toInt128(serial)) != $copy_sum) FROM {self.requests} WHERE {_CHOSEN}", parameters

    def creation(self) -> list[str]:
        columns = [f'"{name}" {_type_of(name)}' for name in schema.COLUMNS]
        columns += ["other_tags Map(LowCardinality(String), String)", "part Int64", _ADDED_AT]
        columns.append(f"serial Int64 DEFAULT part - intDiv(id, {BLOCK_SIZE})")
        order = f"PARTITION BY intDiv(id, {_IDS_PER_PARTITION}) ORDER BY (serial, project_id, timestamp)"
        return [
            *self._create(self.requests, ", ".join(columns), order),
            *self._create(self.files, f"serial Int64, contents String, {_ADDED_AT}", "ORDER BY serial"),
        ]

    def deletion(self, table: str, condition: str) -> str:
        """A mutation, since DELETE FROM would only hide the rows."""
        stored = f"{table}_local" if self.cluster else table
        return f"ALTER TABLE {stored}{self._on_cluster} DELETE WHERE {condition}"

    def dropping(self, table: str) -> str:
        return f"DROP TABLE IF EXISTS {table}{self._on_cluster} SYNC"

    @property
    def _on_cluster(self) -> str:
        return f" ON CLUSTER {quote_identifier(self.cluster)}" if self.cluster else ""

    def _create(self, table: str, columns: str, order: str) -> list[str]:
        if not self.cluster:
            return [f"CREATE TABLE IF NOT EXISTS {table} ({columns}) ENGINE = MergeTree {order}"]
        # All the rows of a file go to one shard.
        spread = f"Distributed({quote_identifier(self.cluster)}, currentDatabase(), {table}_local, intHash64(serial))"
        return [
            f"CREATE TABLE IF NOT EXISTS {table}_local{self._on_cluster} ({columns}) "
            f"ENGINE = ReplicatedMergeTree {order}",
            f"CREATE TABLE IF NOT EXISTS {table}{self._on_cluster} ({columns}) ENGINE = {spread}",
        ]


def _type_of(column: str) -> str:
    kind = TYPES[schema.COLUMNS[column].type]
    if column in _NEVER_NULL:
        return kind
    return f"LowCardinality(Nullable({kind}))" if column in _FEW_VALUES else f"Nullable({kind})"
