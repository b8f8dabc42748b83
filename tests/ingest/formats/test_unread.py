"""Every number in a usage object is read, is known not to bear on cost, or is flagged by name."""

import json

import pytest
from django.urls import reverse
from hypothesis import given
from hypothesis import strategies as st

from ingest.formats.normalize import normalize
from ingest.formats.scrub import scrub
from ingest.models import Request
from tests.events import MODEL, START
from tokenbook_client.capture.scrub import scrub_usage

USAGE = {"prompt_tokens": 1000, "completion_tokens": 50}
EVENT = {"request_id": "r", "timestamp": START, "model": MODEL}
STEP = {"input_tokens": 1000, "output_tokens": 50}


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 7


@pytest.mark.parametrize("through_client", [False, True])
@pytest.mark.parametrize(
    ("extra", "name"),
    [
        ({"hit_tokens": 4000}, "hit_tokens"),
        ({"gpu_seconds": 0.5}, "gpu_seconds"),
        ({"refund_tokens": -3}, "refund_tokens"),
        ({"hit_tokens": "4000"}, "hit_tokens"),
        ({"hits": "4000"}, "hits"),
        ({"cache-hits": 4000}, "cache-hits"),
        ({"1h_writes": 4000}, "1h_writes"),
        ({"cache hits": 4000}, "dropped_numbers"),
        ({"hits_by_turn": [100, 200]}, "hits_by_turn"),
        ({"duration": 12}, "duration"),  # some speech models are billed by it
        ({"prompt_tokens_details": {"smell_tokens": 5}}, "prompt_tokens_details.smell_tokens"),
        (
            {"prompt_tokens_details": [{"modality": "TEXT", "tokenCount": 5, "extra": 1}]},
            "prompt_tokens_details.text.extra",
        ),
        ({"prompt_tokens_details": [{"modality": "SMELL", "tokenCount": 5}]}, "prompt_tokens_details.other"),
        ({"server_tool_use": {"code_execution_requests": 1}}, "server_tool_use.code_execution_requests"),
        ({"tools": [{"name": "x", "calls": 2}]}, "tools.calls"),
        ({"iterations": [STEP | {"hit_tokens": 1}]}, "iterations.hit_tokens"),
        ({"iterations": 3}, "iterations"),
        ({"raw": USAGE | {"hit_tokens": 1}}, "raw.hit_tokens"),
        ({"cached_tokens": 100, "prompt_cache_hit_tokens": 900}, "cached_tokens"),  # two counts of one thing
        (nested(20), ".".join("a" * 9)),
    ],
)
def test_an_unknown_number_is_flagged_by_name(extra, name, through_client, send, api):
    usage = USAGE | extra
    send(EVENT | {"usage": scrub_usage(usage) if through_client else usage})
    request = api("requests/r")
    assert ("unread_usage" in request["flags"], request["unread_usage"]) == (True, [name])
    assert request["cost"] is not None


@pytest.mark.parametrize(
    "extra",
    [
        {"hit_tokens": 0, "hits": "0", "by_turn": [0, 0], "other": None, "cached": None, "is_new": True, "note": "hi"},
        {"queue_time": 0.1, "total_time": 0.4, "latency_checkpoint": {"engine_ttft_ms": 80}},
        {"cost": 0.1, "cost_details": {"upstream_inference_prompt_cost": 0.05}},
        {"completion_tokens_details": {"text_tokens": 40, "rejected_prediction_tokens": 10}},
        {"server_tool_use": {"web_fetch_requests": 1, "tool_search_requests": 2}},
        {"cached_tokens": 900, "prompt_cache_hit_tokens": 900, "prompt_cache_miss_tokens": 100},
        {"toolUsePromptTokensDetails": [{"modality": "IMAGE", "tokenCount": 5}], "trafficType": 1},
    ],
)
def test_what_cannot_change_the_cost_is_not_flagged(extra):
    assert normalize(scrub(USAGE | extra)).unread == ()


KEYS = st.text(max_size=6).map("zz{}".format)
JUNK = st.recursive(
    st.none() | st.booleans() | st.integers(0, 9) | st.sampled_from(["", "word", "0", "12"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
)


def has_number(value):
    if isinstance(value, dict | list):
        return any(map(has_number, value.values() if isinstance(value, dict) else value))
    return value == "12" or (type(value) is int and value != 0)


@given(KEYS, JUNK)
def test_no_number_is_lost_on_the_way(key, value):
    for usage in ({key: value}, scrub_usage({key: value})):
        assert bool(normalize(scrub(USAGE | usage)).unread) == has_number(value)


def test_numbers_that_may_spell_text_are_not_stored():
    usage = {"token_ids": [48213, 77190], "phone": "5550123", "Dear Ada, 1": 4}
    for kept in (scrub(usage), scrub(scrub_usage(usage))):
        assert not any(secret in json.dumps(kept) for secret in ("48213", "5550123", "Ada"))


@pytest.mark.parametrize("step", [1, -1])
def test_a_report_that_gives_way_still_has_its_say(step, send, api):
    for usage in [USAGE | {"completion_tokens": 1, "hit_tokens": 5}, USAGE][::step]:
        send(EVENT | {"usage": usage})
    assert api("requests/r")["unread_usage"] == ["hit_tokens"]


def test_the_receipt_and_the_overview_name_the_field(send, admin_client):
    send(EVENT | {"timestamp": None, "usage": USAGE | {"hit_tokens": 5}})
    for path in (reverse("request", args=[Request.objects.get().pk]), "/"):
        assert "<code>hit_tokens</code>" in admin_client.get(path, follow=True).text
