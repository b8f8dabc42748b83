"""Each kind of log is read as it comes."""

import json
from decimal import Decimal
from pathlib import Path

import pytest
from django.core.management import CommandError

from ingest.models import Request
from pricing.money import to_usd
from tests.ingest.sources.support import import_usage, stored, tokens, write
from tests.relays import MODEL, at, line, page, row

FIXTURES = Path(__file__).parent / "fixtures"


def charges(project):
    return [(request.model, tokens(request), to_usd(request.spend), request.cause) for request in stored(project)]


def test_new_api(project, take):
    for _ in range(2):
        out = take(FIXTURES / "new-api-page.json")
    assert charges(project) == [
        (MODEL, (12, 30_000, 10_000, 480), Decimal("0.033618"), "agrees"),
        (MODEL, (2506, 2000, 0, 300), Decimal("0.00631"), "agrees"),
        ("gpt-4.1", (1760, 10_240, None, 350), Decimal("0.01144"), "agrees"),  # with its failed first attempt
        ("gemini-2.5-pro", (900, 0, None, 210), Decimal("0.02"), "agrees"),
        ("demo-video", (0, None, None, 0), Decimal("0.3"), "agrees"),
        ("demo-video", (None, None, None, None), Decimal("-0.3"), "agrees"),
    ]
    assert not any(request.flags for request in stored(project))
    assert stored(project)[0].cache_write_1h == 6000
    for told in ("Failed attempts", "Refunds, which are subtracted from spend: 1", "price alone: 2", "Top-ups"):
        assert told in out


def test_one_api(project, take):
    take(FIXTURES / "one-api-page.json")
    assert charges(project) == [
        ("claude-3-5-sonnet-20241022", (1500, None, None, 400), Decimal("0.0105"), "agrees"),
        ("gpt-4o-mini", (1203, None, None, 250), Decimal("0.000332"), "agrees"),
        ("dall-e-3", (None, None, None, None), Decimal("0.04"), "agrees"),
    ]


def test_sub2api_shows_a_lifetime_only_by_its_cost(project, take):
    take(FIXTURES / "sub2api.csv")
    found = stored(project)
    assert [request.cause for request in found] == ["agrees"] * 4
    assert [request.cache_write_1h for request in found[:2]] == [None, 2000]
    assert to_usd(sum(request.spend for request in found)) == Decimal("0.1663457")
    kept = str(list(Request.objects.values()))
    assert "203.0.113.7" not in kept and "laptop" not in kept


def test_sub2api_s_export_and_api_are_the_same_calls(project, take, api):
    take(FIXTURES / "sub2api.csv")
    item = {
        "request_id": "client:6f1c",
        "created_at": "2026-12-20T11:02:21.902311+08:00",
        "model": "gpt-5",
        "input_tokens": 5000,
        "output_tokens": 400,
        "cache_read_tokens": 15_000,
        "total_cost": 0.012125,
        "actual_cost": 0.006062500000000001,
        "rate_multiplier": 0.5,
        "duration_ms": 21_400,
    }
    take({"code": 0, "message": "success", "data": {"items": [item], "total": 1}})
    assert len(stored(project)) == 4
    assert api("requests/6f1c")["billed_cost"] == "0.0060625"


def test_sub2api_as_a_spreadsheet_saves_it(project, take, tmp_path):
    path = tmp_path / "usage.csv"
    header = "TIME (UTC+8);Model;Input Tokens;Output Tokens;Cache Read Tokens;"
    header += "Cache Creation Tokens;Billed Cost;Original Cost"
    rows = f"My usage\n\n{header}\n20.12.2026 11:02;gpt-5;5.000;400;15.000;0;0,0060625;0,012125\nTotal;;;;;;0,0060625\n"
    path.write_text(rows, "utf-16")
    take(path)
    assert charges(project) == [("gpt-5", (5000, 15_000, 0, 400), Decimal("0.0060625"), "agrees")]
    assert stored(project)[0].timestamp == 1797735720 * 10**6

    path.write_text(rows.replace(" (UTC+8)", ""))
    with pytest.raises(CommandError, match="Nothing was imported"):
        take(path)


def test_an_untagged_row_is_read_the_way_that_gives_its_quota(project, take):
    beside = row(0, plain=50_000, read=20_000, write=0, claude=False)
    inside = row(1, plain=30_000, read=20_000, write=0, claude=False, changes={"prompt_tokens": 50_000})
    take(page(beside, inside))
    assert [request.uncached_input for request in stored(project)] == [50_000, 30_000]


def test_rows_with_no_id_count_once_each(project, take):
    alike = row(0, changes={"request_id": ""})
    take(page(alike, alike), page(alike, alike))
    take(alike, alike)
    assert len(stored(project)) == 2


def test_a_site_s_own_unit_outranks_the_usual_one(project, take):
    logged = page(row(0, model_ratio=3))
    for options in ([], ["--quota-per-dollar", "1000000"], []):
        take(logged, options=["--provider", "a-relay", *options])
    assert charges(project)[0][2:] == (Decimal("0.01539"), "agrees")


def test_tiers_subscriptions_and_missing_pages_are_pointed_out(project, take):
    tiered = row(0, billing_mode="tiered_expr", model_ratio=0, model_price=0, changes={"quota": 7695})
    reply = page(tiered, row(1, billing_source="subscription"), row(2, changes={"type": 7}))
    reply["data"]["total"] = 250
    out = take(reply)
    for told in ("own tiers", "subscription", "notices", "The relay has 250 rows, and only 3"):
        assert told in out
    assert [(json.loads(request.tags), request.cause) for request in stored(project)] == [
        ({"relay_billing": "tiered"}, "agrees"),
        ({"relay_billing": "subscription"}, "agrees"),
    ]


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"type": 9}, "9 is not a known type"),
        ({"quota": "lots"}, "quota"),
        ({"quota": 1e300}, "quota: the number is out of range"),
        ({"quota": 10**12}, "its charge is above"),
        ({"prompt_tokens": -1}, "prompt_tokens"),
        ({"created_at": 5}, "the time cannot be read"),
        ({"other": "{"}, "other: it is not a JSON object"),
        ({"other": '{"group_ratio": "NaN"}'}, "group_ratio"),
    ],
)
def test_a_bad_row_is_named_and_spoils_no_other(project, take, changes, complaint):
    take(page(row(0), row(1, changes=changes)), complaint=complaint)
    assert len(stored(project)) == 1


def test_a_saved_error_and_a_missing_name_are_refused(project, tmp_path, take):
    take(
        page(row(0)),
        {"success": False, "message": "无权进行此操作"},
        complaint="sent an error in place of its log: 无权",
    )
    with pytest.raises(CommandError, match="Nothing was imported"):
        import_usage(project, write(tmp_path / "log.json", page(row(1))))


def test_a_provider_and_tags_reach_every_kind_of_file(project, take):
    options = ["--provider", "A-Relay", "--tag", "team=search"]
    take(line(0), options=options)
    take(page(row(9)), options=options)
    ours = {"model": MODEL, "usage": {"input_tokens": 1}, "timestamp": at(20)}
    take(ours, ours | {"provider": "aws", "timestamp": at(21)}, options=options)
    found = [(request.provider, json.loads(request.tags)["team"]) for request in stored(project)]
    assert found == [("a-relay", "search")] * 3 + [("aws", "search")]
