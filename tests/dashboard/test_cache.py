"""The Cache page's diagnoses: what each is called, what it costs, when it began and where it leads."""

import ast
import random
from decimal import Decimal

import pytest

from dashboard import cache_examples, charts
from dashboard.queries import leading_models, lone_calls, rollups
from dashboard.words.problems import PROBLEMS
from ingest.ledger.pruning import prune
from ingest.models import Key, Project
from tests.cache_traffic import SONNET, automatic_chat, chat, claude_chat, fingerprint_of, lane, lone, messages
from tests.events import MONTH, START

DAY = 86_400
WORKING = "The prompt cache is working"
NO_FIELDS = {"prompt_tokens": 20000, "completion_tokens": 100}


@pytest.fixture
def diagnosed(send, api):
    """The diagnoses of these events, by problem."""

    def diagnose(*lanes):
        send(*(event for events in lanes for event in events))
        return {d["problem"]: d for model in api("cache", month=MONTH)["results"] for d in model["diagnoses"]}

    return diagnose


@pytest.fixture
def page(admin_client):
    return lambda: admin_client.get("/cache", {"month": MONTH}).text


def test_writes_that_nothing_reads_are_diagnosed_with_no_session(diagnosed, page):
    found = diagnosed(lone(SONNET, [messages(4, 30000, 0)] * 500), lane(SONNET, claude_chat(3), at=-DAY))
    (problem,) = found.values()
    # 500 writes of 30,000 tokens, each at 0.75 a million over plain input.
    assert (problem["problem"], problem["requests"], problem["lost"]) == ("unread_writes", 500, "11.25")
    assert (problem["up_to"], problem["began"], problem["verdict"]) == (False, "2026-08-15T12:00:00Z", None)
    assert WORKING not in page()


def test_unread_writes_are_found_among_healthy_calls(diagnosed):
    healthy = [lone(SONNET, claude_chat(40), name=f"chat{n}", at=n * 7) for n in range(5)]
    found = diagnosed(*healthy, lone(SONNET, [messages(4, 30001 + n * 37, 0) for n in range(60)]))
    assert list(found) == ["unread_writes"]
    assert Decimal(found["unread_writes"]["lost"]) == pytest.approx(Decimal("1.40"), rel=Decimal("0.05"))


def test_sessions_of_one_call_each_are_judged_as_lone_calls(diagnosed):
    found = diagnosed(*(lane(SONNET, [messages(4, 30000, 0)], name=f"s{n}", at=n * 30) for n in range(20)))
    assert found["unread_writes"]["lost"] == "0.45"


@pytest.mark.parametrize("session_id", [None, "s"])
@pytest.mark.parametrize("reads_after", [0, 200])
def test_parallel_writes_are_diagnosed(diagnosed, session_id, reads_after):
    usages = [messages(4, 30000, 0)] * 30 + [messages(4, 0, 30000)] * reads_after
    found = diagnosed(lane(SONNET, usages, gap=0.01, latency_ms=4000, session_id=session_id))
    # 29 of them could have read 30,000 tokens at 0.30, and wrote them at 3.75.
    assert [(name, d["lost"], d["up_to"]) for name, d in found.items()] == [("parallel", "3.0015", True)]


def test_writes_that_overlap_but_would_never_be_read_are_not_called_parallel(diagnosed):
    assert list(diagnosed(lone(SONNET, [messages(4, 30000, 0)] * 300, gap=1, latency_ms=30_000))) == ["unread_writes"]


@pytest.mark.parametrize("fingerprint", [None, {"system": "same"}])
def test_a_repeated_start_that_is_never_marked_is_valued(diagnosed, fingerprint):
    found = diagnosed(lone(SONNET, [messages(10000 + n, 0, 0) for n in range(100)], fingerprint=fingerprint))
    # 99 reads of 10,000 tokens save 2.70 a million, and one write costs 0.75 more.
    assert [(name, d["lost"], d["up_to"]) for name, d in found.items()] == [("never_cached", "2.6655", True)]
    assert "cache_control" in found["never_cached"]["example"]


def test_a_repeated_start_on_an_automatic_cache_gets_that_providers_fix(diagnosed):
    found = diagnosed(lone("gpt-4.1", [chat(10000 + n, 0) for n in range(100)], fingerprint={"system": "same"}))
    assert "prompt_cache_key" in found["never_cached"]["example"]


def sizes(count):
    return random.Random(3).choices(range(2000, 50000), k=count)


HEALTHY = {
    "one write, then reads": lone(SONNET, [messages(50, 30000, 0), *[messages(50, 0, 30000)] * 20]),
    "pairs that share a marked start": [
        call
        for n in range(10)
        for call in lone(SONNET, [messages(4, 30400, 0), messages(4, 300, 30000)], name=f"p{n}", at=n * 3600)
    ],
    "short chats": [call for n in range(20) for call in lone(SONNET, claude_chat(3), name=f"c{n}", at=n * 600)],
    "chats of the same sizes at once": [
        call for n in range(20) for call in lone(SONNET, claude_chat(3), name=f"c{n}", at=n * 6, gap=200)
    ],
    "unrelated documents": lone(SONNET, [messages(size, 0, 0) for size in sizes(100)]),
    "calls too far apart to cache": lone(SONNET, [messages(10000, 0, 0)] * 50, gap=3600),
    "short prompts": lone(SONNET, [messages(500, 0, 0)] * 50),
    "an automatic cache with nothing in common": lone("gpt-4.1", [chat(10000, 0)] * 50),
    "documents after one short system prompt": lone(
        "gpt-4.1", [chat(size, 0) for size in sizes(100)], fingerprint={"system": "same"}
    ),
    "an automatic cache that drops a few": lone(
        "gpt-4.1", [chat(10000, 0 if n % 10 == 0 else 9984) for n in range(100)], fingerprint={"system": "same"}
    ),
    "embeddings": lone("text-embedding-3-small", [{"prompt_tokens": 5000, "total_tokens": 5000}] * 50),
}


@pytest.mark.parametrize("events", HEALTHY.values(), ids=HEALTHY)
def test_lone_calls_with_nothing_to_fix_get_no_diagnosis_and_no_all_clear(diagnosed, page, events):
    assert diagnosed(events) == {}
    assert WORKING not in page()


def test_a_write_that_a_session_goes_on_to_read_is_not_wasted(diagnosed):
    firsts = [lone(SONNET, claude_chat(1), name=f"first{n}", at=n * 600) for n in range(10)]
    rest = [lane(SONNET, claude_chat(4)[1:], name=f"s{n}", at=n * 600 + 30) for n in range(10)]
    assert diagnosed(*firsts, *rest) == {}


def test_many_lone_calls_are_valued_from_a_sample_of_the_bad_days(diagnosed, monkeypatch):
    for limit in ("MOST_READ", "SAMPLE"):
        monkeypatch.setattr(lone_calls, limit, 50)
    good = [messages(4, 30000, 0), *[messages(4, 0, 30000)] * 99]
    days = [good, good, [messages(4, 30000, 0)] * 100, [messages(4, 30000, 0)] * 100, good]
    found = diagnosed(*(lone(SONNET, usages, name=f"day{n}", at=n * DAY) for n, usages in enumerate(days)))
    problem = found["unread_writes"]
    assert (problem["lost"], problem["requests"], problem["began"]) == ("4.5", 200, "2026-08-17T12:00:00Z")
    assert problem["sampled"] and problem["up_to"]


@pytest.mark.parametrize("session_id", [None, "s"])
@pytest.mark.parametrize(("provider", "blames_a_relay"), [("openai", False), ("a-relay", True)])
def test_stripped_fields_have_a_sum(diagnosed, session_id, provider, blames_a_relay):
    found = diagnosed(lane("gpt-4.1", [NO_FIELDS] * 11, provider=provider, session_id=session_id))["stripped"]
    assert (found["lost"], found["up_to"], "relay" in found["fix"]) == ("0.3", True, blames_a_relay)


@pytest.mark.parametrize(
    ("provider", "problem"), [("anthropic", "erratic"), ("google", "erratic"), ("aws", "erratic"), ("a-relay", "pool")]
)
def test_only_a_relay_is_blamed_for_a_pool(diagnosed, provider, problem):
    found = diagnosed(lane(SONNET, claude_chat(30, misses=range(0, 30, 3)), provider=provider))
    assert list(found) == [problem]
    assert ("relay" in found[problem]["fix"]) == (problem == "pool")


@pytest.mark.parametrize(
    ("gap", "advice", "not_said"),
    [(900, "would have saved", "would have cost"), (7200, "would have cost", "longer lifetime")],
)
def test_idle_gaps_get_one_piece_of_advice(diagnosed, page, gap, advice, not_said):
    found = diagnosed(lane(SONNET, claude_chat(6, misses=range(6)), gap=gap))
    assert advice in found["idle"]["fix"]
    assert ('"ttl": "1h"' in found["idle"]["example"]) == (gap == 900)
    assert page().count(advice) == 1
    assert not_said not in page()


def test_a_model_with_no_longer_lifetime_is_not_told_to_use_one(diagnosed):
    found = diagnosed(lane("gpt-5.5", automatic_chat(4, misses=range(4)), gap=7200))
    assert "lifetime" not in found["idle"]["fix"]


def test_a_best_effort_caches_dropped_turns_are_called_normal(diagnosed, api, page):
    found = diagnosed(lane("gpt-5.4", automatic_chat(101, misses=(20, 40, 60, 80, 100))))
    assert [(name, d["normal"], d["up_to"]) for name, d in found.items()] == [("dropped", True, True)]
    assert "About 1 turn in 20" in found["dropped"]["fix"]
    assert WORKING in page()


def test_too_many_dropped_turns_are_not_normal(diagnosed):
    assert list(diagnosed(lane("gpt-5.4", automatic_chat(30, misses=range(0, 30, 3))))) == ["erratic"]


def test_a_diagnosis_says_when_it_began_and_leads_to_the_worst_sessions(diagnosed, page):
    before = [lane(SONNET, claude_chat(50, misses=[9]), name=f"before{n}", at=n * DAY) for n in range(2)]
    after = [lane(SONNET, claude_chat(20, misses=range(2, last, 2)), name=f"<b>{last}", at=3 * DAY) for last in (9, 19)]
    found = diagnosed(*before, *after)["erratic"]
    assert found["began"] == "2026-08-18T12:01:00Z"
    worst = [(session["session_id"], session["turns"]) for session in found["worst_sessions"]]
    assert worst == [("<b>19", 9), ("<b>9", 4), ("before0", 1)]
    assert "&lt;b&gt;19</a>" in page()


def test_a_problem_that_begins_late_in_a_day_is_dated_to_that_day(diagnosed):
    misses = range(61, 200, 2)  # from 23:55, with a turn a minute
    found = diagnosed(lane(SONNET, claude_chat(200, misses), gap=60, at=39_240), lone(SONNET, [messages(9, 0, 0)] * 99))
    assert found["erratic"]["began"] == "2026-08-15T23:55:00Z"


@pytest.mark.parametrize(("provider", "blames_a_relay"), [("anthropic", False), ("a-relay", True)])
def test_a_prompt_that_is_known_to_be_unchanged_is_not_blamed(diagnosed, provider, blames_a_relay):
    events = lane(SONNET, claude_chat(6, misses=range(6)), provider=provider)
    for n, event in enumerate(events):
        event["fingerprint"] = fingerprint_of(*(f"message {m}" for m in range(n * 2 + 1)))
    found = diagnosed(events)["erratic"]
    assert ("unchanged" in found["title"], "relay" in found["fix"]) == (True, blames_a_relay)


def test_a_history_that_is_written_and_never_read_gets_one_fix(diagnosed):
    found = diagnosed(lane(SONNET, [messages(4, size, 4608) for size in range(20000, 120000, 10000)]))
    assert list(found) == ["stuck"]
    assert "exactly as they were" in found["stuck"]["fix"] and "messages.create" in found["stuck"]["example"]


def test_bedrock_calls_with_no_cache_fields_are_told_to_send_a_cache_point(diagnosed):
    usages = [{"inputTokens": 9000 + n, "outputTokens": 9} for n in range(10)]
    (found,) = diagnosed(lane("us.anthropic.claude-sonnet-4-6", usages, provider="aws")).values()
    assert "cachePoint" in found["fix"] and "cachePoint" in found["example"]


def test_one_miss_is_no_pattern(diagnosed):
    assert list(diagnosed(lane("deepseek-v4-pro", automatic_chat(2, misses=[1])))) == ["erratic"]


def test_one_stuck_session_is_found_among_many_healthy_ones(diagnosed):
    healthy = [lane("gpt-5.5", automatic_chat(3), name=f"s{n}") for n in range(50)]
    stuck = lane("gpt-5.5", [chat(size, 4608) for size in range(20000, 120000, 10000)], name="stuck")
    assert diagnosed(*healthy, stuck)["stuck"]["worst_sessions"][0]["session_id"] == "stuck"


def test_the_fingerprints_give_the_size_of_a_repeated_start(diagnosed):
    def calls(model, system):
        events = lone(model, [messages(10000, 0, 0)] * 50, name=model)
        return [e | {"fingerprint": fingerprint_of(f"{n:4000}", system=system)} for n, e in enumerate(events)]

    found = diagnosed(calls(SONNET, "x" * 4000), calls("claude-opus-4-8", "Be brief."))
    # Half of each Sonnet prompt repeats: 49 reads of 5,000 tokens save 2.70 a million, and one write costs 0.75 more.
    assert Decimal(found["never_cached"]["lost"]) == pytest.approx(Decimal("0.658"), rel=Decimal("0.05"))


def test_an_unpriced_models_problem_has_no_made_up_sum(diagnosed, page):
    found = diagnosed(lane("claude-unlisted-9", claude_chat(6, misses=range(6)), gap=900))
    assert found["idle"]["lost"] is None
    assert "$0.00" not in page()


def test_a_discount_that_the_bill_withholds_is_a_diagnosis(diagnosed, page):
    found = diagnosed(lane(SONNET, [messages(1000, 0, 100000)] * 3, provider="a-relay", billed_cost="0.3045"))
    assert found["billed_as_uncached"]["lost"] == "0.81"
    assert WORKING not in page()


def test_the_cache_is_said_to_work_only_if_every_request_was_judged(diagnosed, page):
    diagnosed(lane(SONNET, claude_chat(10)))
    assert WORKING in page()
    diagnosed(lone(SONNET, [messages(90000, 0, 0)]))
    assert WORKING not in page()
    assert "9 of the 9 that could be judged" in page()


def test_diagnoses_do_not_depend_on_the_order_of_arrival(send, api, client, monkeypatch):
    monkeypatch.setattr(lone_calls, "MOST_READ", 20)
    monkeypatch.setattr(lone_calls, "SAMPLE", 20)
    events = lone(SONNET, [messages(4, size, 0) for size in sizes(60)], gap=0)
    events += lane(SONNET, claude_chat(90, misses=range(0, 90, 3)))
    send(*events)
    other = Project.objects.create(name="other")
    for event in random.Random(1).sample(events, len(events)):
        send(event, to=other)
    reply = client.get(
        "/api/v1/cache", {"month": MONTH}, headers={"Authorization": f"Bearer {Key.issue(other, 'read')}"}
    )
    (model,) = reply.json()["results"]
    assert len(model["diagnoses"]) > 1
    assert model == api("cache", month=MONTH)["results"][0]


@pytest.mark.parametrize("api_name", ["anthropic", "bedrock", "openai", "gemini", "xai", ""])
def test_every_fix_has_code_that_parses(api_name):
    for problem in PROBLEMS.values():
        example = cache_examples.example(problem.example, api_name)
        assert example or not problem.example
        if problem.example not in ("tools_first", "settings_first"):  # those are shell commands
            ast.parse(example)


def test_a_filter_diagnoses_only_the_requests_that_match(send, api):
    send(*lane(SONNET, claude_chat(9), name="good", tags={"release": "1"}))
    send(*lane(SONNET, claude_chat(9, misses=range(9)), name="bad", tags={"release": "2"}))
    good, bad = (api("cache", month=MONTH, tag=f"release:{n}")["results"][0] for n in (1, 2))
    (problem,) = bad["diagnoses"]
    assert (good["diagnoses"], problem["problem"], problem["lost"]) == ([], "prefix", bad["lost"])
    assert [session["session_id"] for session in problem["worst_sessions"]] == ["bad"]
    assert problem["began"] == api("cache", month=MONTH)["results"][0]["diagnoses"][0]["began"]


def test_a_filter_on_the_verdict_does_not_change_what_the_problem_is(send, api, admin_client):
    send(*lane(SONNET, claude_chat(30, misses=range(0, 30, 3))))
    (whole,), (misses,) = (
        api("cache", month=MONTH, verdict=name)["results"][0]["diagnoses"] for name in ("", "missed")
    )
    assert whole == misses
    assert WORKING not in admin_client.get("/cache", {"month": MONTH, "verdict": "hit"}).text


@pytest.mark.parametrize("most_read", [1000, 20])
def test_a_write_that_another_user_reads_is_not_unread(send, api, monkeypatch, most_read):
    monkeypatch.setattr(lone_calls, "MOST_READ", most_read)
    send(*lone(SONNET, [messages(4, 9000 * 2**n, 0) for n in range(5)] * 2, name="w", gap=900, user="writer"))
    send(*lone(SONNET, [messages(4, 0, 9000 * 2**n) for n in range(5)] * 2, name="r", gap=900, at=30, user="reader"))
    send(*lone(SONNET, [messages(4, 2000, 0)] * 8, name="x", gap=900, at=60, user="waster"))
    found = {user: api("cache", month=MONTH, user=user)["results"][0]["diagnoses"] for user in ("writer", "waster")}
    assert found["writer"] == []
    assert [(each["problem"], each["requests"], each["lost"]) for each in found["waster"]] == [
        ("unread_writes", 8, "0.012")
    ]


@pytest.mark.parametrize("route", ["cache", "overview"])
def test_the_copy_gives_the_same_answer_where_rollups_are_many(send, api, project, monkeypatch, route):
    for day in (-3, 0):
        send(*lane(SONNET, claude_chat(30, misses=range(0, 30, 3)), name=f"chat{day}", at=day * DAY))
        send(*lone(SONNET, [messages(4, 30000 + n, 0) for n in range(20)], name=f"lone{day}", at=day * DAY))
    prune(project.pk, (START - DAY) * 10**6)
    usual = api(route, month=MONTH)
    assert usual["results" if route == "cache" else "needs_attention"]
    monkeypatch.setattr(rollups, "FEW_ROWS", 0)
    assert api(route, month=MONTH) == usual


def test_rollups_that_the_database_sums_give_the_same_answer(send, api, monkeypatch):
    for day in (-3, 0):
        send(*lane(SONNET, claude_chat(30, misses=range(0, 30, 3)), name=f"chat{day}", at=day * DAY))
    usual = api("cache", month=MONTH)
    assert usual["results"][0]["diagnoses"]
    monkeypatch.setattr(rollups, "FEW_ROWS", 0)
    monkeypatch.setattr(rollups, "are_quicker", lambda _selection: True)
    assert api("cache", month=MONTH) == usual


@pytest.fixture
def many_models(send, monkeypatch):
    """Two more than the pages diagnose. The one that loses money spends least."""
    monkeypatch.setattr(leading_models, "MOST_MODELS", 2)
    send(*lane(SONNET, claude_chat(30, misses=range(0, 30, 3))))
    for number in (1, 2, 3):
        (call,) = lone(f"dear-{number}", [messages(4, 0, 5000)], name=f"dear{number}")
        send(call | {"billed_cost": str(number * 100)})


def test_of_many_models_the_page_takes_those_that_lost_or_spent_most(many_models, admin_client, api):
    reply = admin_client.get("/cache", {"month": MONTH})
    assert [model.model for model in reply.context["page"]] == [SONNET, "dear-3"]
    assert "Of 4 models, this page looks at the 2 that" in reply.text

    reply = admin_client.get("/cache", {"month": MONTH, "model": "dear-1"})
    assert [model.model for model in reply.context["page"]] == ["dear-1"]
    assert "this page looks at" not in reply.text
    assert len(api("cache", month=MONTH)["results"]) == 4


def test_a_limit_gives_the_api_the_leading_models_with_the_same_figures(many_models, api):
    whole = api("cache", month=MONTH)
    leading = [model for model in whole["results"] if model["model"] in (SONNET, "dear-3")]
    assert whole["undiagnosed_models"] == 0
    assert api("cache", month=MONTH, limit=2) == whole | {"results": leading, "undiagnosed_models": 2}
    assert api("cache", month=MONTH, limit=4) == whole


def test_of_many_models_the_overview_still_counts_every_one(many_models, admin_client, api, monkeypatch):
    found = api("overview", month=MONTH)
    assert "cache" in [concern["kind"] for concern in found["needs_attention"]]
    assert len(found["spend_by_model"]) == 4

    page = admin_client.get("/", {"month": MONTH})
    bars = {trace["name"]: sum(trace["y"]) for trace in charts.daily_spend(page.context["overview"])["data"]}
    assert (bars["dear-3"], bars["Other models"]) == (300, 300)
    assert found["undiagnosed_models"] == 2 and "Of 4 models, the prompt cache was checked on the 2" in page.text

    monkeypatch.setattr(leading_models, "MOST_MODELS", 4)
    assert api("overview", month=MONTH) == found | {"undiagnosed_models": 0}
