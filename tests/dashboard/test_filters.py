"""The filters that every page shares, the bar that shows them, and the routes that refuse what they cannot apply."""

import html
import re
from datetime import date, timedelta

import pytest
from django.contrib.auth.models import User
from django.http import QueryDict
from django.utils import timezone

from dashboard.api import months as months_api
from dashboard.filters import Filters, PeriodFilters
from dashboard.queries.aggregate import aggregate
from ingest.ledger.pruning import prune
from ingest.models import Project
from tests.events import MONTH, START, event

DAY = 86_400


@pytest.fixture
def ids(api):
    return lambda **query: "".join(sorted(row["request_id"] for row in api("requests", **query)["results"]))


def links(page, pattern):
    return [html.unescape(url) for url in re.findall(pattern, page)]


def test_values_of_one_name_are_alternatives_and_names_all_apply(send, ids):
    send(
        event("a", user="ada", tags={"env": "prod", "team": "x"}),
        event("b", user="bo", tags={"env": "test", "team": "x"}, session_id="s"),
        event("c", user="cy", tags={"env": "dev", "a:b": "1", "c=d": "2"}),
        event("d", tags={"a:b": "1"}),
    )
    assert ids(tag=["env:prod", "env=test", "team:x"]) == ids(user=["ada", "bo"]) == "ab"
    assert ids(**{"tag:a:b": "1", "tag:c=d": "2"}) == "c"
    assert ids(tag_name="a:b", tag="1") == ids(tag="team:") == "cd"
    assert ids(without=["user", "tag:env", "session_id"]) == "d"


def test_spaces_are_forgiven_unless_a_value_has_them(send, ids):
    send(event("a", user="ada", tags={"env": "prod"}), event("b", user="ada ", tags={"env ": " prod"}), event(" a"))
    assert ids(user=" ada") == ids(tag=" env: prod  ") == ids(q="a ") == "a"
    assert ids(user="ada ") == ids(tag="env : prod") == "b"
    assert ids(q=" a") == " a"
    assert ids(user=" ", tag=" ", without=" ") == ids()
    assert ids(tag="env: ") == ids(tag="env:") == " ab"


def test_minimums(send, ids):
    send(event("a", 1000, output=1, latency_ms=90), event("b", 10, output=500), event("c", model="unlisted"))
    assert (ids(min_spend="0.00201"), ids(min_spend="$0.002010000000001")) == ("ab", "b")
    assert (ids(min_input=101), ids(min_output=101), ids(min_latency=90), ids(min_lost="0.01")) == ("a", "b", "a", "")


def test_a_time_with_no_offset_is_local(send, ids, settings):
    settings.TIME_ZONE = "Asia/Kolkata"
    send(event("a"), event("b", at=3600))
    assert ids(since="2026-08-15T18:00") == ids(since="2026-08-15T18:00:00 05:30") == "b"
    assert ids(until="2026-08-15 18:00") == "a"


def test_a_page_that_needs_a_period_has_thirty_days():
    today = timezone.localdate()
    for query, first, last in [
        ("", today - timedelta(29), today),
        ("since=2026-08-15T10:00", date(2026, 8, 15), today),
        ("until=2026-08-30", date(2026, 8, 1), date(2026, 8, 30)),
        ("month=2026-02&days=3", date(2026, 2, 1), date(2026, 2, 28)),
    ]:
        assert PeriodFilters(QueryDict(query)).period() == (first, last)


@pytest.mark.parametrize(
    "group_by", [("tag:a:b", "tag:c=d", "user"), ("week", "session_id", "verdict"), ("hour", "model"), ("month",)]
)
def test_each_groups_filters_select_just_that_group(send, api, project, group_by):
    for n in range(12):
        tags = {"a:b": ["x", " x", "y"][n % 3], "env": "prod"} | ({"c=d": "e:f"} if n % 2 else {})
        labels = {"user": [None, "ada"][n % 2], "session_id": [None, "s", "t"][n % 3], "tags": tags}
        send(event(f"r{n}", at=n * DAY // 3, **labels, **({"model": None} if n % 4 == 0 else {})))
    filters = Filters(QueryDict("since=2026-08-15T12:30:00Z&until=2026-08-18&tag:a:b=x&tag:a:b=+x&tag=env:prod"))
    groups = aggregate(filters.selection((project.pk,)), group_by).groups
    assert sum(group.totals.requests for group in groups) == 7
    for group in groups:
        query = filters.narrowed(dict(zip(group_by, group.key, strict=True)))
        assert len(api("requests", **query)["results"]) == group.totals.requests


def test_a_group_replaces_a_tag_whose_name_was_typed_with_spaces(send, ids, project):
    send(event("a", tags={"env": "prod"}), event("b", tags={"env": "test"}))
    filters = Filters(QueryDict("tag=env :prod&tag=env :test"))
    assert aggregate(filters.selection((project.pk,))).totals.requests == 2
    assert ids(**filters.narrowed({"tag:env": "test"})) == "b"


@pytest.mark.parametrize(
    ("route", "query"),
    [
        ("requests", {"usr": "ada"}),
        ("requests", {"group_by": "user"}),
        ("requests", {"q": ["a", "b"]}),
        ("requests", {"without": "colour"}),
        ("requests", {"min_spend": "nan"}),
        ("requests", {"project": ["other", "shop"]}),
        ("requests/a", {"user": "ada"}),
        ("sessions", {"before": "1.1"}),
        ("cache", {"sort": "spend"}),
        ("cache", {"until": "2026-08-01", "since": "2026-08-02"}),
        (f"months/{MONTH}", {"group_by": ["user", "model"]}),
        (f"months/{MONTH}", {"month": "2026-09"}),
        (f"billing/{MONTH}", {"tag:env": "prod"}),
        ("alerts", {"model": "x"}),
    ],
)
def test_what_a_route_cannot_apply_is_refused(api, route, query):
    assert api(route, 400, **query)["detail"].startswith(f"{next(iter(query))}: ")


def test_suggestions_follow_the_filters_and_stay_within_the_users_projects(send, client, project):
    send(event("a", user="Ada", tags={"env": "prod"}), event("b", 900, user="adam", tags={"tenant": "t"}))
    send(event("c", user="ada-secret", tags={"secret": "x"}), to=Project.objects.create(name="other"))
    member = User.objects.create(username="member")
    member.projects.add(project)
    client.force_login(member)

    def values(**query):
        return client.get("/api/v1/values", query).json().get("results")

    assert values(dimension="user", containing="ADA") == ["adam", "Ada"]
    assert values(dimension="user", tag="env:prod") == ["Ada"]
    assert (values(dimension="tag"), values(dimension="tag", containing="TEN")) == (["env", "tenant"], ["tenant"])
    assert values(dimension="user", project="other") is None


def test_a_chip_removes_one_value_and_keeps_the_view(send, admin_client):
    send(event("a"))
    page = admin_client.get("/logs?sort=spend&before=1.1&tag=env:<a>&tag=env:b&days=7").text
    assert "<a>" not in page
    assert links(page, r'<a href="([^"]*)" aria-label="Remove') == [
        "/logs?sort=spend&days=7&tag:env=b",
        "/logs?sort=spend&days=7&tag:env=%3Ca%3E",
    ]


def test_a_month_pages_through_its_groups_and_an_unpaged_one_still_adds_up(send, api, monkeypatch):
    send(*(event(f"r{n}", billed_cost=n + 1, user=f"u{n}", tags={"env": "ab"[n % 2]}) for n in range(10)))
    first = api(f"months/{MONTH}", group_by="user", tag="env:b", limit=3)
    second = api(f"months/{MONTH}", **QueryDict(first["next"].partition("?")[2]).dict())
    assert [group["key"] for group in first["groups"] + second["groups"]] == ["u9", "u7", "u5", "u3", "u1"]
    assert (first["totals"]["spend"], first["rest"]["spend"], second["next"]) == ("30", "6", None)

    monkeypatch.setattr(months_api, "MOST_GROUPS", 2)
    whole = api(f"months/{MONTH}", group_by="user")
    assert [(group["key"], group["spend"]) for group in whole["groups"]] == [
        ("u9", "10"),
        ("u8", "9"),
        ("(the rest)", "36"),
    ]
    assert (whole["rest"]["requests"], whole["next"]) == (0, None)


def test_months_offers_every_tag_and_keeps_its_filters(send, admin_client):
    send(*(event(f"r{n}", user="ada", tags={f"name{n}": "x"}) for n in range(45)), event("other", tags={"no": "x"}))
    page = admin_client.get("/months", {"month": MONTH, "user": "ada"}).text
    offered = [QueryDict(query) for query in links(page, r'href="/months\?([^"]*group_by=tag[^"#]*)')]
    assert {query["group_by"] for query in offered} == {f"tag:name{n}" for n in range(45)}
    assert {query["user"] for query in offered} == {"ada"}


def test_pages_and_routes_say_what_pruning_hides(send, api, admin_client, project):
    send(event("old", user="ada", tags={"env": "prod"}), event("new", at=5 * DAY, user="ada", tags={"env": "prod"}))
    prune(project.pk, (START + DAY) * 10**6)
    split = api(f"months/{MONTH}", group_by="user", tag="env:prod")
    assert split["totals"]["requests"] == 1
    assert split["pruned"] == {"requests": 1, "since": "2026-08-15", "until": "2026-08-15", "in_totals": False}
    assert api(f"months/{MONTH}", group_by="user")["pruned"] is api("cache", month=MONTH)["pruned"] is None
    assert api("cache", month=MONTH, user="ada")["pruned"] == split["pruned"]
    for path in ("/logs", "/sessions", "/cache", "/months"):
        assert "were pruned" in admin_client.get(path, {"month": MONTH, "user": "ada", "tag": "env:prod"}).text
