"""The list of sessions, a session's page, and where they say that the prompt changed."""

import random
import re
import time
from decimal import Decimal
from html import unescape

import pytest

from ingest.models import Project, Request, Session
from tests.events import MONTH, START, event
from tokenbook_client.capture.fingerprint import HashedPrompt
from tokenbook_client.capture.prompt import read_prompt

DAY = 86_400


def text_of(html):
    return " ".join(unescape(re.sub(r"<[^>]+>", " ", html)).split())


def rows_of(html, section):
    body = re.search(rf"<{section}>(.*?)</{section}>", html, re.DOTALL)[1]
    rows = re.findall(r"<tr.*?</tr>", body, re.DOTALL)
    return [[text_of(cell) for cell in re.findall(r"<t[dh].*?</t[dh]>", row, re.DOTALL)] for row in rows]


def first_number(cell):
    found = re.search(r"\d[\d,.]*", cell)
    return Decimal(found[0].replace(",", "")) if found else 0


@pytest.fixture
def session_page(admin_client):
    return lambda **query: admin_client.get(f"/sessions/{Session.objects.get().pk}", query).text


@pytest.mark.parametrize(
    "query",
    [
        {},
        {"month": MONTH},
        {"since": "2026-08-25"},
        {"until": "2026-08-25T03:00:00Z"},
        {"since": "2026-08-20", "until": "2026-08-22"},
        {"verdict": "expired", "month": MONTH},
        {"provider": "relay", "user": "ada"},
        {"tag": "team:a"},
        {"model": "none"},
    ],
)
def test_a_filtered_list_adds_up_the_matching_requests_in_every_order(query, send, api):
    rng = random.Random(3)
    events = []
    for n in range(150):
        session = rng.randrange(20)
        at = session * DAY + rng.randrange(rng.choice([600, 4 * DAY]))
        labels = {"user": rng.choice(["ada", "bob"]), "tags": {"team": rng.choice("ab")}}
        labels |= {"provider": rng.choice(["anthropic", "relay"]), "session_id": f"s{session}" if session else None}
        events.append(event(f"r{n}", write=rng.randrange(9000), read=rng.choice([0, 9000]), at=at, **labels))
    send(*events)
    expected = {}
    for row in api("requests", limit=1000, **query)["results"]:
        if name := row["session_id"]:
            count, spend, lost, last = expected.get(name, (0, 0, 0, row["timestamp"]))
            expected[name] = count + 1, spend + Decimal(row["cost"]), lost + Decimal(row["cache"]["lost"]), last
    assert bool(expected) == (query != {"model": "none"})

    for sort, field in [("recent", "last_seen"), ("spend", "spend"), ("lost", "lost"), ("hit_rate", "hit_rate")]:
        page = api("sessions", limit=3, sort=sort, **query)
        rows = page["results"]
        while page["next"]:
            page = api("sessions", limit=3, sort=sort, after=page["next"].partition("after=")[2].split("&")[0], **query)
            rows += page["results"]
        values = [row[field] if sort in ("recent", "hit_rate") else Decimal(row[field]) for row in rows]
        assert values == sorted(values, reverse=sort != "hit_rate")
        found = {
            r["session_id"]: (r["requests"], Decimal(r["spend"]), Decimal(r["lost"]), r["last_seen"]) for r in rows
        }
        assert len(found) == len(rows)
        if sort == "hit_rate":
            rated = [row for row in api("sessions", **query)["results"] if row["hit_rate"] is not None]
            assert found == {row["session_id"]: expected[row["session_id"]] for row in rated}
        else:
            assert found == expected


@pytest.mark.parametrize("query", [{}, {"status": "ok"}])
def test_sessions_that_a_subscription_covers_go_by_their_list_cost(query, send, admin_client):
    plan = Project.objects.create(name="plan", subscription=True)
    sizes = {"middling": 2000, "large": 3000, "as large": 3000, "small": 1000}
    send(*(event(name, tokens, session_id=name) for name, tokens in sizes.items()), to=plan)
    send(event("paid", 1, session_id="paid"))

    page = admin_client.get("/api/v1/sessions", {"sort": "spend", "limit": 1, **query}).json()
    listed = page["results"]
    while page["next"]:
        page = admin_client.get(page["next"]).json()
        listed += page["results"]
    names = [row["session_id"] for row in listed]
    assert (names[0], set(names[1:3]), names[3:]) == ("paid", {"large", "as large"}, ["middling", "small"])
    assert admin_client.get("/sessions", {"sort": "spend", "after": "0_0"}).status_code == 400


def test_the_list_takes_days_and_several_verdicts(send, api):
    now = round(time.time()) - START
    send(
        event("old", session_id="old"),
        *(event(f"n{n}", write=9000, at=now - n * 900, session_id="new") for n in (0, 1)),
    )
    assert [row["session_id"] for row in api("sessions", days=7)["results"]] == ["new"]
    assert [row["requests"] for row in api("sessions", verdict=["cold_start", "expired"])["results"]] == [2, 1]
    assert [row["requests"] for row in api("sessions", verdict=["expired", ""])["results"]] == [1]


@pytest.mark.parametrize("query", [{"verdict": ["x", "hit"]}, {"days": 0}, {"month": "8"}, {"since": "x"}, {"q": "\0"}])
def test_a_wrong_filter_is_named(query, api, admin_client):
    (name,) = query
    assert api("sessions", 400, **query)["detail"].startswith(name)
    assert admin_client.get("/sessions", query).status_code == 400


@pytest.mark.parametrize("sort", ["recent", "hit_rate"])
def test_an_id_that_two_projects_share_finds_both(sort, send, admin_client):
    send(event("a", session_id="chat"), event("b", session_id="other"))
    send(event("a", session_id="chat"), to=Project.objects.create(name="blog"))
    rows = rows_of(admin_client.get("/sessions", {"q": " chat ", "sort": sort}).text, "tbody")
    assert sorted(row[0] for row in rows) == ["chat blog", "chat shop"]
    listed = admin_client.get("/api/v1/sessions", {"session_id": "chat", "sort": sort}).json()["results"]
    assert sorted(row["project"] for row in listed) == ["blog", "shop"]


def test_each_column_adds_up_to_the_totals_row(send, session_page):
    send(
        event("1", 7, write=9001, session_id="s"),
        event("2", 7, write=503, read=9001, at=10, session_id="s", billed_cost="0.0123457"),
        event("3", at=20, session_id="s", usage={"input_tokens": 9777, "output_tokens": 1}),
        event("4", at=30, session_id="s", usage=None, status="error"),
        event("5", 7, write=9901, at=40, session_id="s", compacted=True),
        event("6", 7, write=9999, at=2000, session_id="s"),
    )
    html = session_page()
    rows, (total,) = rows_of(html, "tbody"), rows_of(html, "tfoot")
    for column in (1, 2, 4, 5, 6, 7, 8):
        assert sum(first_number(row[column]) for row in rows) == first_number(total[column]) > 0
    assert rows[1][1] == "$0.0123457 billed list $0.0040717"
    assert "billed $0.0123457" in total[1]
    assert [row[8] for row in rows] == ["9,008", "", "9,777", "", "9,908", ""]
    for said in (
        "Cold starts: calls 1 , 5",
        "18,916 tokens",
        "not reported: call 3",
        "9,777 tokens",
        "No input: call 4",
    ):
        assert said in text_of(html)


def test_every_break_of_a_long_session_is_listed_and_the_first_is_marked(send, session_page):
    send(*(event(f"{n:03}", write=9000, at=n * 900, session_id="s") for n in range(130)))
    first, second = (text_of(session_page(breaks=n).partition('id="breaks"')[2].split("</section>")[0]) for n in (1, 2))
    assert list(map(int, re.findall(r"Call (\d+)", first + second))) == list(range(2, 131))
    assert "Call 2 Expired First break" in first
    assert (first + second).count("First break") == 1
    assert "129 breaks $2.6703" in first
    this_page, whole = rows_of(session_page(page=2), "tfoot")
    assert (this_page[:3], whole[:3]) == (["This page", "$0.7110", "$0.6210"], ["Total", "$3.0810", "$2.6703"])


def test_an_unpriced_models_breaks_are_listed_and_never_as_zero(send, session_page):
    send(*(event(str(n), write=9000, at=n * 10, session_id="s", model="mystery") for n in range(3)))
    html = session_page()
    assert "2 breaks unpriced" in text_of(html)
    assert rows_of(html, "tfoot")[0][1:4] == ["unpriced", "unpriced", "3 calls have no price"]
    assert "$0.0" not in html


def test_a_lane_that_never_used_the_cache_has_a_loss_but_no_break(send, session_page):
    send(*(event(str(n), 9000 + n * 500, at=n * 10, session_id="s") for n in range(4)))
    text = text_of(session_page())
    assert "First break" not in text
    assert re.search(r"Lost on turns that were no break up to \$0\.0[1-9]", text)


def prompt(length=41, edited=None, system="Be brief.", tools="ab"):
    texts = ["edited" if n == edited else str(n) for n in range(1, length + 1)]
    messages = [{"role": "assistant" if n % 2 else "user", "content": text} for n, text in enumerate(texts)]
    request = {"system": system, "tools": [{"name": name} for name in tools], "messages": messages}
    return HashedPrompt(read_prompt(request), b"key").fingerprint()


@pytest.mark.parametrize(
    ("before", "after", "gap", "said"),
    [
        (prompt(), prompt(43, system="New."), 9, "Changed: the system prompt."),
        (prompt(), prompt(43, tools="ba"), 9, "Changed: the tools, reordered."),
        (prompt(), prompt(43, tools="abc", system=""), 9, "Changed: the tools, from 2 to 3; the system prompt."),
        (prompt(39), prompt(42, edited=7), 9, "Changed: the history, around message 7 of 42."),
        (prompt(299), prompt(301, 99), 9, "Changed: the history, around message 100 of 301 (between 97 and 104)."),
        (prompt(), prompt(5), 9, "Changed: the history, cut from 41 messages to 5."),
        (prompt(), prompt(43), 9, "Nothing changed, so it was the provider or relay."),
        (prompt(), prompt(43), 9000, "Nothing changed in the prompt."),
        ({"first_message": "a"}, {"first_message": "b"}, 9, "Changed: the first message."),
        ({"<b>history": "a"}, {"history": "b"}, 9, "Changed: <b>history; history."),
        ({"a": "a"}, {"a": "a"}, 9, "No change was found, but the fingerprints do not cover the whole prompt."),
        ({"system": "a", "tools": "b"}, prompt(), 9, None),
    ],
)
def test_the_page_the_receipt_and_the_api_say_where_the_prompt_changed(
    before, after, gap, said, send, api, admin_client, session_page
):
    send(event("2", write=9500, at=gap, session_id="s", fingerprint=after))
    send(event("1", write=9000, session_id="s", fingerprint=before))
    receipt = admin_client.get(f"/requests/{Request.objects.get(request_id='2').pk}").text
    cache = api("requests/2")["cache"]
    assert [row["cache"]["prompt"] for row in api("requests")["results"]] == [cache["prompt"], None]
    if said:
        assert cache["prompt"]["summary"] == said
        assert said in text_of(session_page())
        assert said in text_of(receipt)
    else:
        assert (cache["verdict"], cache["prompt"]) == ("missed", None)


def test_turns_at_one_instant_are_each_compared_with_the_one_before(send, session_page):
    systems = ["a", "a", "b", "b"]
    send(*(event(str(n), write=9000, session_id="s", fingerprint=prompt(system=s)) for n, s in enumerate(systems)))
    assert ["system prompt" in row[3] for row in rows_of(session_page(), "tbody")] == [False, False, True, False]
