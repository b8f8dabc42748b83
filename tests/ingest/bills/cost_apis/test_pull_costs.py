"""`pull_costs`: what it reads, and that repeating it doubles nothing and loses nothing."""

import random
from datetime import UTC, date, datetime, timedelta
from io import StringIO
from pathlib import Path

import pytest
from django.core.management import CommandError, call_command
from django.db import connection

from dashboard.periods import Period
from dashboard.queries.billed_days import billed_days, whole_month_total
from ingest.bills import importing
from ingest.bills.cost_apis.pull import APIS
from ingest.models import Bill, BillDay, Change, Project
from ingest.runtime import outbound
from ingest.runtime.locks import exclusive
from pricing.money import usd_text
from pricing.times import microseconds
from tests.events import MODEL, event

AUGUST = Period.month_named("2026-08")
ONE_DAY = ("--since", "2026-08-15", "--until", "2026-08-15")


@pytest.fixture
def in_force(project):
    """The dollars of each day that has a bill."""

    def by_day(provider="anthropic", month=AUGUST):
        days = billed_days(project.pk, provider, month)
        return {day.day.day: usd_text(sum(charge.amount for charge in day.charges)) for day in days}

    return by_day


@pytest.fixture
def total(project):
    def of_august(provider="anthropic"):
        ticks = whole_month_total(project.pk, provider, AUGUST)
        return None if ticks is None else usd_text(ticks)

    return of_august


@pytest.fixture
def import_file(providers, tmp_path, monkeypatch):
    def run(dollars):
        rows = [f"2026-08-{day:02},{MODEL},Main,{usd}" for day, usd in dollars.items()]
        (file := tmp_path / "export.csv").write_text("\n".join(["usage_date_utc,model,workspace,cost_usd", *rows]))
        call_command("import_bill", file, project="shop", provider="anthropic", stdout=StringIO())

    monkeypatch.setattr(importing, "now", lambda: microseconds(providers.now))
    return run


def span(first, last):
    return "--since", f"2026-08-{first:02}", "--until", f"2026-08-{last:02}"


@pytest.mark.parametrize(
    ("name", "file", "expected"),
    [
        ("anthropic", "anthropic-cost-report.json", {20: "4.120845", 21: "0"}),
        ("openai", "openai-costs.json", {16: "0.1", 17: "1.144", 18: "0"}),
    ],
)
def test_cents_and_dollars_are_read_exactly_and_an_unreported_day_is_unknown(providers, in_force, name, file, expected):
    providers.now, providers.faults = (
        datetime(2027, 1, 2, tzinfo=UTC),
        {1: (200, (Path(__file__).parent / file).read_bytes())},
    )
    out = providers.pull("--since", "2026-12-01", api=name)
    assert in_force(name, Period.month_named("2026-12")) == expected
    assert "Not reported, and so left as they were: 2026-12-01 to 2026-12-1" in out


@pytest.mark.parametrize("name", APIS)
def test_a_month_is_one_bill_that_daily_pulls_extend_and_revise(providers, total, name):
    providers.costs = {"08-01": {"a": "0.1", "b": "0.2"}, "08-15": {"a": "1234567.0000001"}, "08-31": {"a": "5"}}
    providers.now = datetime(2026, 8, 20, 6, tzinfo=UTC)
    providers.pull(api=name)
    august = Bill.objects.get(days__day="2026-08-02")
    assert total(name) is None

    providers.now = datetime(2026, 9, 1, 0, 30, tzinfo=UTC)  # the last calls of the 31st may not be in yet
    providers.pull(api=name)
    assert total(name) is None

    providers.now = datetime(2026, 9, 3, 6, tzinfo=UTC)
    providers.pull(api=name)
    assert total(name) == "1234572.3000001"

    providers.costs |= {"08-15": {}, "08-16": {"a": "-1"}}
    assert "Revised: 2, by -$1,234,568.0000001." in providers.pull(api=name)
    assert total(name) == "4.3" and Bill.objects.get(days__day="2026-08-02") == august

    before = list(Bill.objects.values()), Change.objects.count()
    assert "New: 0. Revised: 0." in providers.pull(api=name)
    assert (list(Bill.objects.values()), Change.objects.count()) == before
    assert not BillDay.objects.filter(day__gte="2026-09-03").exists()


def test_pulled_days_are_compared_with_requests(providers, send, api, admin_client):
    send(event("a", 10**6, output=0))
    providers.costs = {"08-15": {None: "2"}}
    providers.pull(*ONE_DAY)
    assert [(day["billed"], day["cost"], day["cause"]) for day in api("billing/2026-08")["days"]] == [
        ("2", "2", "agrees")
    ]
    assert "Pulled from Anthropic" in admin_client.get(f"/billing/bills/{Bill.objects.get().pk}").text


def test_openrouter_counts_own_keys_and_forgets_nothing_that_it_no_longer_reports(providers, in_force):
    row = {"date": "2026-08-04", "model": "openai/gpt-5", "usage": 0.1, "byok_usage_inference": 0.2}
    providers.faults = {1: (200, {"data": [row, row]})}
    providers.pull(api="openrouter")
    providers.pull(api="openrouter")  # which is silent about its oldest day
    providers.now += timedelta(days=9)
    providers.pull(api="openrouter")
    assert in_force("openrouter") == {4: "0.6"} | dict.fromkeys(range(5, 32), "0")


def test_a_file_and_a_pull_of_the_same_days_count_once(providers, import_file, in_force):
    providers.costs = {"08-01": {"a": "1"}, "08-02": {"a": "2"}}
    import_file({1: 1, 2: 1, 3: 7})
    providers.pull(*span(1, 2))
    assert in_force() == {1: "1", 2: "2", 3: "7"}
    import_file({2: 9})
    assert "export.csv came later" in providers.pull(*span(1, 2))
    assert in_force() == {1: "1", 2: "9", 3: "7"}


def test_a_file_that_was_exported_during_the_last_day_does_not_cover_the_month(providers, import_file, total):
    providers.now = datetime(2026, 8, 31, 12, tzinfo=UTC)
    import_file({1: 1, 31: 1})
    assert total() is None
    providers.now += timedelta(days=1)
    import_file({1: 1, 31: 2})
    assert total() == "3"


@pytest.mark.parametrize("seed", range(5))
def test_each_day_has_the_figure_that_was_read_last(providers, import_file, in_force, seed):
    chance, expected = random.Random(seed), {}
    providers.page_size = 31
    for step in range(1, 16):
        first = chance.randint(1, 31)
        days = range(first, min(first + chance.randint(1, 12), 32))
        dollars = {day: step * 100 + day for day in days}
        providers.now += timedelta(seconds=1)
        if chance.random() < 0.25:
            import_file(dollars)
        else:
            providers.costs = {f"08-{day:02}": {"a": usd} for day, usd in dollars.items()}
            providers.pull(*span(days[0], days[-1]))
        expected |= {day: str(usd) for day, usd in dollars.items()}
        assert in_force() == expected


@pytest.mark.parametrize("name", APIS)
def test_workspaces_add_up_and_the_whole_replaces_them(providers, in_force, name):
    providers.costs = {"08-15": {"a": "1", "b": "2", "c": "4"}}
    for workspace in "abab":
        providers.pull(*ONE_DAY, "--workspace", workspace, api=name)
    assert in_force(name) == {15: "3"}
    providers.pull(*ONE_DAY, api=name)
    assert in_force(name) == {15: "7"}


def test_a_workspace_with_no_cost_names_those_that_have_one(providers):
    providers.costs = {"08-15": {None: "1", "b": "2"}}
    assert "typo has no cost on those days. These have: b, default." in providers.pull(*ONE_DAY, "--workspace", "typo")


def test_named_organizations_add_up_once_each_has_the_whole_month(providers, total):
    providers.costs = {"08-15": {"a": "1"}}
    providers.pull(*span(1, 31), "--account", "research")
    providers.pull(*span(1, 30), "--account", "sales")
    assert total() is None
    providers.pull(*span(31, 31), "--account", "sales")
    assert total() == "2" and Bill.objects.count() == 2


def test_a_second_organization_cannot_replace_the_first_but_a_new_key_can_revise(providers, total, monkeypatch):
    providers.costs = {"08-15": {"a": "1"}, "08-16": {"a": "2"}}
    providers.pull(*span(1, 31))
    providers.key, providers.costs = "sk-admin-another-0123456789", {"08-15": {"a": "7"}}
    monkeypatch.setenv("TOKENBOOK_ANTHROPIC_ADMIN_KEY", providers.key)
    with pytest.raises(CommandError, match="give each its own --account"):
        providers.pull(*span(1, 31))
    assert total() == "3"
    providers.costs["08-16"] = {"a": "2"}
    providers.pull(*span(1, 31))
    assert total() == "9"


def test_an_organization_s_costs_count_once_whichever_projects_hold_them(providers, project, send, admin_client):
    def amounts():
        lines = admin_client.get("/api/v1/statements/2026-08?group_by=project").json()["lines"]
        return {line["key"]: line["amount"] for line in lines}

    lab = Project.objects.create(name="lab")
    send(event("a", 1_500_000, output=0, timestamp="2026-08-15T12:00:00Z"))
    send(event("b", 500_000, output=0, timestamp="2026-08-15T12:00:00Z"), to=lab)
    providers.costs = {"08-15": {"a": "8"}}
    for providers.project in (project, lab):
        providers.pull(*span(1, 31))
        assert amounts() == {project.name: "6.00", "lab": "2.00"}


def test_after_a_long_pause_it_goes_on_where_it_stopped(providers, total):
    providers.pull(*span(1, 10))
    providers.now = datetime(2026, 12, 5, tzinfo=UTC)
    providers.pull()
    assert total() == "0" and BillDay.objects.count() == (date(2026, 12, 4) - AUGUST.first).days


def test_limits_and_outages_are_waited_out(providers, total):
    providers.faults = {2: (429, ""), 3: (529, ""), 5: (500, "")}
    providers.pull()
    assert providers.waits == [7, 2, 2] and total() == "0"


def bucket(start="2026-08-08T00:00:00Z", end="2026-08-09T00:00:00Z", **result):
    results = [{"amount": "1", "currency": "USD"} | result]
    return {"data": [{"starting_at": start, "ending_at": end, "results": results}], "has_more": False}


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ((302, ""), "redirects elsewhere, and the key is not sent on"),
        ((429, ""), "limits how fast"),
        ((503, ""), "status 503"),
        ((401, {"error": {"message": "Bad key sk-admin-****6789."}}), r"401: Bad key \[token\]. TOKENBOOK_ANTHROPIC"),
        ((400, {"error": "sk-admin-hush-hush-0123456789\x1b[2J"}), r"400: \[token\] \[2J"),
        ((200, b"<html>"), "not a cost report"),
        ((200, {"data": []}), "has_more"),
        ((200, {"data": [], "has_more": True, "next_page": "2026-08-08"}), "leads to no new one"),
        ((200, {"data": [], "has_more": True}), "leads to no new one"),
        ((200, bucket(currency="eur")), "'eur', not USD"),
        ((200, bucket(amount=None)), "amount"),
        ((200, bucket(amount="NaN")), "no amount of money"),
        ((200, bucket(amount="1e999999999")), "no amount of money"),
        ((200, bucket(start="soon")), "no time"),
        ((200, bucket(end="2026-08-08T01:00:00Z")), "not one UTC day"),
        ((200, bucket("2026-08-07T00:00:00Z", "2026-08-08T00:00:00Z")), "2026-08-07 twice"),
    ],
)
def test_a_failure_halfway_keeps_whole_months_and_the_next_run_mends_it(providers, in_force, total, fault, message):
    providers.costs = {"07-31": {"a": "1"}, "08-01": {"a": "2"}}
    providers.faults = dict.fromkeys(range(3, 20), fault)
    with pytest.raises(CommandError, match=f"{message}.*The months above are stored") as error:
        providers.pull("--since", "2026-07-31")
    assert in_force(month=AUGUST.previous) == {31: "1"} and not in_force()
    assert "hush" not in str(error.value) and not any("elsewhere" in path for path in providers.asked)
    providers.faults = {}
    providers.pull()
    assert total() == "2"


def test_a_second_run_waits_for_the_first_before_it_asks(providers, monkeypatch):
    """If it asked first, its older answer could be stored over the newer one."""
    answer, is_free = providers.answer, []

    def look():
        with exclusive(f"costs-{providers.project.pk}") as held:
            is_free.append(held)
        connection.close()

    def answer_after_looking(*request):
        look()
        return answer(*request)

    monkeypatch.setattr(providers, "answer", answer_after_looking)
    providers.pull(*ONE_DAY)
    assert is_free == [False]


def test_the_key_is_neither_stored_nor_printed(providers):
    out = providers.pull()
    assert "hush" not in str([out, providers.asked, *Bill.objects.values(), *Change.objects.values()])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (span(2, 1), "--since is after --until"),
        (("--since", "2026-09-03"), "the last of them is 2026-09-02"),
        (("--until", "0001-01-01"), "before 2020"),
        (("--project", "other"), "no project 'other'"),
        (("--account", "a\nb"), "printable"),
        (("--url", "ftp://127.0.0.1"), "must start with https"),
        (("--url", "http://me:pw@127.0.0.1"), "no name, password or query"),
    ],
)
def test_bad_options_are_refused_before_anything_is_sent(providers, options, message):
    with pytest.raises(CommandError, match=message):
        providers.pull(*options)
    assert not providers.asked


def test_it_needs_a_key_and_encryption(providers, monkeypatch):
    monkeypatch.setattr(outbound, "is_public", lambda address: True)
    with pytest.raises(CommandError, match="unencrypted"):
        providers.pull()
    monkeypatch.delenv("TOKENBOOK_OPENAI_ADMIN_KEY")
    with pytest.raises(CommandError, match="Set TOKENBOOK_OPENAI_ADMIN_KEY to an admin key"):
        providers.pull(api="openai")
    assert not providers.asked
