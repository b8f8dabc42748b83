import csv
import io
import json
from decimal import Decimal

import duckdb
import pytest

from dashboard import parquet
from tests.events import START, event


@pytest.fixture
def exported(admin_client, project, tmp_path):
    """The file's path, which `query` knows as $file."""

    def export(**filters):
        reply = admin_client.get("/api/v1/export/requests.parquet", filters)
        assert reply.status_code == 200 and reply["Content-Disposition"].endswith('.parquet"')
        path = tmp_path / "requests.parquet"
        path.write_bytes(reply.getvalue())
        return path

    return export


def rows(path, columns="* REPLACE (epoch_us(time_utc) AS time_utc)"):
    with duckdb.connect() as database:
        found = database.execute(f"SELECT {columns} FROM read_parquet(?)", [str(path)])
        names = [name for name, *_ in found.description]
        return [dict(zip(names, row, strict=True)) for row in found.fetchall()]


def test_it_has_the_columns_of_the_csv_with_exact_money_and_nulls(send, api, exported):
    send(
        event("007", read=7, billed_cost="999999.1234567891", user="=1+1", tags={"team": "search"}),
        event("no-usage", at=1.000001, usage={}),
    )
    unknown, billed = rows(exported())
    assert list(billed) == [*next(csv.reader(io.StringIO(api("export/requests.csv")))), "tag:team"]
    assert (billed["request_id"], billed["user"], billed["tag:team"]) == ("007", "=1+1", "search")
    assert (billed["spend_usd"], billed["cache_read_tokens"]) == (Decimal("999999.1234567891"), 7)
    assert (unknown["spend_usd"], unknown["output_tokens"], unknown["tag:team"]) == (None, None, None)
    assert (unknown["time_utc"], unknown["flags"]) == (START * 10**6 + 1_000_001, ["no_usage"])


def test_it_takes_the_filters_and_the_order_of_the_csv(send, api, exported):
    send(event("a", 1, user="ada"), event("b", 900, at=-5, user="ada"), event("c", user="bo", tags={"only": "bo"}))
    found = rows(exported(user="ada", sort="spend"))
    assert [row["request_id"] for row in found] == ["b", "a"] and "tag:only" not in found[0]
    assert rows(exported(user="nobody")) == []
    assert "since" in api("export/requests.parquet", 400, since="soon")["detail"]


def test_any_name_of_a_tag_has_a_column_of_its_own(send, exported):
    names = ["team", "Team", "TEAM", "team_2", "model", 'a" FROM x; --', "$types", "it's", "a.b c", "部门", "É", "é"]
    send(event("r", tags={name: f"of {name}" for name in names}))
    path = exported()
    (row,) = rows(path)
    ((listed,),) = duckdb.execute("SELECT value FROM parquet_kv_metadata(?)", [str(path)]).fetchall()
    columns = json.loads(listed)
    assert {tag: row[column] for column, tag in columns.items()} == row["tags"] and len(columns) == len(names)
    assert (row["tag:team"], row["tag:team_2"], row["tag:Team_3"]) == ("of team", "of team_2", "of Team")


def test_past_the_limit_rare_tags_are_only_in_the_map(send, exported, monkeypatch):
    monkeypatch.setattr(parquet, "MOST_TAG_COLUMNS", 1)
    send(event("a", tags={"common": "1"}), event("b", at=1, tags={"common": "2", "a-rare": "3"}))
    newest, _ = rows(exported())
    assert (newest["tag:common"], newest["tags"]["a-rare"]) == ("2", "3") and "tag:a-rare" not in newest


def test_the_demo_says_so(send, project, exported):
    send(event("a"))
    assert "demo" not in rows(exported())[0]
    project.generated = True
    project.save()
    assert rows(exported())[0]["demo"] == "Demo data, not real spend"
