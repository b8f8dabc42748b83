"""A query that is too large for its memory still gets its answer, if DuckDB has any way to give one."""

import os

import duckdb
import pytest

from ingest.columns import duck

GROUPS = 500_000


@pytest.fixture(autouse=True)
def _two_cores_and_little_memory(settings, tmp_path, monkeypatch):
    settings.DATA_DIR, settings.QUERY_MEMORY_MB = tmp_path, 128
    monkeypatch.setattr(os, "cpu_count", lambda: 2)


def threads():
    return duck.run("SELECT current_setting('threads')")[0][0]


def test_many_groups_with_many_sums_each_are_all_summed():
    file = duck.literal(duck.folder() / "numbers.parquet")
    duck.run(f"COPY (SELECT range AS n FROM range({GROUPS})) TO {file} (ROW_GROUP_SIZE 20000)")
    sums = ", ".join(f"sum(n + {more}) AS sum{more}" for more in range(20))
    with duck.cursor() as cursor:
        cursor.fill("groups", f"SELECT n::VARCHAR AS key, {sums} FROM {file} GROUP BY key ORDER BY key", {})
        assert cursor.run("SELECT count(*), sum(sum1) FROM groups") == [(GROUPS, GROUPS * (GROUPS + 1) // 2)]
    assert threads() == 2


def test_a_query_that_cannot_fit_fails_and_leaves_the_others_their_cores():
    with pytest.raises(duckdb.OutOfMemoryException):
        duck.run("SELECT length(list(range)) FROM range(100_000_000)")
    assert threads() == 2
