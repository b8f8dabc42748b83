import json
from datetime import datetime
from decimal import Decimal
from types import SimpleNamespace

import pytest

from tests.client import sdks, wire
from tests.client.loopback import Reply
from tokenbook_client.capture.events import event_of


def test_an_sdk_object_brings_its_request_id(book, provider, sent):
    provider.will(Reply(wire.message(), headers={"request-id": "req_7"}))
    book.record(sdks.claude(provider.url).messages.create(**sdks.ASK_CLAUDE))
    [event] = sent()
    assert (event["response"]["usage"], event["upstream_request_id"]) == (wire.CLAUDE_USAGE, "req_7")
    assert wire.SECRET not in json.dumps(event)


@pytest.mark.parametrize("usage", [wire.RESPONSES_USAGE, SimpleNamespace(**wire.RESPONSES_USAGE)])
def test_bare_usage_gets_an_id_and_a_time(usage, book, sent):
    book.record(usage, model=wire.GPT)
    book.record(usage=usage, model=wire.GPT)
    first, second = sent()
    assert first["usage"] == second["usage"] == wire.RESPONSES_USAGE
    assert first["request_id"] != second["request_id"]
    assert first["timestamp"] <= second["timestamp"]


def test_a_langchain_message_is_known_by_the_providers_id_and_model(book, sent):
    metadata = {"id": "chatcmpl-1", "model_name": wire.GPT}
    book.record({"id": "lc_run-1", "response_metadata": metadata, "usage_metadata": {"input_tokens": 5}})
    assert sent()[0]["response"] == {"id": "chatcmpl-1", "model": wire.GPT, "usage_metadata": {"input_tokens": 5}}


def test_a_responses_own_time_stands(book, sent):
    book.record(wire.chat() | {"created": 1_700_000_000})
    assert "timestamp" not in sent()[0]


def test_fields_take_python_values(book, sent):
    when = datetime.fromisoformat("2026-08-01T12:00:00+02:00")
    book.record(wire.chat(), timestamp=when, billed_cost=Decimal("0.10"), url="https://relay.example/v1?key=1")
    [event] = sent()
    assert datetime.fromisoformat(event["timestamp"]) == when
    assert (event["billed_cost"], event["url"]) == ("0.10", "https://relay.example/v1")


def test_later_changes_to_the_response_are_not_sent(book, sent):
    response = {"usage": {"input_tokens": 5}}
    book.record(response)
    response["usage"]["input_tokens"] = 0
    assert sent()[0]["response"]["usage"] == {"input_tokens": 5}


def test_what_cannot_be_read_is_logged_and_counted_and_costs_no_other_event(book, inbox, caplog):
    book.record(wire.SECRET)
    book.record(wire.chat())
    assert book.flush()
    assert (len(inbox.events), book.stats.dropped) == (1, {"unreadable": 1})
    assert "not str" in caplog.text
    assert wire.SECRET not in caplog.text


@pytest.mark.parametrize("odd", [float("nan"), float("inf"), float("-inf"), Decimal("NaN")])
def test_a_number_that_json_lacks_is_unknown_and_loses_no_call(odd, book, sent):
    response = {"error": odd, "usage": {"input_tokens": 5, "cost": odd}}
    book.record(response, latency_ms=odd, billed_cost=odd, timestamp=odd, user=odd)
    book.record([response], fingerprint={"system": "a", "tools": float(odd)})
    whole, streamed = sent()
    assert [whole["response"]] == streamed["stream"] == [{"usage": {"input_tokens": 5}}]
    assert whole.keys().isdisjoint({"latency_ms", "billed_cost", "user"}) and whole["timestamp"] > 0
    assert (streamed["status"], streamed["fingerprint"]) == ("ok", {"system": "a", "tools": None})


def test_two_calls_with_one_short_id_in_one_second_stay_apart():
    answer = {"id": "chatcmpl-42", "created": 1786795200, "usage": {"prompt_tokens": 9, "completion_tokens": 1}}
    assert event_of(answer)["request_id"] != event_of(answer)["request_id"]
