import html
import re
from datetime import UTC, date, datetime

import pytest
import time_machine

from dashboard.periods import DAY, Period
from dashboard.queries.spikes import Spike, spikes
from ingest.sources import demo
from pricing.money import TICKS_PER_USD as USD
from tests.events import MONTH, event

DAY_SECONDS = 86400
FIRST = date(2026, 8, 3)  # a Monday


def day(number):
    return FIRST + number * DAY


def spikes_in(*dollars):
    return spikes({day(n): int(amount * USD) for n, amount in enumerate(dollars)}, Period(FIRST, day(len(dollars))))


def test_a_spike_is_set_against_the_same_weekday():
    assert spikes_in(*[1] * 8, 40, 1) == [Spike(Period(day(8), day(8)), 39 * USD, Period(day(1), day(1)))]


def test_days_in_a_row_are_one_spike_and_the_latest_comes_first():
    later, earlier = spikes_in(1, 1, 1, 1, 9, 9, 1, 1, 1, 20)
    assert earlier == Spike(Period(day(4), day(5)), 16 * USD, Period(day(2), day(3)))
    assert later.days.first == day(9)


@pytest.mark.parametrize(
    "dollars",
    [[10, 10, 10, 10, 10, 1, 1] * 3, [1, 40], [0.01] * 7 + [0.5], [30, 1, 1, 1, 1, 1, 1] * 3, range(5, 40)],
    ids=["weekends", "no history", "cents", "a weekly job", "steady growth"],
)
def test_what_is_no_spike(dollars):
    assert spikes_in(*dollars) == []


@pytest.fixture
def fortnight(send):
    """Ada and Bo each spend $1 a day from 15 August, and on the 24th Ada spends $40 more. Bo has an unpriced call."""
    calls = [
        event(f"{user}{n}", 500_000, output=0, at=n * DAY_SECONDS, user=user, tags={"team": user})
        for n in range(14)
        for user in ("ada", "bo")
    ]
    calls += [
        event(f"x{n}", 500_000, output=0, at=9 * DAY_SECONDS, user="ada", tags={"team": "ada"}) for n in range(40)
    ]
    send(*calls, event("odd", model="no-such-model", at=9 * DAY_SECONDS, user="bo", tags={"team": "bo"}))
    with time_machine.travel(datetime(2026, 8, 28, 20, tzinfo=UTC)):
        yield


@pytest.mark.parametrize("bo", [{"user": "bo"}, {"tag": "team:bo"}])
def test_every_figure_follows_the_filters(bo, fortnight, api):
    everyone, found = api("overview", days=7), api("overview", days=7, **bo)
    assert [concern["kind"] for concern in everyone["needs_attention"]] == ["spike", "unpriced", "cache"]
    assert [concern["kind"] for concern in found["needs_attention"]] == ["unpriced", "cache"]
    assert (found["totals"]["spend"], found["previous"]["spend"], found["month_to_date"]) == ("7", "7", "14")
    assert {entry["spend"] for entry in found["days"]} == {"1"}
    assert sum(int(entry["spend"]) for entry in found["spend_by_model"]) == 7
    assert api("overview", days=7, user="ada", flag="unpriced")["needs_attention"] == []
    api("overview", 400, colour="red")


def test_hours_are_set_against_the_same_hours_a_day_earlier(fortnight, api):
    found = api("overview", since="2026-08-24T11:00:00Z", until="2026-08-24T13:00:00Z")
    assert (found["totals"]["spend"], found["previous"]["spend"]) == ("42", "2")


def test_a_spike_and_each_bar_lead_to_an_explanation_under_the_same_filters(fortnight, admin_client):
    page = admin_client.get("/", {"month": MONTH, "user": "ada"})
    url = html.unescape(re.search(r'href="([^"]+)">Spend jumped on Monday 24 Aug', page.text)[1])
    assert "Monday 24 Aug cost $40.00 more than Monday 17 Aug: calls went from 1 to 41." in admin_client.get(url).text
    chart = page.context["spend_chart"]
    bar = chart["bars"][23]
    assert bar["title"] == "Mon 24 Aug 2026: $41.00"
    assert (
        "$40.00 more than Sunday 23 Aug" in admin_client.get(chart["links"]["Explain this day"] + bar["url_end"]).text
    )


def test_the_page_says_why_it_is_empty_or_wrong(fortnight, admin_client):
    assert "No requests match" in admin_client.get("/?user=nobody").text
    assert "No requests in this period" in admin_client.get("/?month=2025-01").text
    assert admin_client.get("/?since=soon").status_code == 400
    assert len(admin_client.get("/?since=1971-01-01&until=2999-01-01").context["spend_chart"]["bars"]) == 14


def test_the_demo_has_a_spike_and_a_bad_release(admin_client, monkeypatch):
    monkeypatch.setattr(demo, "DAYS", 17)
    with time_machine.travel(datetime(2026, 1, 28, tzinfo=UTC)):
        demo.fill(lambda done, total: None)

    def read(route, **query):
        return admin_client.get(f"/api/v1/{route}", {"month": "2026-01", **query}).json()

    (spike,) = (concern for concern in read("overview")["needs_attention"] if concern["kind"] == "spike")
    assert "feature research with tenant initech made" in read("explain", **spike["filters"])["sentence"]
    release = read("explain", compare="tag:release", value="1.0", base_value="1.1")
    assert "in feature coding-agent, the share of input read from the cache" in release["sentence"]
