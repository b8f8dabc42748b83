"""The Months page, at noon on Saturday 15 August 2026."""

import html
import re
from decimal import Decimal

import pytest
import time_machine
from django.contrib.auth.models import User
from django.core.management import call_command
from django.http import QueryDict

from dashboard.periods import Period
from dashboard.queries import months
from dashboard.queries.aggregate import aggregate
from dashboard.queries.selection import Selection
from ingest.ledger.pruning import prune
from ingest.models import Project
from tests.events import MONTH, START, event

HOUR, DAY = 3600, 86_400


@pytest.fixture
def show(client, project):
    """Gives the page, with its tables' rows as lists of text."""
    with time_machine.travel(START, tick=False):
        client.force_login(User.objects.create(username="staff", is_staff=True))
        yield lambda **query: client.get("/months", query).text


def spent(usd, when, **fields):
    """At $2 a million input tokens."""
    return event(f"{usd} {when} {fields}", usd * 500_000, output=0, timestamp=f"{when}:00:00Z", **fields)


def table(page, name):
    body = re.search(rf'<table class="[^"]*{name}.*?</thead>(.*?)</table>', page, re.S)[1]
    rows = [re.findall(r"<t[dh].*?</t[dh]>", row, re.S) for row in re.findall(r"<tr.*?</tr>", body, re.S)]
    return [[" ".join(html.unescape(re.sub("<.*?>", " ", cell)).split()) for cell in row] for row in rows]


def changes(page):
    return [row[:4] for row in table(page, "groups")]


def explained(page, api):
    """Each linked change, with what its explanation says that the change is."""
    for query, shown in re.findall(r'<a href="/explain\?([^"]*)">([^<]*)</a>', page):
        answer = api("explain", **QueryDict(html.unescape(query)).dict())
        yield Decimal(shown.replace("$", "").replace("−", "-")), Decimal(answer["change"])


@pytest.fixture
def summer(send):
    send(
        spent(8, "2026-06-10T09", user="ada"),
        spent(4, "2026-07-03T09", user="ada"),
        spent(1, "2026-07-15T11", user="gone"),
        spent(5, "2026-07-15T13", user="ada"),  # later in July than it now is in August
        spent(6, "2026-08-08T09", user="ada"),
        spent(2, "2026-08-15T09", user="new"),
    )


def test_a_month_in_progress_is_compared_with_as_much_of_the_last(show, summer):
    page = show(group_by="user")
    assert [[row[0], *row[2:]] for row in table(page, "trend")] == [
        ["Aug 2026", "$8.00", "+$3.00 ▲ 60%", "In progress"],
        ["Jul 2026", "$10.00", "+$2.00 ▲ 25%", "Open"],
        ["Jun 2026", "$8.00", "–", "Open"],
    ]
    assert changes(page) == [
        ["ada", "$6.00", "75.0%", "+$2.00 ▲ 50%"],
        ["new", "$2.00", "25.0%", "+$2.00 new"],
        ["only in the earlier period", "$0.00", "0.0%", "−$1.00"],
        ["Total", "$8.00", "100.0%", "+$3.00 ▲ 60%"],
    ]


@pytest.mark.parametrize(
    "query",
    [
        *({"group_by": name} for name in ("user", "day", "model", "tag:none")),
        {"month": "2026-07", "group_by": "project"},
        {"user": "ada", "since": "2026-08-05"},
    ],
)
def test_each_change_leads_to_an_explanation_of_the_same_amount(show, summer, send, api, query):
    send(spent(50, "2026-08-15T20", user="ada"), spent(70, "2026-08-20T09", user="ada"))
    pairs = list(explained(show(**query), api))
    assert len(pairs) >= 3 and all(shown == answer for shown, answer in pairs)


def test_a_day_is_compared_with_the_same_weekday(show, summer):
    assert [row[3] for row in changes(show(group_by="day"))[:2]] == ["–", "−$4.00 ▼ 67%"]


def test_the_trend_has_twelve_months_and_holds_the_chosen_one(show, send):
    send(*(spent(1, f"{year}-{month:02}-01T09") for year in (2024, 2025) for month in range(1, 13)))
    send(spent(1, "2026-08-01T09"))
    for month, latest, earliest in (("2025-09", "Aug 2026", "Sep 2025"), ("2025-08", "Aug 2025", "Sep 2024")):
        rows = table(show(month=month), "trend")
        assert (len(rows), rows[0][0], rows[-1][0], rows[-1][3]) == (12, latest, earliest, "$0.00")
    assert [row[0] for row in table(show(month="2024-02"), "trend")][::11] == ["Dec 2024", "Jan 2024"]


@pytest.mark.parametrize("when", ["2026-08-15T20", "2026-08-20T09"])
def test_a_future_request_is_named_and_counted_nowhere(show, summer, send, api, when):
    before, forecast = show(group_by="user"), api(f"months/{MONTH}")["forecast"]
    send(spent(900, when, user="ada"))
    page = show(group_by="user")
    assert "1 request is dated in the future" in page and "in the future" not in before
    assert [table(page, name) for name in ("trend", "groups")] == [table(before, name) for name in ("trend", "groups")]
    answer = api(f"months/{MONTH}")
    assert (answer["future"], answer["forecast"]) == ({"requests": 1, "spend": "900"}, forecast)
    assert forecast["spent_so_far"] == "8"
    until = html.unescape(re.search(r'type="hidden" name="until" value="([^"]+)"', page)[1])
    assert ",8," in api(f"months/{MONTH}/export.csv", until=until)


def test_pruned_days_are_compared_whole_and_what_they_hide_is_not_zero(show, summer, project):
    prune(project.pk, Period.month_named(MONTH).start)
    assert changes(show())[0] == ["test-model", "$8.00", "100.0%", "+$2.00 ▲ 50%"]  # to the 14th, in both
    assert [row[3] for row in changes(show(group_by="user"))] == ["–", "–", "+$2.00 ▲ 50%"]
    assert [row[2] for row in table(show(user="ada", model="test-model"), "trend")] == ["$6.00", "pruned", "pruned"]


def test_a_change_from_requests_with_no_price_is_unknown(show, send):
    send(spent(1, "2026-07-01T09", model="nobody-knows"), spent(3, "2026-08-01T09"))
    page = show()
    assert [row[2:4] for row in table(page, "trend")] == [["$3.00", "–"], ["unpriced", "–"]]
    assert [row[3] for row in changes(page)] == ["–", "–"]


def test_what_a_subscription_covers_goes_by_its_list_cost(show, send):
    plan = Project.objects.create(name="plan", subscription=True)
    send(spent(1, "2026-08-01T09", user="abe"), spent(3, "2026-08-01T09", user="zoe"), to=plan)
    send(spent(2, "2026-08-01T09", user="paid"))
    assert [row[:2] for row in changes(show(group_by="user"))[:3]] == [
        ["paid", "$2.00"],
        ["zoe", "subscription $3.00 at list prices"],
        ["abe", "subscription $1.00 at list prices"],
    ]
    alone = show(group_by="user", project="plan")
    assert [row[2] for row in changes(alone)] == ["75.0%", "25.0%", "100.0%"] and table(alone, "trend")[0][2] == "$4.00"


@pytest.mark.parametrize(("limit", "offset"), [(2, 0), (2, 2), (2, 4), (9, 0), (2, 9)])
def test_the_quick_way_to_the_dearest_users_agrees_with_the_general_one(send, project, limit, offset):
    send(*(event(f"r{n}", 100 * (n % 3), 7, 9, user=name) for n, name in enumerate(["b", "a", None, "c", "d", "a"])))
    month = Period.month_named(MONTH)
    selection = Selection.of([project.pk], month)
    quick = months.statement(selection, month, "user", limit, offset)
    general = aggregate(selection, ["user"], limit=limit, offset=offset)
    assert quick.groups == [(group.key[0], group.totals) for group in general.groups]
    assert (quick.totals, quick.rest, quick.has_more) == (general.totals, general.rest.totals, general.has_more)


def test_a_closed_month_says_so_and_leads_to_its_statement(show, summer):
    call_command("close_month", "2026-06")
    page = show(month="2026-06", project="shop")
    assert [row[-1] for row in table(page, "trend")] == ["In progress", "Open", "Closed"]
    assert "This month is closed" in page and 'href="/months/2026-06/statement?project=shop"' in page
