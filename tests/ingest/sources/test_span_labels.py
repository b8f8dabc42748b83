"""The labels that apps already give their tracers."""

import json
import random
from datetime import timedelta
from itertools import permutations

import pytest
import time_machine
from django.utils import timezone
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from dashboard.erasure import erase
from ingest.ledger.erasure import ERASED, EndUser
from ingest.ledger.identity import ancestors
from ingest.models import Ancestor
from tests.events import START
from tests.ingest.sources.support import FIXTURES, SECRET, rows, stored
from tests.ingest.sources.test_otlp import GENAI, OPENINFERENCE, PROTOBUF, SDK, export, span

TENANT = "tokenbook.tags.tenant"


def tags(request):
    return json.loads(request.tags or "{}")


def export_from(resource, *spans, scope=""):
    scoped = {"scope": {"name": scope}, "spans": spans}
    return json.dumps({"resourceSpans": [{"resource": span(0, resource), "scopeSpans": [scoped]}]})


def with_list(given, name, *words):
    given["attributes"].append({"key": name, "value": {"arrayValue": {"values": [{"stringValue": w} for w in words]}}})
    return given


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ({"ai.telemetry.functionId": "sum", "ai.telemetry.metadata.seats": 3}, {"function": "sum", "seats": "3"}),
        ({"ai.settings.context.tenant": "Acme Ltd"}, {"tenant": "Acme Ltd"}),
        ({"metadata": '{"tenant": "acme", "trial": true, "none": null}'}, {"tenant": "acme", "trial": "true"}),
        (
            {"metadata": '{"ls_provider": "a", "langgraph_step": 4, "langgraph_node": "a"}'},
            {"langgraph_node": "a"},
        ),
        ({"metadata.context": "checkout", "tag.tags": '["beta"]'}, {"context": "checkout", "beta": "true"}),
        ({"traceloop.association.properties.plan": "pro"}, {"plan": "pro"}),
        ({"metadata": '{"tenant": "acme"}', TENANT: "globex"}, {"tenant": "globex"}),
        ({"metadata": "{", "tag.tags": "[1, {}]", "tags": "["}, {}),
        ({"metadata": "[1]", "metadata_size": 3, "tagset": "a"}, {}),
    ],
)
def test_metadata_becomes_tags(post, project, attributes, expected):
    assert post("/v1/traces", export(span(1, SDK | attributes))).json() == {}
    assert [tags(request) for request in stored(project)] == [expected]


def test_text_in_metadata_is_never_kept(post, project):
    text = {
        "note": SECRET * 8,
        "gist": f"do tell me about the {SECRET}",
        "lines": f"{SECRET}\nb",
        "userPrompt": SECRET,
    }
    text |= {"api_key": SECRET, "nested": f'{{"a": "{SECRET}"}}', SECRET * 8: "a"}
    attributes = {f"ai.telemetry.metadata.{name}": value for name, value in text.items()}
    attributes["metadata"] = json.dumps(text | {"history": [SECRET], "doc": {"a": SECRET}})
    post("/v1/traces", export(span(1, attributes), with_list(span(2, SDK | attributes, 1), "tag.tags", SECRET * 8)))
    assert [tags(request) for request in stored(project)] == [{}] and not Ancestor.objects.exists()


def test_a_session_or_user_in_metadata_is_no_tag(post, project):
    post("/v1/traces", export(span(1, SDK | {"metadata": '{"thread_id": "chat", "user_id": 7}'})))
    assert [(r.session_id, r.user, tags(r)) for r in stored(project)] == [("chat", "7", {})]


def test_a_list_of_tags_is_read_in_both_encodings(post, project):
    post("/v1/traces", export(with_list(span(1, OPENINFERENCE), "tag.tags", "beta", "feature:search")))
    request = ExportTraceServiceRequest()
    added = request.resource_spans.add().scope_spans.add().spans.add(trace_id=b"t" * 16, span_id=b"s" * 8)
    added.attributes.add(key="gen_ai.request.model", value={"string_value": "m"})
    words = [{"string_value": "beta"}, {"int_value": 1}, {"string_value": "feature:search"}]
    added.attributes.add(key="tag.tags", value={"array_value": {"values": words}})
    post("/v1/traces", request.SerializeToString(), PROTOBUF)
    assert [tags(request) for request in stored(project)] == [{"beta": "true", "feature": "search"}] * 2


def test_the_ai_sdks_function_is_a_tag_in_versions_6_and_7(post, project):
    post("/v1/traces", (FIXTURES / "vercel_traces.json").read_text())
    agent = span(1, {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "summarize"})
    post("/v1/traces", export_from({}, agent, span(2, SDK, parent=1), scope="gen_ai"))
    assert [tags(request).get("function") for request in stored(project)] == ["summarize", "f", "f"]


def test_a_call_has_the_release_of_its_own_service(post, project):
    post("/v1/traces", export_from({"service.name": "gateway", "service.version": "9"}, span(1, {TENANT: "acme"})))
    post("/v1/traces", export_from({"service.version": "1.42"}, span(2, SDK, parent=1)))
    assert [tags(request) for request in stored(project)] == [{"release": "1.42", "tenant": "acme"}]


def test_the_nearest_span_names_each_label_in_any_order(post, new_project):
    spans = [
        span(1, {TENANT: "outer", "tokenbook.tags.plan": "pro", "user.id": "ada"}),
        span(2, {}, parent=1),
        span(3, {TENANT: "inner", "session.id": "chat"}, parent=2),
        span(4, SDK | {"tokenbook.tags.own": "yes"}, parent=3),
    ]
    for order in permutations(spans):
        project = new_project()
        for one in order:
            post("/v1/traces", export(one), to=project)
        found = [(r.session_id, r.user, tags(r)) for r in stored(project)]
        assert found == [("chat", "ada", {"own": "yes", "plan": "pro", "tenant": "inner"})]


@pytest.mark.parametrize("seed", range(12))
def test_any_batching_of_a_trace_gives_the_rows_of_one_export(post, project, new_project, seed):
    pick, spans = random.Random(seed), []
    for n in range(1, 15):
        labels = {name: f"v{n}" for name in (TENANT, "metadata.plan", "user.id") if pick.random() < 0.25}
        parent = pick.randint(1, min(n - 1, 8)) if n > 1 else None
        spans.append(span(n, labels | (GENAI if n > 8 else {}), parent, at=9 * n))
    post("/v1/traces", export(*spans))
    other, sent = new_project(), pick.sample(spans * 2, 2 * len(spans))
    while sent:
        size = pick.randint(1, 4)
        post("/v1/traces", export(*sent[:size]), to=other)
        del sent[:size]
    assert rows(other) == rows(project) and len(rows(project)) == 6


def test_a_wrappers_tag_stands_over_that_of_the_span_above_it(post, new_project):
    spans = [span(1, {TENANT: "z", "metadata.a": 1}), span(2, OPENINFERENCE | {TENANT: "m"}, 1), span(3, SDK, 2)]
    for order in permutations(spans):
        project = new_project()
        for one in order:
            post("/v1/traces", export(one), to=project)
        assert [tags(request) for request in stored(project)] == [{"a": "1", "tenant": "m"}]


def test_a_loop_of_spans_in_separate_exports_ends(post, project):
    for one in (span(1, {TENANT: "acme"}, parent=2), span(2, {}, parent=1), span(3, SDK, parent=2)):
        post("/v1/traces", export(one))
    assert [tags(request) for request in stored(project)] == [{"tenant": "acme"}]


def test_spans_are_kept_only_while_they_may_label_a_call(post, project):
    query = span(4, {"db.system": "redis"}, parent=3, endTimeUnixNano=START * 10**9 + 10**6)
    post("/v1/traces", export(span(1, {}), span(2, {}, parent=1), span(3, {"user.id": "ada"}, parent=1), query))
    ancestors.forget_old()
    assert Ancestor.objects.count() == 1
    with time_machine.travel(timezone.now() + timedelta(hours=7)):
        ancestors.forget_old()
    assert not Ancestor.objects.exists()


def test_an_erased_user_does_not_come_back_from_a_kept_span(post, project):
    post("/v1/traces", export(span(1, {"user.id": "ada"})))
    erase(project, EndUser("ada"), "test")
    post("/v1/traces", export(span(2, SDK, parent=1)))
    assert [request.user for request in stored(project)] == [ERASED]


def test_a_named_provider_stands_over_the_protocol_and_over_another_report(post, new_project):
    plain = export(span(1, SDK | {"server.address": "api.anthropic.com", "gen_ai.usage.output_tokens": 31}))
    named = export_from({"tokenbook.provider": "a-relay"}, span(2, SDK | {"server.address": "api.anthropic.com"}))
    for order in permutations((plain, named)):
        project = new_project()
        for body in order:
            post("/v1/traces", body, to=project)
        assert [request.provider for request in stored(project)] == ["a-relay"]


def test_claude_codes_telemetry_can_name_a_provider_and_tags(post, project):
    for line in (FIXTURES / "claude_logs.jsonl").read_text().splitlines():
        body = json.loads(line)
        for logs in body["resourceLogs"]:
            logs["resource"] = span(0, {"tokenbook.provider": "a-relay", TENANT: "acme"})
        post("/v1/logs", json.dumps(body))
    assert {(request.provider, tags(request)["tenant"]) for request in stored(project)} == {("a-relay", "acme")}


def test_a_responses_headers_name_the_served_model_the_lifetime_and_the_request(post, project):
    headers = {"x_ms_served_model": "served", "msh-usage-cache-write-tokens-1h": "400", "x-oneapi-request-id": "r1"}
    call = span(1, SDK)
    for name, value in (headers | {"set-cookie": SECRET}).items():
        with_list(call, f"http.response.header.{name}", value)
    post("/v1/traces", export(call))
    assert [(r.model, r.cache_write_1h, r.upstream_request_id) for r in stored(project)] == [("served", 400, "r1")]
