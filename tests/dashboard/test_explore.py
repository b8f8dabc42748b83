"""Explore's API, page and CSV. Each link is followed, and must lead to the figure that it stood for."""

import csv
import io
import random
from collections import Counter
from datetime import date
from decimal import Decimal
from urllib.parse import parse_qs, urlsplit

import pytest

from dashboard.explore import export
from dashboard.explore.measures import MEASURES
from dashboard.explore.spans import Span
from dashboard.periods import Period
from ingest.ledger.pruning import prune
from ingest.ledger.verify import adopt_time_zone
from ingest.models import Project
from tests.events import MODEL, MONTH, START, event

DAY, HOUR = 86_400, 3600
AWKWARD = 'a:b="c" <i>'
NO_CACHE_FIELDS = {"prompt_tokens": 100, "completion_tokens": 10}


@pytest.fixture
def traffic(send):
    pick = random.Random(5).choice
    send(
        *(
            event(
                f"r{n}",
                *(pick(range(3000)) for _ in range(3)),
                at=pick(range(4 * DAY)),
                model=pick([MODEL, MODEL, "unlisted"]),
                user=pick(["ada", " ada", None]),
                session_id=pick(["s1", "s2", None]),
                tags=pick([{}, {"tenant": "t1"}, {"tenant": "t&2", AWKWARD: "x=1"}, {AWKWARD: "y"}]),
                latency_ms=pick(range(1, 900)),
            )
            for n in range(60)
        )
    )


@pytest.fixture
def explore(admin_client):
    def get(url="/explore", **query):
        reply = admin_client.get(url, query or None)
        assert reply.status_code == 200, reply.text
        return reply

    return get


def total(reply):
    return reply.context["current"].table.whole.figures["requests"]


def cells(reply):
    """The table's measure by its rows' names, with the period before and the change where they are shown."""
    table = reply.context["table"]
    rows = filter(None, [*table.rows, table.rest, table.total])
    return {
        " ".join(str(name.text) for name in row.names): " | ".join(
            str(cell.text) for cell in (row.measure, row.before, row.change) if cell
        )
        for row in rows
    }


def listed(api, url):
    """How many requests a link to Logs selects."""
    assert urlsplit(url).path == "/logs"
    return len(api("requests", **parse_qs(urlsplit(url).query), limit=1000)["results"])


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_the_api_agrees_with_the_requests_and_pages_through_every_group(traffic, api):
    wanted = Counter(
        (row["timestamp"][:13] + ":00:00Z", row["tags"].get(AWKWARD), row["project"])
        for row in api("requests", user="ada", limit=1000)["results"]
    )
    found, query = {}, {"group_by": ["hour", f"tag:{AWKWARD}", "project"], "user": "ada", "limit": 7}
    while query:
        answer = api("explore", **query)
        parts = [*answer["groups"], answer["rest"]]
        assert sum(Decimal(part["spend"]) for part in parts) == Decimal(answer["totals"]["spend"])
        found |= {tuple(group["key"]): group["requests"] for group in answer["groups"]}
        query = answer["next"] and parse_qs(urlsplit(answer["next"]).query)
    assert found == wanted and len(found) > 7


def test_the_api_gives_further_measures_and_sorts_by_them(send, api):
    send(*(event(f"a{ms}", user="ada", latency_ms=ms, session_id=f"s{ms % 2}") for ms in range(1, 101)))
    send(event("b", user="bo", latency_ms=70, status="error"), event("c", user="cy", model="unlisted"))
    asked = ["latency_p95", "error_rate", "spend_per_request", "spend_per_session"]
    groups = api("explore", group_by="user", measure=asked, sort="latency_p95", order="asc")["groups"]
    assert [(*group["key"], *group["measures"].values()) for group in groups] == [
        ("bo", 70, 1, "0.0012", None),
        ("ada", 95, 0, "0.0012", "0.06"),
        ("cy", None, 0, None, None),
    ]
    assert api("explore", group_by=["month", "week", "day"])["groups"][0]["key"] == [MONTH, "2026-08-10", "2026-08-15"]


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("group_by", []),
        ("group_by", ["colour", "model"]),
        ("group_by", ["tag:\0", "model"]),
        ("group_by", ["user", "model", "day", "status"]),
        ("measure", ["colour", "spend"]),
        ("sort", "colour"),
        ("limit", 1001),
        ("since", "soon"),
    ],
)
def test_a_wrong_parameter_is_named(api, field, value):
    assert api("explore", 400, **{"group_by": "model", field: value})["detail"].startswith(f"{field}: ")


@pytest.mark.parametrize(
    "group_by",
    [[f"tag:{AWKWARD}", "user", "tag:tenant"], ["session_id", "verdict"], ["project", "week", "model"], ["hour"]],
)
def test_every_row_leads_to_its_own_requests(traffic, explore, api, group_by):
    page = explore(since="2026-08-15T18:30", until="2026-08-18", group_by=group_by, measure="requests")
    for row in page.context["table"].rows[:5]:
        assert listed(api, row.measure.url) == total(explore(row.url)) == int(row.measure.text)
    assert listed(api, page.context["table"].total.measure.url) == total(page)
    assert "<i>" not in page.text


def test_bars_add_up_and_lead_to_their_hours_requests_and_explanation(traffic, explore, api):
    page = explore(month=MONTH, group_by=["user", "tag:tenant"], measure="requests", model=MODEL)
    chart = page.context["chart"]
    heights = [sum(filter(None, parts)) for parts in zip(*(trace["y"] for trace in chart["data"]), strict=True)]
    assert len(chart["data"]) == 7 and len(heights) == 31 and sum(heights) == total(page)
    zoom, explain, logs = (start + chart["bars"][15]["url_end"] for start in chart["links"].values())
    assert explain == f"/explain?model={MODEL}&since=2026-08-16&until=2026-08-16"
    assert explore(explain).status_code == explore(page.context["links"].what_if).status_code == 200
    day = explore(zoom)
    assert total(day) == listed(api, logs) == heights[15] and len(day.context["chart"]["bars"]) == 24


def test_every_measure_is_drawn_and_compared(traffic, explore):
    for name, measure in MEASURES.items():
        page = explore(since="2026-08-17", until="2026-08-18", measure=name, compare="true", group_by="user")
        before = explore(since="2026-08-15", until="2026-08-16", measure=name, group_by="user")
        assert {row: text.split(" | ")[1] for row, text in cells(page).items()} == cells(before), name
        assert page.context["chart"]["data"][0]["type"] == ("bar" if measure.adds_up else "scatter")


def test_a_comparison_shows_what_is_new_and_what_has_gone(send, explore):
    send(event("a", user="ada"), event("b", user="gone"))
    send(*(event(f"a{n}", user="ada", at=DAY) for n in range(3)), event("c", user="new", at=DAY + HOUR))
    query = {"since": "2026-08-16", "until": "2026-08-16", "compare": "true", "measure": "requests"}
    assert cells(explore(**query, group_by="user")) == {
        "ada": "3 | 1 | ▲ 2 (200.0%)",
        "new": "1 | 0 | ▲ 1",
        "gone": "0 | 1 | ▼ 1 (100.0%)",
        "Total": "4 | 2 | ▲ 2 (100.0%)",
    }
    by_hour = explore(**query, group_by="hour")
    assert cells(by_hour)["Sun 16 Aug 2026, 12:00–13:00"] == "3 | 2 | ▲ 1 (50.0%)"
    assert "base_since=2026-08-15T12:00" in by_hour.context["table"].rows[0].change.url
    before = explore(**query, group_by="user").context["table"].rows[0].before
    assert before.url == "/logs?user=ada&since=2026-08-15&until=2026-08-15"


def test_a_comparison_finds_the_spellings_of_the_period_before(send, explore):
    send(event("a", model="claude-haiku-4-5-20251001"), event("b", model="claude-haiku-4-5", at=DAY))
    query = {"since": "2026-08-16", "until": "2026-08-16", "compare": "true", "measure": "requests"}
    assert cells(explore(**query, same_model="claude-haiku-4-5"))["Total"] == "1 | 1 | no change"


def test_a_long_list_is_paged_and_each_page_compared(send, explore):
    send(*(event(f"{day}-{n}", n + day, user=f"u{n}", at=day * DAY, output=0) for n in range(1, 61) for day in (0, 1)))
    query = {"since": "2026-08-16", "until": "2026-08-16", "compare": "true", "measure": "uncached_input"}
    first = explore(**query, group_by="user")
    assert len(cells(first)) == 52 and cells(first)["All others"] == "65 | 55 | ▲ 10 (18.2%)"
    last = explore(first.context["table"].next_url)
    assert cells(last)["u1"] == "2 | 1 | ▲ 1 (100.0%)" and not last.context["table"].next_url


@pytest.mark.parametrize(
    ("fields", "measure", "column", "shown"),
    [
        ({"model": "unlisted"}, "spend", "spend_usd", "unpriced"),
        ({"model": "unlisted"}, "spend_per_request", "spend_per_request_usd_not_additive", "unpriced"),
        ({}, "spend_per_session", "spend_per_session_usd_not_additive", "no sessions"),
        ({"usage": {}}, "tokens", "sum_of_the_four_buckets", "no usage"),
        ({"usage": NO_CACHE_FIELDS}, "cache_read", "cache_read_tokens", "not reported"),
        ({"usage": NO_CACHE_FIELDS}, "hit_rate", "hit_rate_not_additive", "not reported"),
        ({}, "lost", "lost_usd_included_in_cost", "needs sessions"),
        ({}, "latency_p50", "latency_p50_ms_not_additive", "not reported"),
    ],
)
def test_unknown_is_never_zero(send, explore, api, fields, measure, column, shown):
    send(event("a", **fields))
    page = explore(month=MONTH, measure=measure)
    assert set(cells(page).values()) == {shown}
    assert {y for trace in page.context["chart"]["data"] for y in trace["y"]} == {None}
    assert rows(api("explore.csv", group_by="model", measure=measure))[0][column] == ""


def test_rates_put_the_busiest_first_until_their_heading_is_chosen(send, explore):
    send(event("a", user="ada", latency_ms=1), event("b", user="ada"), event("c", user="bo", latency_ms=9))
    page = explore(month=MONTH, group_by="user", measure="latency_p99")
    slowest = explore(page.context["table"].figure_headings[0].url)
    assert (list(cells(page)), list(cells(slowest))) == (["ada", "bo", "Total"], ["bo", "ada", "Total"])


def test_a_known_zero_is_zero(send, explore):
    send(event("a", session_id="s"))
    for measure, shown in {"lost": "$0.00", "cache_read": "0", "error_rate": "0.0%"}.items():
        assert cells(explore(month=MONTH, measure=measure))["Total"] == shown


def test_the_csv_has_every_group_in_the_pages_order(send, explore, admin_client):
    send(*(event(f"r{n}", n, user=f"={n}", tags={"=t": "007"}) for n in range(70)))
    links = explore(month=MONTH, group_by=["user", "tag:=t"], sort="spend", order="asc").context["links"]
    found = rows(admin_client.get(f"{links.csv}&excel=true").getvalue().decode("utf-8-sig"))
    assert [(row["user"], row["tag:=t"]) for row in found] == [(f"'={n}", "'007") for n in range(70)]


def test_pruning_is_explained_wherever_it_hides_something(send, project, explore, api):
    send(event("old", user="ada", latency_ms=5), event("new", user="bo", at=2 * DAY, latency_ms=9))
    prune(project.pk, (START + DAY) * 10**6)
    assert "pruned" not in explore(month=MONTH).text
    by_user = explore(month=MONTH, group_by="user", measure="requests")
    assert cells(by_user) == {"ada": "1", "bo": "1", "Total": "2"} and "the chart cannot place them" in by_user.text
    latency = explore(month=MONTH, group_by="user", measure="latency_p50")
    assert cells(latency)["ada"] == "pruned" and "worked out from single requests" in latency.text
    compared = explore(
        since="2026-08-17", until="2026-08-18", group_by="session_id", measure="requests", compare="true"
    )
    assert [cells(compared)[row] for row in ("no session", "Total")] == ["1 | pruned | –", "1 | 1 | no change"]
    assert "No matching request is left" in explore(month=MONTH, user="ada", status="ok").text

    both = {"month": MONTH, "group_by": ["user", "model"]}
    assert cells(explore(**both, measure="requests"))["Pruned, and all others"] == "1"
    assert api("explore", **both)["pruned"] == {
        "requests": 1,
        "since": "2026-08-15",
        "until": "2026-08-15",
        "in_totals": True,
    }
    found = rows(api("explore.csv", **both, measure="spend_per_session"))
    assert [(row["user"], row["spend_usd"]) for row in found] == [("bo", "0.0012"), (export.PRUNED, "0.0012")]
    assert rows(api("explore.csv", **both, min_input=1))[-1]["user"] == export.LEFT_OUT.format(count=1)


def test_an_empty_page_says_why_and_leads_on(send, explore, project):
    assert "No requests yet" in explore().text
    send(event("a", user="ada"))
    send(event("b"), to=Project.objects.create(name="lab"))
    elsewhen = explore(month="2025-01", project="shop")
    assert "No requests in this period" in elsewhen.text and total(explore(elsewhen.context["latest_url"])) == 1
    filtered = explore(month=MONTH, tag="a:b", user="bo")
    assert "matches the filters" in filtered.text and total(explore(filtered.context["links"].unfiltered)) == 2


@pytest.mark.parametrize(
    "query",
    [
        {"since": "1971-01-01", "until": "2999-12-31", "group_by": "hour", "per": "hour"},
        {"since": "2026-08-15T11:59:59.5Z", "until": "2026-08-15T12:00:01Z", "group_by": "month"},
        {"month": MONTH, "group_by": ["none", "user", "user"], "offset": 999},
        {"month": MONTH, "group_by": "none", "measure": "hit_rate", "sort": "output"},
    ],
)
def test_odd_views_open(send, explore, query):
    send(event("a"))
    assert total(explore(**query, compare="true")) == 1


@pytest.mark.parametrize(("zone", "day", "hours"), [("Europe/Berlin", "10-25", 25), ("Asia/Kathmandu", "10-25", 24)])
def test_hours_follow_the_local_clock(settings, project, send, explore, zone, day, hours):
    settings.TIME_ZONE = zone
    adopt_time_zone(project.pk, zone)
    start = Period.ending(date.fromisoformat(f"2026-{day}"), 1).start // 10**6
    send(*(event(f"r{n}", timestamp=start + n * HOUR + 60) for n in range(hours)))
    (trace,) = explore(since=f"2026-{day}", until=f"2026-{day}", measure="requests").context["chart"]["data"]
    assert trace["y"] == [1] * hours and len(set(trace["x"])) == hours


def test_only_whole_steps_are_compared():
    march = Period.month_named("2026-03")
    span = Span(march.start, march.end)
    assert span.previous.days == Period.month_named("2026-02") and span.previous.following == span
    assert [span.earlier_key("day", date(2026, 3, day)) for day in (28, 29)] == [date(2026, 2, 28), None]
    assert [span.earlier_key("week", key) for key in span.keys("week")][:2] == [None, date(2026, 2, 2)]
