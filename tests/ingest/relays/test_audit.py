"""A relay is judged by its own terms."""

import json
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import partial
from pathlib import Path

import pytest
from django.core.management import call_command

from ingest.intake import accept
from ingest.sources.relays import demo
from tests.ingest.sources.support import stored
from tests.relays import MODEL, MONTH, PRIVATE, at, event, line, page, relay_id, row, usage

approx = partial(pytest.approx, abs=Decimal("0.000002"))  # one quota
DAY = 86_400
SHORT_WRITE = {"ephemeral_5m_input_tokens": 3000, "ephemeral_1h_input_tokens": 0}


@pytest.fixture
def findings(api):
    def get():
        (relay,) = api(f"relays/{MONTH}")["relays"]
        return {found["finding"]: (found["requests"], approx(Decimal(found["excess"]))) for found in relay["findings"]}

    return get


@pytest.mark.parametrize(
    "terms",
    [
        {"group_ratio": 0.3},
        {"group_ratio": 1.5},
        {"group_ratio": 0},
        {"group_ratio": 1, "model_ratio": 0.45},
        {"group_ratio": 0.01, "read": 0, "write": 0, "output": 3},  # rounding to whole quota is most of it
        {"hour": 1000},
    ],
)
def test_an_honest_relay_raises_nothing(take, api, findings, terms):
    take(page(*(row(n, **terms) for n in range(3))))
    assert findings() == {}
    assert [cause["cause"] for cause in api(f"billing/{MONTH}")["providers"][0]["causes"]] == ["agrees"]
    api(f"relays/{MONTH}/snippet", 404, provider="a-relay")


@pytest.mark.parametrize(
    ("terms", "finding", "excess"),
    [
        ({"cache_ratio": 1, "group_ratio": 0.3}, "as_uncached", "0.0324"),  # 40,000 * $2.70 * 0.3
        ({"cache_ratio": 1, "group_ratio": 1, "model_ratio": 0.45}, "as_uncached", "0.0324"),
        ({"cache_creation_ratio": 2}, "other_lifetime", "0.003375"),  # 3,000 * $2.25 * 0.5
        ({"model_ratio": 3}, "above_list", "0.01539"),
        ({"completion_ratio": 10}, "above_list", "0.00375"),
        ({"cache_ratio": 0.25}, "above_list", "0.009"),
        ({"changes": {"quota": 9695}}, "other", "0.004"),
        ({"changes": {"type": 5}}, "failed_call", "0.01539"),
        ({"violation_fee": True}, "failed_call", "0.01539"),
    ],
)
def test_what_the_log_alone_shows(take, findings, terms, finding, excess):
    take(page(row(0, **terms)))
    assert findings() == {finding: (1, Decimal(excess))}


@pytest.mark.parametrize(
    ("logged", "own", "finding", "excess"),
    [
        ({"output": 700}, {}, "higher_counts", "0.0015"),
        ({"plain": 40_010, "read": 0}, {}, "as_uncached", "0.054"),
        ({"hour": 3000}, {"usage": usage(cache_creation=SHORT_WRITE)}, "other_lifetime", "0.003375"),
        ({}, {"usage": None, "status": "error"}, "failed_call", "0.01539"),
    ],
)
@pytest.mark.parametrize("shared_id", [relay_id(0), None])
def test_what_the_user_s_record_shows(take, send, findings, logged, own, finding, excess, shared_id):
    send(event(0, upstream_request_id=shared_id, **own))
    take(page(row(0, **logged)))
    assert findings() == {finding: (1, Decimal(excess))}


def test_a_row_with_a_missing_count_is_refused_rather_than_disputed(take, findings):
    take(page(row(0), row(1, changes={"completion_tokens": None})), complaint="row 2: it needs prompt_tokens")
    assert findings() == {}


def test_two_charges_under_one_id(take, findings):
    take(page(row(0), row(0), row(0, start=at(1))))
    assert findings() == {"charged_twice": (1, Decimal("0.01539"))}


def test_extras_and_undercharges_accuse_no_one(project, take, api, findings):
    take(page(row(0, image_generation_call=True, changes={"quota": 90_000}), row(1, changes={"quota": 5000})))
    assert findings() == {}
    assert api(f"relays/{MONTH}")["relays"][0]["unpriced_requests"] == 1
    assert [(request.cause, request.flags) for request in stored(project)] == [
        ("unpriced", 0),
        ("below_terms", 0),
    ]


def test_sub2api_s_original_cost_is_held_against_the_list(take, findings, tmp_path):
    export = (Path(__file__).parent / "fixtures" / "sub2api.csv").read_text()
    path = tmp_path / "usage.csv"
    path.write_text(
        export.replace("0.00606250,0.01212500", "0.00800000,0.01600000").replace(
            "0.02281920,0.02852400", "0.10561920,0.13202400"
        )
    )
    take(path)
    assert {name: count for name, (count, _) in findings().items()} == {"above_list": 1, "as_uncached": 1}


def test_the_operator_s_multiplier_outranks_the_log_s(take, findings):
    take(page(row(0), row(1, group_ratio=0.3), row(2, group_ratio=0.3, cache_ratio=1)))
    call_command("set_multiplier", "a-relay", "0.3")
    call_command("reprice")
    assert findings() == {"other_multiplier": (1, Decimal("0.006156")), "as_uncached": (1, Decimal("0.0324"))}


def test_a_multiplier_that_no_one_states_is_inferred(take, api, findings):
    rows = [row(n, read=9000 * n, group_ratio=0.3, cache_ratio=1) for n in range(5)]
    counts_only = ("claude", "cache_tokens", "cache_creation_tokens")
    take(page(*(one | {"other": {name: json.loads(one["other"])[name] for name in counts_only}} for one in rows)))
    (term,) = api(f"relays/{MONTH}")["relays"][0]["multipliers"]
    assert (term["multiplier"], term["source"]) == ("0.3", "inferred")
    assert findings() == {"as_uncached": (4, Decimal("0.0729"))}
    assert "0.3, which we inferred" in api(f"relays/{MONTH}/snippet", provider="a-relay")


def test_a_discount_inside_sub2api_s_original_cost_hides_no_overcharge(take, api, findings):
    def item(n):
        original = (1000 + 9000 * n) * 0.000003 * 0.6  # its reads at the input rate, and 40% off
        cost = {"total_cost": original, "rate_multiplier": 0.5, "actual_cost": original / 2}
        return cost | {
            "created_at": f"2026-12-20T11:0{n}:00Z",
            "model": MODEL,
            "input_tokens": 1000,
            "cache_read_tokens": 9000 * n,
        }

    take(*map(item, range(5)))
    assert findings() == {"as_uncached": (4, Decimal("0.0729"))}
    assert api(f"relays/{MONTH}")["relays"][0]["multipliers"][0]["multiplier"] == "0.3"


def test_a_multiplier_is_inferred_for_charges_with_no_log(send, admin_client):
    for n in range(5):
        billed = (10 + 9000 * n + 3750 + 2500) * Decimal("0.0000009")
        send(event(n, usage=usage(read=9000 * n), billed_cost=str(billed)))
    assert "fit a multiplier of 0.3" in admin_client.get("/billing", {"month": MONTH}).text


def test_a_multiplier_that_rose(take, api, findings):
    days = [(-20, 0.3), (-14, 0.4), (1, 0.4), (2, 0.3), (3, 0.3)]  # from the 15th, so the first is in November
    take(page(*(row(n, start=at(0) + day * DAY, group_ratio=ratio) for n, (day, ratio) in enumerate(days))))
    assert findings() == {"multiplier_rose": (2, Decimal("0.006156"))}
    assert "rose from 0.3 to 0.4 on 2026-12-01" in api(f"relays/{MONTH}/snippet", provider="a-relay")


def test_peak_hours_and_other_keys_are_no_rise(take, findings):
    peaks = [row(n, start=at(0) + n * DAY // 2, group_ratio=(0.3, 0.45)[n % 2]) for n in range(6)]
    take(page(*peaks, row(9, group_ratio=1, changes={"token_name": "other"})))
    assert findings() == {}


def test_another_group_of_the_same_key_is_no_rise(take, findings):
    take(page(row(0, group_ratio=0.3, changes={"group": "usual"}), row(1, changes={"group": PRIVATE})))
    assert findings() == {}


def test_a_seldom_used_model_shares_the_key_s_peak_hours(take, findings):
    peaks = [row(n, start=at(0) + n * DAY // 2, group_ratio=(0.3, 0.45)[n % 2]) for n in range(6)]
    other = {"model_name": "claude-sonnet-4-5"}
    seldom = [row(10 + n, start=at(1) + n * DAY // 2, group_ratio=(0.3, 0.45)[n], changes=other) for n in range(2)]
    take(page(*peaks, *seldom))
    assert findings() == {}


def sub2api_row(hour, original, multiplier=1, **counts):
    when = datetime.fromtimestamp(at(0) + hour * 3600, UTC).isoformat()
    cost = {"total_cost": original, "rate_multiplier": multiplier, "actual_cost": original * multiplier}
    return cost | {"created_at": when, "model": MODEL} | counts


@pytest.mark.parametrize(
    ("by_hour", "expected"),
    [
        ({0: 1, 3: 2, 9: 1, 27: 2}, {}),
        ({0: 2, 3: 1, 30: 2, 60: 2}, {"multiplier_rose": (2, Decimal("0.006"))}),
    ],
)
def test_sub2api_s_peak_rate_is_known_by_falling_back(take, findings, by_hour, expected):
    take(*(sub2api_row(hour, 0.003, multiplier, input_tokens=1000) for hour, multiplier in by_hour.items()))
    assert findings() == expected


def test_sub2api_s_one_hour_writes_are_not_disputed_along_with_its_reads(take, findings):
    take(sub2api_row(0, 0.12 + 0.012, cache_read_tokens=40_000, cache_creation_tokens=2000))
    assert findings() == {"as_uncached": (1, Decimal("0.108"))}


def test_a_mapped_model_is_named_and_an_alias_is_priced_as_its_model(take, api, findings):
    alias = row(0, cache_ratio=1, upstream_model_name=MODEL, changes={"model_name": "house-special"})
    take(page(alias, row(1, upstream_model_name="claude-haiku-4-5"), row(2, upstream_model_name=f"{MODEL}-20260101")))
    assert findings() == {"as_uncached": (1, Decimal("0.054"))}
    mapped = api(f"relays/{MONTH}")["relays"][0]["mapped_models"]
    assert [(one["model"], one["sent_to"]) for one in mapped] == [("house-special", MODEL), (MODEL, "claude-haiku-4-5")]


def test_a_charge_with_no_call_counts_only_where_records_cover_it(take, api, findings):
    own = {0: at(0), 2: at(20), 4: at(0) + 5 * DAY}
    others = [row(1, start=at(10)), row(3, start=at(0) + 2 * DAY), row(5, start=at(0) + 6 * DAY)]
    others.append(row(6, start=at(11), changes={"token_name": "other"}))
    take(page(*others, *(row(n, start=start) for n, start in own.items())))
    assert findings() == {}
    take(*(line(n, start=start) for n, start in own.items()))
    assert findings() == {"unrecorded": (1, Decimal("0.01539"))}
    (relay,) = api(f"relays/{MONTH}")["relays"]
    assert (relay["overcharge"], relay["recorded_requests"], relay["uncovered_requests"]) == ("0", 3, 3)


def test_snippets_quote_the_relay_s_ids_units_and_times(take, api):
    take(line(0), options=("--user", PRIVATE))
    take(page(row(0, cache_ratio=1, group_ratio=0.3)))
    call_command("set_unit_cost", "a-relay", "0.5", "USD")
    for path in (f"relays/{MONTH}/snippet", f"requests/{relay_id(0)}/snippet"):
        text = api(path, provider="a-relay") if "relays" in path else api(path)
        for quoted in (relay_id(0), "20,817 quota", "2026-12-15 12:00:09+00:00", "cache_ratio 1,", "0.0324 USD"):
            assert quoted in text
        assert "What the difference cost us: 0.0162 USD" in text and PRIVATE not in text
    assert "缓存读取按普通输入计费" in api(f"relays/{MONTH}/snippet", provider="a-relay", lang="zh")
    (point,) = api(f"relays/{MONTH}/snippet", provider="a-relay", format="json")["points"]
    assert (point["billed"], point["expected"], point["cases"][0]["row"]["model"]) == ("20817", "4617", MODEL)


def test_the_demo_has_an_honest_and_a_dishonest_relay(project, api):
    for day in range(10, 20):
        accept.take(project.pk, demo.events_of_day(date(2026, 12, day), datetime(2027, 1, 1, tzinfo=UTC)), lambda e: e)
    found = {one["provider"]: {each["finding"] for each in one["findings"]} for one in api(f"relays/{MONTH}")["relays"]}
    assert found == {
        demo.HONEST: set(),
        demo.DISHONEST: {"as_uncached", "higher_counts", "failed_call", "multiplier_rose", "unrecorded"},
    }


def test_an_undercharge_cancels_no_overcharge_in_the_comparison(take, api):
    take(page(row(0, cache_ratio=1, group_ratio=0.3), row(1, changes={"quota": 5000})))
    (relay,) = api("compare", model=MODEL, month=MONTH)["providers"]
    assert relay["overcharge"] == "0.0324"
