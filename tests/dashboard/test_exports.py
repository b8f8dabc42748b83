import csv
import io
import json
from decimal import Decimal

import pytest

from dashboard import exports
from dashboard.queries import requests
from ingest.models import Request
from tests.events import MONTH, event

MONTH_CSV, REQUESTS_CSV = f"months/{MONTH}/export.csv", "export/requests.csv"
SUMS = {
    "spend_usd": "spend",
    "billed_usd_included_in_spend": "billed",
    "computed_cost_usd_for_comparison": "cost",
    "saved_usd_not_in_cost": "saved",
    "lost_usd_included_in_cost": "lost",
}


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.fixture
def traffic(send):
    send(
        event("write", write=5001, session_id="s", user="ada", tags={"team": "search"}),
        event("miss", write=5001, at=1, session_id="s", user="ada"),
        event("billed", read=7, at=2, billed_cost="0.1234567891", user="bo"),
        event("unpriced", at=3, model="nobody-knows"),
        event("no-usage", at=4, usage={}),
    )


@pytest.mark.parametrize(
    ("path", "query"),
    [(REQUESTS_CSV, {}), *((MONTH_CSV, {"group_by": by}) for by in ("model", "user", "day", "tag:team"))],
)
def test_exported_sums_equal_the_pages(traffic, api, path, query):
    totals, found = api(f"months/{MONTH}")["totals"], rows(api(path, **query))
    for column, name in SUMS.items():
        assert sum(Decimal(row[column] or 0) for row in found) == Decimal(totals[name]) != 0
    buckets = [column for column in found[0] if column.endswith("_tokens")]
    assert sum(int(row[column] or 0) for row in found for column in buckets) == totals["tokens"]["total"]


def test_what_is_unknown_is_an_empty_cell(traffic, api):
    no_usage, unpriced, *_ = rows(api(REQUESTS_CSV))
    assert (no_usage["output_tokens"], no_usage["sum_of_the_four_buckets"], no_usage["spend_usd"]) == ("", "", "")
    assert (unpriced["cache_read_tokens"], unpriced["spend_usd"], unpriced["flags"]) == ("0", "", "unpriced")
    assert {row["model"]: row["spend_usd"] for row in rows(api(MONTH_CSV))}["nobody-knows"] == ""


def test_json_lines_hold_the_same_columns_with_types(traffic, api):
    (line,) = map(json.loads, api("export/requests.jsonl", tag="team:search").splitlines())
    assert list(line) == list(rows(api(REQUESTS_CSV))[0])
    assert (line["tags"], line["flags"], line["cache_write_tokens"]) == ({"team": "search"}, [], 5001)
    assert (line["saved_usd_not_in_cost"], line["billed_usd_included_in_spend"]) == ("-0.0025005", None)


def test_filters_and_ticked_rows_choose_what_is_exported(traffic, api):
    assert [row["request_id"] for row in rows(api(REQUESTS_CSV, user="ada"))] == ["miss", "write"]
    picked = Request.objects.get(request_id="billed").pk
    assert [row["request_id"] for row in rows(api(REQUESTS_CSV, pick=picked))] == ["billed"]
    assert "since" in api(REQUESTS_CSV, 400, since="soon")["detail"]


def test_requests_are_exported_in_the_order_of_logs(traffic, api):
    wanted = [row["request_id"] for row in api("requests", sort="spend", min_input=1)["results"]]
    lines = api("export/requests.jsonl", sort="spend", min_input=1).splitlines()
    assert [row["request_id"] for row in rows(api(REQUESTS_CSV, sort="spend", min_input=1))] == wanted
    assert [json.loads(line)["request_id"] for line in lines] == wanted and wanted[0] == "billed"


def test_a_month_has_every_group_that_its_filters_match(send, api):
    send(*(event(f"r{n}", n, user=f"u{n}", tags={"env": "prod" if n else "test"}) for n in range(1002)))
    found = rows(api(MONTH_CSV, group_by="user", tag="env:prod"))
    assert [row["user"] for row in found] == [f"u{n}" for n in range(1001, 0, -1)]


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+1", "@SUM(A1)", " =1+1", "a;=1+1", 'a;"=1+1', "＝1+1"])
def test_text_never_becomes_a_formula(send, api, text):
    send(event(text, user=text, session_id=text, thread=text, model=text, provider=text, tags={text: text}))
    for export in (api(REQUESTS_CSV), api(MONTH_CSV, group_by="user"), api(MONTH_CSV, group_by=f"tag:{text}")):
        for separator in ",;":
            cells = [cell for row in csv.reader(io.StringIO(export), delimiter=separator) for cell in row]
            assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@＝"))]


@pytest.mark.parametrize(
    ("text", "in_excel"),
    [("12345678901234567890", "'"), ("007", "'"), ("12e45", "'"), ("3-4", "'"), ("42", ""), ('Zoë, "QA"', "")],
)
def test_ids_are_exact_and_marked_only_for_excel(send, api, text, in_excel):
    send(event(text))
    assert rows(api(REQUESTS_CSV))[0]["request_id"] == text
    assert rows(api(REQUESTS_CSV, excel="true"))[0]["request_id"] == in_excel + text


def test_a_signed_in_user_downloads_a_file_that_excel_reads_as_utf8(traffic, admin_client):
    reply = admin_client.get(f"/api/v1/{MONTH_CSV}", {"project": "shop"})
    assert reply["Content-Disposition"] == f'attachment; filename="tokenbook-shop-{MONTH}-by-model.csv"'
    assert reply.getvalue().startswith(b"\xef\xbb\xbfmodel,")


@pytest.mark.parametrize("kind", ["csv", "jsonl"])
def test_an_export_that_fails_midway_does_not_look_complete(traffic, admin_client, monkeypatch, kind):
    def failing(selection, sort):
        yield from requests.page(selection, 2).entries
        raise ConnectionError

    monkeypatch.setattr(requests, "every", failing)
    received = []
    with pytest.raises(ConnectionError):
        received.extend(admin_client.get(f"/api/v1/export/requests.{kind}"))
    assert received[-1].decode() == exports.FAILED


def test_the_statement_has_every_group_and_says_what_it_rests_on(traffic, send, admin_client):
    send(*(event(f"r{n}", user=f"user-{n}.") for n in range(120)))
    page = admin_client.get(f"/months/{MONTH}/statement", {"group_by": "user"}).text
    assert all(f"user-{n}." in page for n in range(120))
    assert "2 requests could not be priced" in page and "exactly $0.2948617891" in page


def test_what_a_page_calls_not_reported_is_empty_in_every_file(send, api):
    send(event("bare", usage={"prompt_tokens": 5000, "completion_tokens": 5}, provider="relay", session_id="s"))
    unreported = ["cache_read_tokens", "cache_write_tokens", "saved_usd_not_in_cost", "lost_usd_included_in_cost"]
    for path in (MONTH_CSV, REQUESTS_CSV, "explore.csv?group_by=model"):
        (row,) = rows(api(path))
        assert [row[column] for column in unreported] == [""] * 4 and Decimal(row["spend_usd"]) > 0
    line = json.loads(api("export/requests.jsonl"))
    assert [line[column] for column in unreported] == [None] * 4


@pytest.mark.parametrize("path", [MONTH_CSV, REQUESTS_CSV, "explore.csv?group_by=user", "export/requests.jsonl"])
def test_the_demos_files_say_so_in_their_name_and_in_one_more_column(traffic, project, api, admin_client, path):
    def read():
        return list(map(json.loads, api(path).splitlines())) if path.endswith("jsonl") else rows(api(path))

    real = read()
    project.generated = True
    project.save()
    assert [list(row.items()) for row in read()] == [[*row.items(), ("demo", exports.DEMO_NOTICE)] for row in real]
    assert 'filename="tokenbook-demo-' in admin_client.get(f"/api/v1/{path}")["Content-Disposition"]
