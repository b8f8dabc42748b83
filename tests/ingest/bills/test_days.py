"""Daily bills: the biller's own days, their rounding, and which of two bills counts."""

from io import StringIO

import pytest
from django.core.management import call_command

from tests.events import MODEL, MONTH, START, event

HOUR = 3600
MIDNIGHT = START - 12 * HOUR  # 15 August, in UTC
STATED = "start_time_iso,end_time_iso,model,cost"


@pytest.fixture
def bill(project, tmp_path):
    def run(header, *rows, **options):
        (file := tmp_path / "bill.csv").write_text("\n".join([header, *rows]).replace(",M,", f",{MODEL},"))
        call_command("import_bill", file, project=project.name, provider="anthropic", stdout=StringIO(), **options)

    return run


@pytest.fixture
def spend(send):
    """$2 at each of these hours, counted from the start of 15 August in UTC."""
    return lambda *hours: send(*(event(f"r{h}", 10**6, output=0, at=int((h - 12) * HOUR)) for h in hours))


@pytest.fixture
def days(api):
    return lambda month=MONTH: [
        (d["day"][5:], d["billed"], d["cost"], d["cause"]) for d in api(f"billing/{month}")["days"]
    ]


@pytest.mark.parametrize(
    ("header", "when", "options"),
    [
        (STATED, "2026-08-15T00:00:00+08:00,2026-08-16T00:00:00+08:00", {}),
        (STATED, "2026-08-15T00:00:00+08:00,2026-08-15T23:59:59+08:00", {}),
        (STATED, "2026-08-14T16:00:00Z,2026-08-15T16:00:00Z", {}),
        ("start_time,end_time,model,cost", f"{MIDNIGHT - 8 * HOUR},{MIDNIGHT + 16 * HOUR}", {}),
        ("start_time,model,cost", f"{MIDNIGHT - 8 * HOUR}", {}),
        ("date,model,cost", "2026-08-15T00:00:00+08:00", {}),
        ("date,model,cost", "15.08.2026 03:10 GMT+8", {}),
        ("Date (UTC+8),model,cost", "2026-08-15", {}),
        ("Date (+08:00),model,cost", "2026-08-15", {}),
        ("Date (Beijing time),model,cost", "2026-08-15", {}),
        ("date,model,cost", "2026-08-15+08:00", {}),
        ("date,utc_offset,model,cost", "2026-08-15,+08:00", {}),
        ("Times are in Asia/Shanghai\ndate,model,cost", "2026-08-15", {}),
        ("date,time_zone,model,cost", "2026-08-15,Asia/Shanghai", {}),
        ("date,model,cost", "2026-08-15", {"time_zone": "+08:00"}),
    ],
)
def test_a_day_in_beijing_is_compared_with_its_own_hours(spend, bill, days, header, when, options):
    spend(-8.01, -8, 15.99, 16)
    bill(header, f"{when},M,4", **options)
    assert days() == [("08-15", "4", "4", "agrees")]


@pytest.mark.parametrize(
    ("charged", "difference", "cause"), [("2", None, "included"), ("0", None, "included"), ("5", "1", "other")]
)
def test_calls_that_a_plan_includes_are_no_undercharge(spend, bill, api, admin_client, charged, difference, cause):
    spend(1, 2)
    bill("Date,Model,Kind,Cost", "2026-08-15,M,Included,2", f"2026-08-15,M,On-Demand,{charged}")
    (day,) = api(f"billing/{MONTH}")["days"]
    assert (day["billed"], day["cost"], day["difference"], day["cause"]) == (charged, "4", difference, cause)
    assert ("included in a plan" in admin_client.get("/billing", {"month": MONTH}, follow=True).text) != bool(
        difference
    )


def test_a_day_in_india_starts_at_half_past_the_hour(spend, bill, days):
    spend(-5.6, -5.4, 18.4, 18.5, 20, 42.4, 42.6)
    bill("date,model,cost", "2026-08-15,M,4", "2026-08-16,M,6", time_zone="Asia/Kolkata")
    assert days() == [("08-15", "4", "4", "agrees"), ("08-16", "6", "6", "agrees")]


def test_hourly_rows_cover_the_hours_from_the_first_to_the_last(spend, bill, days):
    spend(1, 2.5, 3.5, 4.5, 5.5)
    bill(STATED, *(f"2026-08-15T{hour}:00+08:00,2026-08-15T{hour + 1}:00+08:00,M,2" for hour in (10, 12)))
    assert days() == [("08-15", "4", "6", "other")]


def test_a_row_for_a_whole_month_is_compared_with_the_month(spend, bill, days):
    spend(0, 16 * 24 + 23, 17 * 24)
    bill("start_date,end_date,model,cost", "2026-08-01,2026-08-31,M,4")
    assert days() == [("08-01", "4", "4", "agrees")]


def test_a_quiet_local_day_is_covered_too(spend, bill, days):
    spend(17)
    bill("date,model,cost", "2026-08-15,M,0", "2026-08-17,M,0", time_zone="UTC+8")
    assert ("08-16", "0", "2", "not_billed") in days()


def test_the_same_day_in_another_zone_replaces_it(spend, bill, days):
    spend(1)
    bill("date,model,cost", "2026-08-15,M,3")
    bill("date,model,cost", "2026-08-15,M,2", time_zone="UTC+8")
    assert days() == [("08-15", "2", "2", "agrees")]


def test_files_for_different_workspaces_add_up_and_each_is_replaced_alone(spend, bill, days):
    spend(1, 2)
    header = "usage_date_utc,model,workspace,cost_usd"
    bill(header, "2026-08-15,M,Search,2")
    bill(header, "2026-08-15,M,Support,2")
    assert days() == [("08-15", "4", "4", "agrees")]
    bill(header, "2026-08-15,M,Support,3")
    assert days()[0][1] == "5"
    bill("usage_date_utc,model,cost_usd", "2026-08-15,M,7")
    assert days()[0][1] == "7"


@pytest.mark.parametrize(
    ("amounts", "cause"),
    [(["0.02", "0.01", "0.00"], "agrees"), (["0.03"], "other"), (["0.0200", "0.0100", "0.0000"], "other")],
)
def test_each_row_in_whole_cents_may_be_off_by_half_a_cent(send, bill, days, amounts, cause):
    send(event("a", 21_000, output=0))
    bill("date,model,cost", *(f"2026-08-15,M,{amount}" for amount in amounts))
    assert days() == [("08-15", "0.03", "0.042", cause)]
