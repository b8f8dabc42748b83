import gzip
import json
from itertools import permutations

import pytest
from django.db import OperationalError
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)

from ingest.intake import accept, inbox
from ingest.ledger.pruning import prune
from ingest.models import CallKey
from ingest.sources.otlp import traces
from tests.events import MODEL, MONTH, START
from tests.ingest.sources.support import FIXTURES, SECRET, rows, stored, tokens
from tokenbook_client.labels import name as client_label

PROTOBUF = "application/x-protobuf"
RESPONSE_ID = "msg_0123456789abcdefghijklmn"
GENAI = {
    "gen_ai.operation.name": "chat",
    "gen_ai.provider.name": "anthropic",
    "gen_ai.request.model": MODEL,
    "gen_ai.usage.input_tokens": 1700,
    "gen_ai.usage.cache_read.input_tokens": 1000,
    "gen_ai.usage.output_tokens": 30,
    "gen_ai.input.messages": SECRET,
}
SDK = GENAI | {"gen_ai.usage.cache_write.input_tokens": 500, "gen_ai.response.id": RESPONSE_ID}
OPENINFERENCE = {
    "openinference.span.kind": "LLM",
    "llm.model_name": MODEL,
    "llm.token_count.prompt": 1700,
    "llm.token_count.completion": 30,
    "llm.token_count.prompt_details.cache_read": 1000,
    "llm.token_count.prompt_details.cache_write": 500,
    "input.value": SECRET,
}
CALL = (200, 1000, 500, 30)


def span(number, attributes, parent=None, at=0, **fields):
    pairs = [
        {"key": key, "value": {"intValue" if isinstance(value, int) else "stringValue": str(value)}}
        for key, value in attributes.items()
    ]
    start = (START + at) * 10**9
    times = {"startTimeUnixNano": str(start), "endTimeUnixNano": start + 10**9}
    ids = {"traceId": "AB" * 16, "spanId": f"{number:016x}", "parentSpanId": f"{parent:016x}" if parent else ""}
    return ids | times | {"attributes": pairs, "unknownField": 1} | fields


def export(*spans):
    return json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]})


def as_protobuf(*spans):
    request = ExportTraceServiceRequest()
    added = request.resource_spans.add().scope_spans.add().spans
    for given in spans:
        ids = {"trace_id": bytes.fromhex(given["traceId"]), "span_id": bytes.fromhex(given["spanId"])}
        one = added.add(**ids, start_time_unix_nano=int(given["startTimeUnixNano"]))
        for pair in given["attributes"]:
            ((kind, value),) = pair["value"].items()
            one.attributes.add(
                key=pair["key"], value={"int_value": int(value)} if kind == "intValue" else {"string_value": value}
            )
    return request.SerializeToString()


@pytest.fixture
def in_any_order(post, new_project):
    """Sends spans together, and singly in every order, all twice. Returns the requests, which must not vary."""

    def send(*spans):
        results = []
        for batches in [[spans], *([[one] for one in order] for order in permutations(spans))]:
            project = new_project()
            for _ in range(2):
                for batch in batches:
                    assert post("/v1/traces", export(*batch), to=project).json() == {}
                results.append(rows(project))
        assert all(result == results[0] for result in results)
        return stored(project)

    return send


@pytest.mark.parametrize(
    "attributes",
    [
        SDK,
        GENAI | {"gen_ai.usage.cache_creation.input_tokens": 500},
        OPENINFERENCE,
        {
            "gen_ai.request.model": MODEL,
            "gen_ai.usage.prompt_tokens": 1700,
            "gen_ai.usage.completion_tokens": 30,
            "gen_ai.usage.cache_read_input_tokens": 1000,
            "gen_ai.usage.cache_creation_input_tokens": 500,
        },
    ],
)
def test_each_convention_gives_the_same_cost_in_both_encodings(post, project, attributes):
    call = span(1, attributes | {"session.id": "chat", "user.id": 7, "tokenbook.tags.feature": "search"})
    assert post("/v1/traces", export(call)).status_code == 200
    reply = post("/v1/traces", gzip.compress(as_protobuf(call)), PROTOBUF, **{"Content-Encoding": "gzip"})
    assert (reply.status_code, reply["Content-Type"], reply.content) == (200, PROTOBUF, b"")
    (request,) = stored(project)
    assert (tokens(request), request.cost) == (CALL, 21_500_000)
    assert (request.session_id, request.user, request.tags) == ("chat", "7", '{"feature":"search"}')
    assert (request.timestamp, request.latency_ms) == (START * 10**6, 1000)


@pytest.mark.parametrize(
    "parent",
    [
        OPENINFERENCE | {"openinference.span.kind": "AGENT"},
        GENAI | {"gen_ai.operation.name": "invoke_agent", "gen_ai.response.id": "a" * 30},
        {"gen_ai.usage.input_tokens": 3400, "traceloop.span.kind": "workflow"},
        GENAI | {"gen_ai.usage.input_tokens": 3400},
        {"http.route": "/chat"},
    ],
)
def test_a_parents_totals_are_not_added_to_its_childrens(in_any_order, parent):
    children = [span(n, OPENINFERENCE | {"session.id": "chat"}, parent=1, at=n) for n in (2, 3)]
    assert [tokens(request) for request in in_any_order(span(1, parent), *children)] == [CALL, CALL]


def test_wrappers_with_no_id_count_once_and_pass_on_their_labels(in_any_order):
    outer, inner = (
        span(1, OPENINFERENCE | {"session.id": "chat"}),
        span(2, OPENINFERENCE | {"user.id": "ada"}, parent=1),
    )
    (request,) = in_any_order(outer, inner, span(3, SDK, parent=2))
    assert (request.call_id, tokens(request), request.session_id, request.user) == (RESPONSE_ID, CALL, "chat", "ada")


def test_a_withdrawn_wrapper_gives_up_its_sessions_cold_start(in_any_order):
    chat = {"session.id": "chat"}
    later = span(3, SDK | chat | {"gen_ai.response.id": "b" * 30}, at=9)
    requests = in_any_order(span(1, OPENINFERENCE | chat), span(2, SDK, parent=1, at=1), later)
    assert [request.verdict for request in requests] == ["cold_start", "partial"]


def test_a_wrapper_stands_when_only_it_has_usage(in_any_order):
    failed = span(2, {"gen_ai.request.model": MODEL}, parent=1, at=1, status={"code": 2})
    assert [request.status for request in in_any_order(span(1, OPENINFERENCE), failed)] == ["ok", "error"]


def test_a_failed_call_is_one_error_that_costs_nothing(in_any_order):
    failure = {"status": {"code": 2, "message": SECRET}}
    spans = [span(n, {"gen_ai.request.model": MODEL}, parent=n - 1, **failure) for n in (1, 2)]
    assert [(request.status, request.cost) for request in in_any_order(*spans)] == [("error", 0)]


def test_a_copy_is_withdrawn_while_its_original_waits_for_a_worker(post, project, settings, monkeypatch):
    settings.REDIS_URL = "set"
    monkeypatch.setattr(inbox, "wake", lambda *_: None)
    post("/v1/traces", export(span(1, OPENINFERENCE | {"session.id": "chat"})))
    post("/v1/traces", export(span(2, SDK, parent=1)))
    inbox.drain(project.pk)
    assert [(request.call_id, request.session_id) for request in stored(project)] == [(RESPONSE_ID, "chat")]


@pytest.mark.parametrize(
    "output",
    [
        json.dumps({"id": RESPONSE_ID, "type": "message", "model": MODEL, "content": SECRET}),
        f'{{"id":"{RESPONSE_ID}","content":[{{"text":"{SECRET}',
        json.dumps({"generations": [[{"message": {"kwargs": {"response_metadata": {"id": RESPONSE_ID}}}}]]}),
    ],
)
def test_the_id_in_an_output_joins_unrelated_spans(in_any_order, output):
    assert len(in_any_order(span(1, OPENINFERENCE | {"output.value": output}), span(2, SDK))) == 1


def test_an_id_in_the_models_own_answer_is_not_a_response_id(in_any_order):
    answer = {"output.value": json.dumps({"id": SECRET * 3, "model": SECRET})}
    assert len(in_any_order(span(1, OPENINFERENCE | answer), span(2, OPENINFERENCE | answer))) == 2


@pytest.mark.parametrize(("address", "provider"), [("api.deepseek.com", "deepseek"), ("127.0.0.1", "openai")])
def test_a_known_address_names_the_biller(post, project, address, provider):
    post("/v1/traces", export(span(1, OPENINFERENCE | {"llm.system": "openai", "server.address": address})))
    assert stored(project)[0].provider == provider


def test_the_vercel_ai_sdks_steps_count_and_its_wrappers_do_not(post, project):
    post("/v1/traces", (FIXTURES / "vercel_traces.json").read_bytes())
    found = [(r.provider, r.session_id, r.user, tokens(r), r.cache_write_1h) for r in stored(project)]
    assert found == [("anthropic", "chat-1", "u1", (plain, 1000, 500, 30), 400) for plain in (240, 241)]


def test_an_inference_event_merges_with_its_span(post, project):
    call = span(1, GENAI)
    log = call | {"eventName": "gen_ai.client.inference.operation.details", "timeUnixNano": call["startTimeUnixNano"]}
    post("/v1/logs", json.dumps({"resourceLogs": [{"scopeLogs": [{"logRecords": [log]}]}]}))
    assert len(stored(project)) == 1
    post("/v1/traces", export(call))
    assert len(stored(project)) == 1


def test_a_bad_span_is_a_partial_success(post, project):
    spans = span(1, SDK), span(2, OPENINFERENCE, at=-START + 5)
    partial = post("/v1/traces", export(*spans)).json()["partialSuccess"]
    assert partial["rejectedSpans"] == "1" and "timestamp" in partial["errorMessage"]
    answer = ExportTraceServiceResponse.FromString(post("/v1/traces", as_protobuf(*spans), PROTOBUF).content)
    assert answer.partial_success.rejected_spans == 1
    assert len(stored(project)) == 1


@pytest.mark.parametrize("path", ["/v1/traces", "/v1/logs"])
def test_failures_are_status_messages_in_the_requests_encoding(post, path):
    reply = post(path, b"\xff\xff", PROTOBUF)
    assert reply.status_code == 400 and "not an OTLP export" in Status.FromString(reply.content).message
    for body in ("{", "[]", '{"resourceSpans": 1}'):
        reply = post(path, body)
        assert reply.status_code == 400 and reply.json()["message"]
    assert post(path, "{}", "text/plain").status_code == 415
    assert post(path, "{}", Authorization="Bearer wrong").status_code == 401
    assert post(path, gzip.compress(bytes(21 * 2**20)), PROTOBUF, **{"Content-Encoding": "gzip"}).status_code == 413
    assert post(path, "{}").status_code == 200


def test_an_exporter_is_told_to_retry_when_storage_is_down(post, monkeypatch):
    def fail(*_):
        raise OperationalError("database is locked")

    monkeypatch.setattr(accept, "record_or_set_aside", fail)
    reply = post("/v1/traces", as_protobuf(span(1, SDK)), PROTOBUF)
    assert (reply.status_code, reply["Retry-After"]) == (503, "5")


def test_a_call_takes_the_session_and_user_that_it_lacks_from_the_spans_above_it(post, project):
    calls = [span(4, GENAI, parent=3), span(5, GENAI | {"gen_ai.conversation.id": "own"}, parent=3, at=1)]
    above = [span(3, {}, parent=2), span(2, {"session.id": "chat"}, parent=1)]
    post("/v1/traces", export(*calls, *above, span(1, {"session.id": "outer", "user.id": "ada"}, parent=3)))
    assert [(request.session_id, request.user) for request in stored(project)] == [("chat", "ada"), ("own", "ada")]


def test_a_parent_that_ends_in_a_later_export_still_names_its_calls(post, project):
    post("/v1/traces", export(span(3, OPENINFERENCE, parent=2), span(4, SDK, parent=3), span(5, GENAI, parent=1, at=1)))
    for _ in range(2):
        post("/v1/traces", export(span(2, {}, parent=1), span(1, {"session.id": "chat", "user.id": "ada"})))
    found = [(r.session_id, r.user, r.status, r.verdict == "cold_start") for r in stored(project)]
    assert found == [("chat", "ada", "ok", True), ("chat", "ada", "ok", False)]


def test_a_call_with_no_id_inside_one_that_has_an_id_counts_once(post, project):
    post("/v1/traces", export(span(2, OPENINFERENCE, parent=1), span(1, SDK)))
    assert [(request.call_id, tokens(request)) for request in stored(project)] == [(RESPONSE_ID, CALL)]


def test_json_may_hold_nulls_and_times_with_an_exponent(post, project):
    empty = span(2, {}) | dict.fromkeys(("attributes", "name", "endTimeUnixNano")) | {"status": {"code": None}}
    assert post("/v1/traces", export(span(1, SDK, startTimeUnixNano=START * 1e9), empty)).json() == {}
    assert [request.timestamp for request in stored(project)] == [START * 10**6]


def test_an_export_larger_than_the_window_keeps_every_call_and_its_session(post, project, monkeypatch):
    monkeypatch.setattr(traces, "WINDOW", 2)
    calls, bad = [span(n, GENAI, parent=1, at=n) for n in (2, 3, 4)], span(5, GENAI, at=-START + 5)
    reply = post("/v1/traces", export(bad, *calls, span(1, {"session.id": "chat"})))
    assert reply.json()["partialSuccess"]["rejectedSpans"] == "1"
    assert [request.session_id for request in stored(project)] == ["chat"] * 3


def test_every_retry_inside_a_wrapper_gets_its_labels(in_any_order):
    retries = [span(n, GENAI | {"gen_ai.response.id": str(n) * 30}, parent=1, at=n) for n in (2, 3)]
    requests = in_any_order(span(1, OPENINFERENCE | {"user.id": "ada"}), *retries)
    assert [request.user for request in requests] == ["ada", "ada"]


def test_a_wrapper_with_no_usage_between_two_views_does_not_part_them(in_any_order):
    between = span(2, {"gen_ai.request.model": MODEL}, parent=1)
    requests = in_any_order(span(1, OPENINFERENCE), between, span(3, SDK, parent=2))
    assert [tokens(request) for request in requests] == [CALL]


def test_spans_that_name_each_other_as_parent_count_once(post, project):
    post("/v1/traces", export(span(1, OPENINFERENCE, parent=2), span(2, OPENINFERENCE, parent=1)))
    assert [tokens(request) for request in stored(project)] == [CALL]


def test_a_wrappers_id_finds_the_call_inside_it(post, api):
    post("/v1/traces", export(span(1, OPENINFERENCE)))
    (wrapper,) = api("requests")["results"]
    post("/v1/traces", export(span(2, SDK, parent=1)))
    assert [found["request_id"] for found in api("requests", q=wrapper["request_id"])["results"]] == [RESPONSE_ID]


@pytest.mark.parametrize("step", [1, -1])
def test_openllmetrys_output_count_yields_to_any_other(post, project, step):
    overstated = json.loads(export(span(1, SDK | {"gen_ai.usage.output_tokens": 31})))
    overstated["resourceSpans"][0]["scopeSpans"][0]["scope"] = {"name": "opentelemetry.instrumentation.anthropic"}
    for body in [json.dumps(overstated), export(span(2, SDK))][::step]:
        post("/v1/traces", body)
    assert [tokens(request) for request in stored(project)] == [CALL]


@pytest.mark.parametrize("label", ["u" * 201, "planner\n", "a\0b"])
@pytest.mark.parametrize("attribute", ["user.id", "session.id", "gen_ai.agent.name", "tokenbook.tags.team"])
def test_an_odd_label_is_cut_as_the_client_cuts_it(post, project, attribute, label):
    assert post("/v1/traces", export(span(1, SDK | {attribute: label}))).json() == {}
    (request,) = stored(project)
    tags = json.loads(request.tags or "{}")
    assert client_label(label) in (request.user, request.session_id, request.thread, *tags.values())


def test_too_many_tags_or_a_long_tag_name_lose_no_call(post, project):
    tags = {f"tokenbook.tags.{name}": "x" for name in ("a" * 300, *(f"t{n:02}" for n in range(60)))}
    assert post("/v1/traces", export(span(1, SDK | tags))).json() == {}
    assert len(json.loads(stored(project)[0].tags)) == 50


@pytest.mark.parametrize("first", [(0, 1), (1, 0), (1, 2), (2, 1), (0, 1, 2)])
def test_no_view_of_a_pruned_call_counts_again(post, project, api, first):
    views = [span(1, OPENINFERENCE), span(2, OPENINFERENCE, parent=1), span(3, SDK, parent=2)]
    for number in first:
        post("/v1/traces", export(views[number]))
    before = api(f"months/{MONTH}")["totals"]
    prune(project.pk, 2**62)
    assert not CallKey.objects.exists()
    for view in views:
        post("/v1/traces", export(view))
    assert api(f"months/{MONTH}")["totals"] == before and before["requests"] == 1
