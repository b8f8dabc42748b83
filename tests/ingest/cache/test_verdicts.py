import pytest

from tests.events import MODEL, event

HOUR = {"input_tokens": 0, "cache_creation_input_tokens": 9000, "cache_read_input_tokens": 0, "output_tokens": 1}
HOUR["cache_creation"] = {"ephemeral_1h_input_tokens": 9000}
MIXED = HOUR | {"cache_creation": {"ephemeral_1h_input_tokens": 4000, "ephemeral_5m_input_tokens": 5000}}
WRITE = {"uncached": 0, "write": 9000}
DIAGNOSED = {"model": MODEL, "diagnostics": {"cache_miss_reason": {"type": "tools_changed"}}}


def automatic(prompt, cached):
    usage = {"prompt_tokens": prompt, "completion_tokens": 1, "prompt_tokens_details": {"cached_tokens": cached}}
    return {"provider": "openai", "model": "gpt-4o", "usage": usage}


@pytest.mark.parametrize(
    ("first", "second", "verdict", "lost"),
    [
        (WRITE, {"read": 8100, "write": 900}, "hit", "0"),
        (WRITE, {"uncached": 0, "status": "error"}, "no_input", "0"),
        (WRITE, WRITE | {"compacted": True}, "cold_start", "0"),
        (WRITE, WRITE | {"response": {"prompt_cache_diagnostics": {"reason": "context_compacted"}}}, "cold_start", "0"),
        (WRITE, {"usage": HOUR | {"iterations": [HOUR | {"type": "compaction"}, HOUR]}}, "cold_start", "0"),
        (WRITE, WRITE | {"thread": "other"}, "cold_start", "0"),
        (WRITE, {"usage": {"input_tokens": 9000, "output_tokens": 1}}, "not_reported", "0"),
        ({}, WRITE, "first_write", "0"),
        ({}, {"uncached": 1023}, "too_short", "0"),
        ({}, {"uncached": 1024}, "not_cached", "0"),
        (WRITE | {"latency_ms": 31_000}, WRITE, "parallel", "0"),
        (WRITE, WRITE | {"at": 900, "response": DIAGNOSED}, "prefix_changed", "0.0207"),
        (WRITE, WRITE | {"at": 301}, "expired", "0.0207"),
        (WRITE, WRITE | {"at": 300}, "missed", "0.0207"),
        ({"usage": HOUR}, {"usage": HOUR, "at": 3000}, "missed", "0.0342"),
        ({"usage": MIXED}, {"read": 4000, "write": 5000, "at": 900}, "expired", "0.0115"),
        (WRITE | {"fingerprint": {"tools": "a"}}, WRITE | {"fingerprint": {"tools": "b"}}, "prefix_changed", "0.0207"),
        (WRITE, WRITE | {"provider": "aws"}, "rerouted", "0.0207"),
        (WRITE, {"read": 3000, "write": 4000, "uncached": 2000}, "partial", "0.002"),
        (WRITE, {"write": 1000, "uncached": 8000}, "missed", "0.0167"),
        (automatic(8000, 0), automatic(9000, 0), "missed", "0.00992"),
        (automatic(1000, 0), automatic(1010, 0), "too_short", "0"),
        (WRITE | {"model": "unlisted"}, WRITE | {"model": "unlisted"}, "missed", None),
    ],
)
def test_the_second_turn_is_judged_and_its_loss_priced(send, api, first, second, verdict, lost):
    send(event("1", session_id="s", **first), event("2", session_id="s", **{"at": 30} | second))
    cache = api("requests/2")["cache"]
    assert (cache["verdict"], cache["lost"]) == (verdict, lost)


def test_a_compaction_waits_for_each_models_next_turn(send, api):
    calls = [
        {},
        {"model": "gpt-4o"},
        {"uncached": 0, "status": "error", "compacted": True},
        {"model": "gpt-4o"},
        {},
        {},
    ]
    send(*(event(str(n), at=n, session_id="s", **call) for n, call in enumerate(calls)))
    verdicts = [row["cache"]["verdict"] for row in reversed(api("requests")["results"])]
    assert verdicts == ["cold_start", "cold_start", "no_input", "cold_start", "cold_start", "too_short"]


def test_the_hit_rate_exempts_cold_starts_and_ignores_calls_that_report_nothing(send, api):
    send(event("1", 0, 9000, 1000, session_id="s"))
    assert (api("sessions/s")["hit_rate"], api("sessions/s")["raw_hit_rate"]) == (None, 0.1)
    send(
        event("2", 0, 1000, 9000, at=9, session_id="s"),
        event("3", at=20, session_id="s", usage={"input_tokens": 999, "output_tokens": 1}),
    )
    assert (api("sessions/s")["hit_rate"], api("sessions/s")["raw_hit_rate"]) == (10_000 / 11_000, 0.5)
