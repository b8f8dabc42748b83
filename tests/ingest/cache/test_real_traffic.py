"""Verdicts and losses on the traffic of real models: no false alarm, and no loss shown as zero."""

import random
from decimal import Decimal

import pytest
from msgspec import structs

from ingest.cache.caching import NO_CARD, _data, caching_of
from ingest.cache.verdicts import LOGGED_CAUSES, is_break
from ingest.calls.event import LoggedEvent
from ingest.intake import accept
from ingest.ledger import store
from ingest.ledger.verify import verify
from ingest.models import Request
from pricing.money import to_usd
from tests.cache_traffic import SONNET, automatic_chat, chat, claude_chat, fingerprint_of, lane, messages
from tests.events import MONTH


@pytest.fixture
def judged(send, api, project):
    """The verdicts of these events, the money lost, and the names of the problems."""

    def judge(events):
        send(*events)
        assert not verify(project.pk).differences
        turns = store.entries(Request.objects.order_by("timestamp", "request_id"))
        problems = [d["problem"] for model in api("cache", month=MONTH)["results"] for d in model["diagnoses"]]
        return [turn.verdict for turn in turns], to_usd(sum(turn.lost for turn in turns)), problems

    return judge


@pytest.mark.parametrize(
    ("model", "minimum", "block"),
    [
        ("gpt-4o", 1024, 128),
        ("o4-mini", 1024, 128),
        ("gpt-5.6-sol", 1024, 1),
        ("gemini-2.5-flash", 2048, 1),
        ("gemini-2.5-pro", 4096, 1),
        ("gemini-3-flash-preview", 4096, 1024),
        ("MiniMax-M2.5", 512, 1),
    ],
)
def test_a_chat_that_starts_under_the_minimum_is_healthy(judged, model, minimum, block):
    sizes = [minimum // 4, minimum // 2, minimum, minimum + 126, minimum + 700, minimum + 1000, minimum + 1500]
    reads = [0, *(size - size % block if size > minimum else 0 for size in sizes)]
    verdicts, lost, problems = judged(lane(model, map(chat, sizes, reads)))
    assert (verdicts[:5], lost, problems) == (["cold_start", "too_short", "first_write", "first_write", "hit"], 0, [])


@pytest.mark.parametrize("model", ["gpt-5.5", "gpt-5.6-sol", "MiniMax-M2.5", "deepseek-v4-pro", "grok-4.3"])
def test_reads_stuck_at_the_system_prompt_are_a_loss(judged, api, model):
    sizes = range(20480, 112641, 10240)
    verdicts, lost, problems = judged(lane(model, [chat(size, 4608) for size in sizes]))
    discount = Decimal(api("requests/s-0000")["saved"]) / 4608
    assert verdicts == ["cold_start", "partial", *["stuck"] * 8]
    assert lost == pytest.approx(sum(size - 4608 for size in sizes[1:-1]) * discount)
    assert problems == ["stuck"]


def test_a_marker_on_the_system_prompt_alone_loses_the_history(judged):
    history = range(10000, 110000, 10000)
    verdicts, lost, problems = judged(lane(SONNET, [messages(4, 4608, 0), *(messages(n, 0, 4608) for n in history)]))
    assert verdicts == ["cold_start", "hit", "hit", *["stuck"] * 8]
    assert (lost, problems) == (sum(history[1:-1]) * Decimal("0.0000027"), ["stuck"])


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("gap", [30, 2000])
@pytest.mark.parametrize(
    ("model", "usage"),
    [("gpt-4.1", lambda tail: chat(8192 + tail, 8192)), (SONNET, lambda tail: messages(tail, 0, 8192))],
    ids=["automatic", "marked"],
)
def test_new_search_results_after_a_fixed_start_are_no_loss(judged, api, model, usage, gap, seed):
    tails = random.Random(seed).choices(range(8000, 16000), k=60)
    _, lost, problems = judged(lane(model, map(usage, tails), gap=gap))
    if_all_repeated = sum(tails) * Decimal(api("requests/s-0000")["saved"]) / 8192
    assert lost <= if_all_repeated / 10
    assert gap > 30 or not problems


def test_many_short_sessions_of_search_results_raise_no_alarm(judged):
    pick = random.Random(1)
    sessions = [[chat(pick.randrange(16000, 24000), 8192) for _ in range(4)] for _ in range(100)]
    _, _, problems = judged([call for n, usages in enumerate(sessions) for call in lane("gpt-5", usages, name=f"s{n}")])
    assert problems == []


def test_a_miss_among_search_results_loses_only_the_fixed_start(judged):
    usages = [chat(size, 8192) for size in (20000, 18000, 23000, 17000)] + [chat(22000, 0), chat(19000, 0)]
    verdicts, lost, _ = judged(lane("gpt-4.1", usages))
    assert (verdicts[-2:], lost) == (["missed", "missed"], 2 * 8192 * Decimal("0.0000015"))


def test_unrelated_prompts_in_one_session_lose_only_the_write_premium(judged, api):
    sizes = [30000, 9000, 8000, 20000, 7000, 25000, 6000, 40000]
    verdicts, _, problems = judged(lane(SONNET, [messages(0, size, 0) for size in sizes]))
    assert verdicts[2:] == ["new_prompt"] * 6
    assert api("requests/s-0007")["cache"]["lost"] == "0.0045"  # the 6,000 that it might have repeated, at 0.75
    assert "unread_writes" in problems


@pytest.mark.parametrize("step", [500, 0])
def test_markers_that_stop_keep_losing(judged, step):
    sizes = [51000 + n * step for n in range(30)]
    usages = [messages(4, 50000, 0), messages(4, 500, 50000), *(messages(size, 0, 0) for size in sizes)]
    verdicts, lost, problems = judged(lane(SONNET, usages))
    assert verdicts == ["cold_start", "hit", *["not_cached"] * 30]
    assert (lost, problems) == ((50504 + sum(sizes[:-1])) * Decimal("0.0000027"), ["no_markers"])
    assert all(map(is_break, store.entries(Request.objects.filter(verdict="not_cached"))))


def test_markers_that_stop_among_search_results_lose_the_fixed_start(judged):
    marked = [messages(tail, 0, 8000) for tail in (9000, 7000, 6000)]
    _, lost, _ = judged(lane(SONNET, marked + [messages(size, 0, 0) for size in (19000, 15000, 18000, 16000)]))
    assert lost == 4 * 8000 * Decimal("0.0000027")


@pytest.mark.parametrize(
    ("model", "provider", "minutes", "verdict"),
    [
        ("gpt-5.5", None, 6, "missed"),
        ("gpt-5.5", None, 31, "expired"),
        ("gpt-5.6-sol", None, 29, "missed"),
        ("gpt-5.4", None, 6, "missed"),
        ("gpt-5.4", None, 11, "expired"),
        ("gpt-5.4", "azure", 6, "expired"),
        ("gpt-5.5", "azure", 6, "missed"),
        ("deepseek-v4-pro", None, 6, "missed"),
        ("deepseek-v4-pro", None, 120, "missed"),
        ("deepseek-v4-pro", None, 600, "expired"),
        ("gemini-2.5-pro", None, 6, "missed"),
        ("openai/gpt-5.5", "a-relay", 6, "missed"),
    ],
)
def test_a_pause_expires_a_cache_only_past_that_models_lifetime(judged, model, provider, minutes, verdict):
    verdicts, lost, problems = judged(lane(model, [chat(100000, 0), chat(101000, 0)], minutes * 60, provider=provider))
    assert verdicts[1] == verdict
    assert lost > 0
    assert ("idle" in problems) == (verdict == "expired")


STEPS = [messages(3, 0, 20000) | {"type": "message"}, messages(3, 500, 20000) | {"type": "message"}]
ADVISOR = messages(90000, 0, 0) | {"type": "advisor_message", "model": "claude-opus-4-8"}


@pytest.mark.parametrize(
    "detail",
    [
        {"iterations": STEPS},
        {"iterations": [STEPS[0], ADVISOR, STEPS[1]]},
        {"server_tool_use": {"web_search_requests": 1}},
        {"server_tool_use": {"web_search_requests": 0, "web_fetch_requests": 3}},
    ],
)
def test_a_server_tool_loop_leaves_only_its_last_step_cached(judged, detail):
    usages = [messages(3, 20000, 0), messages(6, 500, 40000) | detail, messages(3, 9000, 20500)]
    assert judged(lane(SONNET, usages)) == (["cold_start", "hit", "hit"], 0, [])


def test_a_loop_whose_first_step_misses_is_a_miss(judged):
    steps = [messages(3, 20000, 0) | {"type": "message"}, messages(3, 500, 20000) | {"type": "message"}]
    usages = [messages(3, 20000, 0), messages(6, 20500, 20000) | {"output_tokens": 200, "iterations": steps}]
    assert judged(lane(SONNET, usages))[:2] == (["cold_start", "missed"], Decimal("0.069"))


def test_a_relay_that_passes_on_reads_and_not_writes_is_judged_by_the_prompt(judged):
    verdicts, _, problems = judged(lane(SONNET, automatic_chat(8, misses=(3, 4, 6)), provider="a-relay"))
    assert (verdicts[1:], problems) == (["hit", "hit", "missed", "missed", "hit", "missed", "hit"], ["pool"])


def test_a_model_with_no_cache_has_no_problem(judged):
    assert judged(lane("gpt-4-turbo", [chat(9000 + n * 500, 0) for n in range(5)]))[1:] == (0, [])


def with_prompts(events, prompt):
    return [event | {"fingerprint": prompt(n)} for n, event in enumerate(events)]


GROWING = [chat(size, 4608) for size in range(20000, 60000, 10000)]


@pytest.mark.parametrize(
    ("model", "usages", "prompt", "verdict"),
    [
        ("gpt-5.5", GROWING, lambda n: fingerprint_of(*"abcdefg"[: n * 2 + 1]), "stuck"),
        ("gpt-5.5", GROWING, lambda n: fingerprint_of(f"question {n}"), "partial"),
        ("gpt-5.5", GROWING, lambda n: fingerprint_of(f"results {n}", f"question {n}"), "partial"),
        ("gpt-5.5", GROWING, lambda n: fingerprint_of(*"abcdefg"[: n * 2 + 1], system=f"It is {n}"), "prefix_changed"),
        ("gpt-5.5", GROWING, lambda n: fingerprint_of(f"It is {n}", *"abcdef"[: n * 2]), "prefix_changed"),
        (SONNET, [messages(4, 20000, 0)] * 4, lambda n: fingerprint_of(f"question {n}"), "new_prompt"),
        (SONNET, claude_chat(4, misses=range(4)), lambda n: fingerprint_of(*"abcdefg"[: n * 2 + 1]), "missed"),
    ],
)
def test_fingerprints_outrank_the_counts_from_the_second_turn(judged, model, usages, prompt, verdict):
    assert judged(with_prompts(lane(model, usages), prompt))[0][1:] == [verdict] * 3


def logged(project, events, signals):
    """Records the events with these signals on the last one."""
    events[-1]["signals"] = signals
    accept.take(project.pk, events, lambda fields: LoggedEvent(**fields))
    return Request.objects.latest("timestamp").verdict


@pytest.mark.parametrize("signal", LOGGED_CAUSES)
def test_a_logged_signal_names_the_cause_of_a_miss(project, signal):
    assert logged(project, lane(SONNET, claude_chat(4, misses=[3])), (signal,)) == signal


@pytest.mark.parametrize(
    ("events", "signal", "verdict"),
    [
        (lane(SONNET, claude_chat(4)), "tools_loaded", "hit"),
        (lane(SONNET, claude_chat(2, misses=[1]), gap=400), "resumed", "expired"),
        (lane("deepseek-v4-pro", automatic_chat(4, misses=[3])), "past_lookback", "missed"),
        (lane(SONNET, claude_chat(4, misses=[3])), "from_a_later_version", "missed"),
    ],
)
def test_a_signal_that_explains_nothing_is_not_named(project, events, signal, verdict):
    assert logged(project, events, (signal,)) == verdict


@pytest.mark.parametrize(
    ("model", "usages", "verdict"),
    [
        (SONNET, [*claude_chat(4), messages(4, 9000, 6000)], "history_trimmed"),
        ("gpt-5.4", [*automatic_chat(4), chat(21000, 0)], "missed"),
    ],
)
def test_a_shorter_prompt_explains_a_miss_only_where_markers_are_needed(judged, model, usages, verdict):
    assert judged(lane(model, usages))[0][-1] == verdict


def test_a_request_billed_as_uncached_saves_nothing_until_its_charge_changes(send, api):
    (call,) = lane(SONNET, [messages(1000, 0, 100000)], provider="a-relay")
    send(call | {"billed_cost": "0.3045"}, call | {"request_id": "fair", "billed_cost": "0.0345"})
    assert (api("requests/s-0000")["saved"], api("requests/fair")["saved"]) == ("0", "0.27")
    assert api(f"months/{MONTH}")["totals"]["saved"] == api("sessions/s")["saved"] == "0.27"
    send(call | {"billed_cost": "0.3045", "user": "ada"})
    assert (api("requests/s-0000")["saved"], api("requests/s-0000")["flags"][-1]) == ("0", "billed_as_uncached")


def test_an_alias_caches_as_its_model_does():
    card = structs.replace(NO_CARD, model="gpt-5.5")
    assert caching_of("azure", "production-deployment", card) == caching_of("azure", "gpt-5.5", NO_CARD)


@pytest.mark.parametrize(
    ("provider", "model", "minimum"),
    [("anthropic", "claude-opus-4-7", 2048), ("aws", "us.anthropic.claude-opus-4-7-v1:0", 4096)],
)
def test_a_provider_can_have_a_minimum_of_its_own(provider, model, minimum):
    assert caching_of(provider, model, NO_CARD).minimum == minimum


def test_every_rule_has_a_source():
    assert all(rule["source"] and rule["models"] for rule in _data().rule)
