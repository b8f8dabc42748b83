import html
import re
from datetime import timedelta
from decimal import Decimal

import pytest
from django.http import QueryDict
from django.utils import timezone

from dashboard import formatting
from ingest.ledger.verify import verify
from ingest.models import Key, Project, Request
from ingest.sources import demo
from tests.events import MONTH, event


@pytest.mark.parametrize("group_by", ["project", "provider", "model", "user", "day", "tag:team", "tag:a:b"])
def test_a_months_rows_add_up_and_each_drills_down_to_its_requests(send, api, admin_client, group_by):
    send(
        event("a", 10, 20, 30, user="<b>ada</b>", tags={"team": "x&y", "a:b": "c"}),
        event("b", at=86_400, provider="relay", billed_cost="0.5"),
        event("c", model=None),
    )
    month = api(f"months/{MONTH}", group_by=group_by)
    assert month["totals"]["spend"] == "0.501076"
    assert sum(Decimal(group["spend"]) for group in month["groups"]) == Decimal("0.501076")
    assert sum(group["tokens"]["total"] for group in month["groups"]) == month["totals"]["tokens"]["total"] == 560

    page = admin_client.get("/months", {"month": MONTH, "group_by": group_by}).text
    assert "<b>" not in page
    links = re.findall(r'<td class="num"><a href="/logs\?([^"]*)">(\d+)</a>', page)
    assert len(links) == len(month["groups"]) + 1
    for query, count in links:
        assert len(api("requests", **QueryDict(html.unescape(query)).dict())["results"]) == int(count)


def test_sums_stay_exact_past_64_bits(send, api):
    send(*(event(f"r{n}", at=n % 5 * 86_400, billed_cost="999999.0000000001", user=n, model=None) for n in range(1000)))
    assert api(f"months/{MONTH}")["totals"]["spend"] == "999999000.0000001"


@pytest.mark.parametrize(("sort", "order"), [("recent", "cba"), ("spend", "bac"), ("lost", "acb"), ("hit_rate", "ab")])
def test_sessions_page_through_each_order(send, api, sort, order):
    send(
        *(event(f"a{n}", write=5000, at=n, session_id="a") for n in (0, 1)),
        *(event(f"b{n}", read=500_000, at=n, session_id="b") for n in (2, 3)),
        event("c", at=4, session_id="c"),
    )
    seen, query = "", {"sort": sort, "limit": 1}
    while query:
        page = api("sessions", **query)
        seen += page["results"][0]["session_id"]
        query = page["next"] and QueryDict(page["next"].partition("?")[2]).dict()
    assert seen == order


def test_a_one_hour_lifetime_is_valued_from_the_gaps(send, api):
    send(event("1", 0, 10_000, session_id="s"), event("2", 0, 11_000, at=900, session_id="s"))
    # Paid: 21,000 at 2.50. With one hour: 11,000 at 4 and 10,000 at 0.20.
    assert api("cache", month=MONTH)["results"][0]["one_hour_saving"] == "0.0065"


def test_the_overview_compares_periods_and_projects_the_month(send, api):
    now = timezone.now()
    send(
        event("now", billed_cost=3, timestamp=now.isoformat()),
        event("then", billed_cost=2, timestamp=(now - timedelta(10)).isoformat()),
    )
    found = api("overview", days=7)
    assert (found["totals"]["spend"], found["previous"]["spend"]) == ("3", "2")
    assert Decimal(found["month_to_date"]) < Decimal(found["month_projected"]) <= 5 + 3 * 31


def test_the_demo_shows_each_problem_and_repeats_safely(client, db, monkeypatch):
    monkeypatch.setattr(demo, "DAYS", 15)
    demo.fill()
    count, filled_at = Request.objects.count(), Request.objects.latest("timestamp").timestamp
    demo.fill()
    count += Request.objects.filter(timestamp__gt=filled_at).count()  # the demo runs up to the present
    project = Project.objects.get(name="demo")
    auth = {"Authorization": f"Bearer {Key.issue(project, 'read')}"}
    models = client.get("/api/v1/cache", headers=auth).json()["results"]
    assert {(model["provider"], diagnosis["problem"]) for model in models for diagnosis in model["diagnoses"]} == {
        ("anthropic", "idle"),
        ("openai", "prefix"),
        ("pool-relay", "pool"),
        ("budget-gateway", "stripped"),
        ("aws", "no_markers"),
        ("budget-gateway", "billed_as_uncached"),
        ("bargain-relay", "billed_as_uncached"),
        ("anthropic", "unread_writes"),
    }
    overview = client.get("/api/v1/overview", headers=auth).json()
    assert {concern["kind"] for concern in overview["needs_attention"]} == {"spike", "unpriced", "cache", "billing"}
    assert overview["totals"]["requests"] == count
    assert not verify(project.pk).differences


@pytest.mark.parametrize(
    ("ticks", "shown"),
    [
        (0, "$0.00"),
        (3325, "$0.000000333"),
        (123_000_000, "$0.0123"),
        (12_345_678_000_000, "$1,234.57"),
        (-5 * 10**9, "−$0.50"),
        (None, "–"),
    ],
)
def test_small_costs_show_their_digits(ticks, shown):
    assert formatting.usd(ticks) == shown


def test_a_loss_that_no_session_can_show_is_not_zero(send, admin_client):
    send(event("alone", read=5000))
    assert "needs sessions" in admin_client.get("/months").text
    send(event("turn", read=5000, session_id="s"))
    assert "needs sessions" not in admin_client.get("/months").text
