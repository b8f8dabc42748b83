"""One statement gives the same rows, of the same types, from DuckDB and from ClickHouse."""

import random
import re
from dataclasses import replace
from datetime import date

import pytest

from dashboard.queries.scan import fill, scan, stream
from dashboard.queries.selection import Selection
from ingest.columns import duck
from ingest.columns.stores import Unavailable
from tests.events import MODEL, event

TEXTS = [
    "ada",
    "Ada",
    "ÉCOLE",
    "İSTANBUL",
    "ΟΔΟΣ",
    "中文",
    "😀",
    "\\N",
    "a\tb\nc\r",
    "'); -- $copy {p0:String} %s\\",
    '"q",',
]
LARGEST = 2**63 - 1
MANY, MANY_PARAMETERS = duck.table_of(
    "many", {"n": ("BIGINT", list(range(30_000))), "text": ("VARCHAR", [f"😀'\\{n}" for n in range(30_000)])}
)
TYPED, TYPED_PARAMETERS = duck.table_of(
    "typed",
    {
        "flag": ("BOOLEAN", [True, False, None]),
        "day": ("DATE", [date(1969, 12, 31), None, date(2200, 1, 1)]),
        "huge": ("HUGEINT", [str(2**100), None, str(-(2**100))]),
        "unsigned": ("UBIGINT", [2**64 - 1, 0, None]),
        "text": ("VARCHAR", ["", None, "null"]),
    },
)
PARAMETERS = {
    **MANY_PARAMETERS,
    **TYPED_PARAMETERS,
    **{f"text{n}": text for n, text in enumerate(TEXTS)},
    "texts": TEXTS,
    "numbers": [1, 2, 3],
    "none": [],
    "half": 0.5,
    "day": date(2026, 8, 20),
}
NOTHING = "(FROM $requests WHERE id < 0)"

STATEMENTS = [
    # Numbers
    f"SELECT sum(greatest(id, {LARGEST})), sum(least(id, -{LARGEST})) FROM $requests",
    f"SELECT sum(greatest(id, {LARGEST})) // 7, sum(spend) // count(*), count(*) - 1000 FROM $requests",
    "SELECT id, -spend // 7, -spend % 7, spend // nullif(latency_ms, 0), output / 3, abs(-spend) FROM $requests",
    "SELECT sum(spend::DOUBLE), sum(spend) * $half, sum(spend) / sum(output), sum(spend) >= $half FROM $requests",
    f"SELECT id, spend::HUGEINT * {LARGEST}, floor(sqrt(latency_ms))::BIGINT, flags & 6, id >> 1 FROM $requests",
    "SELECT coalesce(max(latency_ms), count(*), -1) FROM $requests UNION ALL SELECT -min(id) FROM $requests",
    "SELECT id, sqrt(latency_ms)::INTEGER, (output / 7)::BIGINT, (-output / 7)::BIGINT FROM $requests",
    # Percentiles, at every count
    *(
        f"""SELECT last, quantile_disc(n, {level}) FROM (SELECT id * 5 AS last FROM $requests)
            JOIN (FROM ({MANY}) WHERE n < 3000) ON true WHERE n < last GROUP BY last"""
        for level in (0.07, 0.5, 0.95, 0.99)
    ),
    "SELECT status, quantile_disc(latency_ms, [0.5, 0.95]) FILTER (output > 9) FROM $requests GROUP BY ALL",
    # Aggregates of nothing
    f"SELECT count(*), sum(id), min(id), max(day), quantile_disc(id, 0.5), count(DISTINCT id) FROM {NOTHING}",
    f"SELECT 1, sum(id) FROM {NOTHING} GROUP BY ALL",
    f"SELECT 1, model, sum(id) FROM {NOTHING} GROUP BY ALL",
    "SELECT model, sum(id) FILTER (id < 0), min(id) FILTER (id < 0), count(*) FILTER (false) FROM $requests GROUP BY 1",
    "SELECT id, sum(latency_ms), min(user), count(user), count(DISTINCT user), list(user) FROM $requests GROUP BY id",
    "SELECT user, bool_or(id > 9), bool_and(id > 9), min_by(id, -id) FROM $requests GROUP BY user",
    "SELECT user, arg_max(key0, id), arg_min(id, timestamp) FILTER (flags & 1 <> 0) FROM $requests GROUP BY ALL",
    # NULLs
    "SELECT id, user IN ($text0), user NOT IN ($text0), (user = $text0) IS NOT TRUE, id IN (NULL) FROM $requests",
    "SELECT id FROM $requests WHERE user NOT IN ($text0, $text1)",
    f"SELECT id FROM $requests WHERE user NOT IN ({', '.join(f'$text{n}' for n in range(9))})",
    "SELECT id, least(latency_ms, 5), greatest(latency_ms, 5), user IS NOT DISTINCT FROM key0 FROM $requests",
    "SELECT a.id, b.id FROM $requests a LEFT JOIN $requests b ON a.user = b.key0 AND b.id < 20",
    "SELECT a.id, b.id FROM $requests a JOIN $requests b ON a.user IS NOT DISTINCT FROM b.key0 AND b.id < 20",
    "SELECT id FROM $requests SEMI JOIN (SELECT key0 AS user FROM $requests WHERE id < 5) USING (user)",
    "SELECT id FROM $requests WHERE (user, status) IN (SELECT key0, status FROM $requests WHERE id < 9)",
    "SELECT model, user, grouping(user), count(*) FROM $requests GROUP BY CUBE (model, user)",
    "SELECT project_id, sum(spend) FROM $requests GROUP BY ROLLUP (project_id)",
    "SELECT model, user, status, day, count(*) FROM $requests GROUP BY ROLLUP (model, user), day, CUBE (status)",
    f"SELECT model, count(*), sum(id) FROM {NOTHING} GROUP BY ROLLUP (model)",
    "SELECT coalesce(id::VARCHAR, day::VARCHAR), count(*) FROM $requests GROUP BY GROUPING SETS (id, day)",
    "SELECT count(DISTINCT hash(user, key0)) = count(DISTINCT (coalesce(user, ''), coalesce(key0, ''))) FROM $requests",
    # Text
    "SELECT user, lower(user), contains(lower(user), lower($text2)), regexp_matches(user, '^.$') FROM $requests",
    *(f"SELECT count(*), $text{n} FROM $requests WHERE user = $text{n}" for n in range(len(TEXTS))),
    "SELECT id FROM $requests WHERE lower(key0) IN (SELECT lower(unnest($texts)))",
    """SELECT id, unnest(from_json(tag_names, '["VARCHAR"]')) FROM $requests""",
    # Order
    "SELECT user, row_number() OVER (ORDER BY user), row_number() OVER (ORDER BY user DESC) FROM $requests GROUP BY 1",
    "SELECT id FROM $requests ORDER BY key0 DESC, id LIMIT 9 OFFSET 3",
    "SELECT id FROM $requests ORDER BY latency_ms, id OFFSET 55",
    "SELECT id, sum(latency_ms) OVER (PARTITION BY model ORDER BY day), count(*) OVER () FROM $requests",
    "SELECT id, rank() OVER (ORDER BY day) AS rank FROM $requests QUALIFY rank <= 4",
    "SELECT model, min_by((id, user), (-spend, id), 3), first(row(model, model = 'x')) FROM $requests GROUP BY ALL",
    """SELECT user, row_number() OVER (ORDER BY pair DESC, user) FROM (
        SELECT user, CASE WHEN sum(latency_ms) > 0 THEN row(count(cost), sum(output)) END AS pair
        FROM $requests GROUP BY user)""",
    # Names
    "SELECT sum(spend) AS spend, max(spend), model AS id FROM $requests WHERE id > 3 AND spend > 0 GROUP BY model",
    "SELECT -id AS id FROM $requests ORDER BY id LIMIT 3",
    "SELECT id > 9 AS late, sum(id) AS id FROM $requests GROUP BY late HAVING sum(id) > 0",
    "SELECT * REPLACE (-id AS id) FROM (SELECT * EXCLUDE (user) FROM (SELECT id, user, day FROM $requests))",
    "FROM (SELECT id, user FROM $requests UNION ALL BY NAME SELECT true AS extra, 5::HUGEINT AS id)",
    "WITH few AS MATERIALIZED (FROM $requests WHERE id < 9) SELECT id FROM few WHERE id > (SELECT min(id) FROM few)",
    # Columns that no one reads
    "SELECT count(*) FROM (SELECT id, unnest($numbers) AS n FROM $requests)",
    "FROM $requests",
    "SELECT count(*) FROM (SELECT DISTINCT * FROM $requests)",
    "SELECT count(*) FROM (SELECT sum(id) AS id FROM $requests)",
    "SELECT model FROM (SELECT model, user, sum(id) AS id FROM $requests GROUP BY ALL)",
    "SELECT model FROM (SELECT DISTINCT model, user FROM $requests)",
    "SELECT model FROM (SELECT model, user FROM $requests UNION SELECT model, key0 FROM $requests)",
    "SELECT user FROM (SELECT -id AS id, user FROM $requests ORDER BY id LIMIT 5)",
    # Dates and lists
    "SELECT id, date_trunc('week', day)::DATE, date_trunc('month', day)::DATE, day < $day, streamed FROM $requests",
    f"SELECT typed.*, date_trunc('month', typed.day)::DATE FROM ({TYPED}) typed, (FROM $requests LIMIT 1)",
    f"SELECT id, text FROM $requests JOIN ({MANY}) ON n = id * 400",
    f"SELECT id FROM $requests WHERE id IN ({duck.numbers(range(-3, 90_000, 3))})",
    "SELECT id, unnest($numbers), unnest([id, spend, 0]) FROM $requests",
    "SELECT id FROM $requests WHERE user IN (SELECT unnest($none))",
]


@pytest.fixture
def everything(send, project):
    chance = random.Random(1)
    pick = chance.choice
    events = [
        event(
            f"r{n}",
            at=chance.randrange(30 * 86_400),
            output=chance.randrange(1, 999),
            model=pick([MODEL, MODEL, "unlisted"]),
            user=[*TEXTS, None][n % (len(TEXTS) + 1)],
            tags=pick([None, {"team": pick(TEXTS)}, {"team": pick(TEXTS), pick(TEXTS): "x"}]),
            status=pick(["ok", "ok", "error"]),
            latency_ms=pick([None, 0, chance.randrange(9000)]),
        )
        for n in range(60)
    ]
    send(*events)
    return Selection((project.pk,))


def answer(selection, statement, ask=scan):
    used = {name: value for name, value in PARAMETERS.items() if f"${name}" in re.findall(r"\$\w+", statement)}
    return sorted(map(repr, ask(selection, statement, used, ["tag:team"])))


def test_every_construct_gives_the_same_rows(everything, settings, subtests):
    for statement in STATEMENTS:
        with subtests.test(statement[:150]):
            settings.CLICKHOUSE_URL = ""
            wanted = answer(everything, statement)
            settings.CLICKHOUSE_URL = "chdb://memory"
            assert answer(everything, statement) == wanted


def test_a_stream_and_a_filled_table_have_the_rows_of_a_scan(everything, in_process):
    statement = f"""SELECT id, user, key0, day, streamed, latency_ms, '' AS empty, spend::HUGEINT * {LARGEST} AS huge
        FROM $requests"""
    for selection in (everything, replace(everything, until=1)):
        wanted = answer(selection, statement)
        assert answer(selection, statement, stream) == wanted
        with duck.cursor() as cursor:
            fill(cursor, "filled", selection, statement, ["tag:team"])
            assert sorted(map(repr, cursor.run("FROM filled"))) == wanted


@pytest.mark.parametrize("expression", ["median(spend)", "sum(DISTINCT spend)", "spend::DECIMAL", "made_up(spend)"])
def test_what_has_no_known_translation_is_refused(everything, in_process, expression):
    with pytest.raises(Exception, match="ClickHouse") as refusal:
        scan(everything, f"SELECT {expression} FROM $requests")
    assert refusal.typename == "Untranslatable"


def test_a_number_that_does_not_fit_its_cast_fails(everything, in_process):
    with pytest.raises(Unavailable, match="CANNOT_CONVERT_TYPE"):
        scan(everything, f"SELECT sum(greatest(id, {LARGEST}))::BIGINT FROM $requests")
