import random
from decimal import Decimal
from itertools import combinations

import pytest
from django.contrib.auth.models import User
from django.http import QueryDict

from dashboard.filters import Filters
from dashboard.queries import requests
from dashboard.queries.aggregate import totals_of
from ingest.ledger.pruning import prune
from ingest.models import Project
from pricing.money import to_usd
from tests.events import MODEL, START, event

FILTERS = {
    "provider=relay": lambda r: r["provider"] == "relay",
    "model=unlisted": lambda r: r["model"] == "unlisted",
    "user=ada": lambda r: r["user"] == "ada",
    "without=user": lambda r: not r["user"],
    "without=tag:team": lambda r: "team" not in r["tags"],
    "tag=team:a:b": lambda r: r["tags"].get("team") == "a:b",
    "status=error": lambda r: r["status"] == "error",
    "flag=billed_differs": lambda r: "billed_differs" in r["flags"],
    "flag=cost_unknown": lambda r: r["cost"] is None,
    "verdict=cold_start": lambda r: r["cache"]["verdict"] == "cold_start",
    "session_id=s": lambda r: r["session_id"] == "s",
    "q=t": lambda r: r["session_id"] == "t",
    "month=2026-09": lambda r: r["timestamp"].startswith("2026-09"),
    "until=2026-08-25": lambda r: r["timestamp"] < "2026-08-26",
    "since=2026-08-20T12:00:01Z": lambda r: r["timestamp"] >= "2026-08-20T12:00:01",
}


@pytest.fixture
def rows(send, api):
    pick = random.Random(1).choice
    events = [
        event(
            f"r{n}",
            at=pick(range(6)) * 5 * 86_400,
            provider=pick(["anthropic", "relay"]),
            model=pick([MODEL, MODEL, "unlisted"]),
            user=pick(["ada", "Ada", None]),
            tags=pick([None, {"team": "a:b"}, {"Team": "a:b", "x": '","team":"a:b'}]),
            status=pick(["ok", "ok", "error"]),
            session_id=pick(["s", "t", None]),
            billed_cost=pick([None, "0.5"]),
        )
        for n in range(90)
    ]
    send(*events)
    send(*events, to=Project.objects.create(name="other"))
    return api("requests", limit=1000)["results"]


def test_every_pair_of_filters_pages_and_totals_as_a_plain_scan_would(rows, project):
    for chosen in [*combinations(FILTERS, 1), *combinations(FILTERS, 2)]:
        query = QueryDict("&".join(chosen))
        if len(query) < len(chosen):
            continue
        wanted = [row for row in rows if all(FILTERS[name](row) for name in chosen)]
        found = Filters(query).selection((project.pk,))
        page = requests.page(found, 11)
        entries = list(page.entries)
        while page.next:
            entries += (page := requests.page(found, 11, before=page.next)).entries
        assert [entry.request_id for entry in entries] == [row["request_id"] for row in wanted], chosen
        totals = totals_of(found)
        assert totals.requests == len(wanted), chosen
        assert to_usd(totals.spend) == sum(Decimal(row["billed_cost"] or row["cost"] or 0) for row in wanted), chosen


def test_totals_from_requests_equal_totals_from_rollups(rows, project):
    rolled, added = (
        totals_of(Filters(QueryDict(q)).selection((project.pk,))) for q in ("", "since=2026-01-01T00:00:01Z")
    )
    assert rolled == added


def test_next_walks_every_request_once(rows, api):
    seen, query = [], {"limit": 40}
    while query:
        page = api("requests", **query)
        seen += page["results"]
        query = page["next"] and QueryDict(page["next"].partition("?")[2]).dict()
    assert seen == rows


def test_one_search_box_takes_any_id(send, api):
    body = {"id": "msg_" + "a" * 24, "model": MODEL, "usage": event("")["usage"]}
    send(
        {"request_id": "a/b é", "upstream_request_id": "req_9", "session_id": "chat", "response": body}, event("other")
    )
    for name in ("a/b é", " req_9 ", "chat", body["id"]):
        assert [row["request_id"] for row in api("requests", q=name)["results"]] == ["a/b é"]


def test_a_lookup_returns_the_newest_retry(send, api):
    send(*(event("retried", at=n, response={"id": f"msg_{n:024}"}, output=n) for n in (2, 3, 1)))
    assert api("requests/retried")["tokens"]["output"] == 3
    assert len(api("requests", q="retried")["results"]) == 3


@pytest.mark.parametrize(
    "wrong", [{"since": "soon"}, {"limit": 0}, {"flag": "x"}, {"tag": "x"}, {"before": "1"}, {"model": "\0"}]
)
def test_a_wrong_filter_is_named(api, wrong):
    assert api("requests", 400, **wrong)["detail"].startswith(f"{next(iter(wrong))}: ")


@pytest.mark.parametrize(
    ("sort", "value"),
    [
        ("spend", lambda row: Decimal(row["billed_cost"] or row["cost"] or 0)),
        ("lost", lambda row: Decimal(row["cache"]["lost"] or 0)),
        ("input", lambda row: row["tokens"]["input"]),
        ("latency", lambda row: -1 if row["latency_ms"] is None else row["latency_ms"]),
    ],
)
def test_every_order_pages_both_ways(send, api, sort, value):
    pick = random.Random(2).choice
    labels = ({"latency_ms": pick([None, 5, 90]), "session_id": pick("st")} for _ in range(14))
    send(*(event(f"r{n}", write=pick([2000, 9000]), at=n * 900, **more) for n, more in enumerate(labels)))

    def follow(url):
        return api("requests", **QueryDict(url.partition("?")[2]).dict())

    pages = [api("requests", sort=sort, limit=4)]
    while pages[-1]["next"]:
        pages.append(follow(pages[-1]["next"]))
    rows = [row for page in pages for row in page["results"]]
    assert len({row["request_id"] for row in rows}) == 14
    assert list(map(value, rows)) == sorted(map(value, rows), reverse=True)
    assert [follow(page["previous"])["results"] for page in pages[1:]] == [page["results"] for page in pages[:-1]]
    assert pages[0]["previous"] is None


def test_an_id_opens_its_request_whatever_the_filters_and_leads_back(send, admin_client):
    send(event("mine"))
    send(event("theirs"), to=Project.objects.create(name="other"))
    reply = admin_client.get("/logs?project=shop&q=+theirs+&user=nobody&sort=spend", follow=True)
    assert reply.context["entry"].request_id == "theirs"
    assert reply.context["list_url"] == f"/logs?project=shop&user=nobody&sort=spend#r{reply.context['entry'].id}"
    forged = admin_client.get(f"/requests/{reply.context['entry'].id}", {"back": "//elsewhere.example/"})
    assert forged.context["list_url"].startswith("/logs?")


def test_an_id_that_retries_share_lists_them_all(send, admin_client):
    other = Project.objects.create(name="other")
    send(*(event("retried", at=n, response={"id": f"msg_{n:024}"}, output=n) for n in (1, 2)), to=other)
    reply = admin_client.get("/logs?project=shop&q=retried&user=nobody", follow=True)
    assert reply.redirect_chain == [("/logs?project=other&q=retried", 302)]
    assert len(reply.context["rows"]) == 2


def test_an_id_in_a_project_that_the_user_cannot_see_is_not_found(send, client, project):
    send(event("mine"))
    send(event("theirs", session_id="chat"), to=Project.objects.create(name="other"))
    member = User.objects.create(username="member")
    member.projects.add(project)
    client.force_login(member)
    for name in ("theirs", "chat"):
        assert "No request matches" in client.get("/logs", {"q": name}).text


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        ("since=2026-08-20&until=2026-08-10", "ends before it begins"),
        ("before=1.1", "past the end"),
        ("until=2026-08-15", "still kept"),
        ("month=2026-03", "No requests in this period"),
        ("q=chat&user=nobody", "outside these filters"),
        ("since=2026-08-16&user=nobody", "No request matches"),
    ],
)
def test_an_empty_list_gives_its_reason(send, admin_client, project, query, reason):
    send(event("old"), event("new", at=3 * 86_400, session_id="chat"))
    prune(project.pk, (START + 86_400) * 10**6)
    assert reason in admin_client.get(f"/logs?{query}").text
