import random

from dashboard.statements import cents
from ingest.columns import duck


def test_the_largest_remainders_get_the_spare_cents():
    assert cents.apportion(10, [33, 0, 34, 33], unit=10) == [3, 0, 4, 3]
    assert cents.apportion(-1, [-5, -5], unit=10) == [0, -1]
    assert (cents.nearest(-5, unit=10), cents.text(-5)) == (-1, "-0.05")


def test_duckdb_rounds_as_python_does():
    pick = random.Random(1)
    rows, expected = [], []
    for part in range(300):
        exact = [pick.randint(-6, 6) * cents.CENT // 4 for _ in range(pick.randint(1, 6))]
        total = cents.nearest(sum(exact)) + pick.choice([0, 0, 1, -1, 9, -9])
        rows += zip([part] * 6, [*"abcde"[: len(exact) - 1], None], exact, [total] * 6, strict=False)
        expected += cents.apportion(total, exact)
    types = {"part": "INTEGER", "value": "VARCHAR", "exact": "BIGINT", "total_cents": "BIGINT"}
    table, parameters = duck.table_of(
        "t", {name: (kind, values) for (name, kind), *values in zip(types.items(), *rows, strict=True)}
    )
    with duck.cursor() as cursor:
        cursor.run(f"CREATE TEMP TABLE amounts AS {table}", parameters)
        rounded = cents.apportion_rows(cursor, "FROM amounts", "cents", "exact", "exact <> 0")
        assert [amount for (amount,) in cursor.run(f"SELECT cents FROM ({rounded}) ORDER BY part, value")] == expected
