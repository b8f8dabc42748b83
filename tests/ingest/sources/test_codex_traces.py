import json

import pytest

from tests.events import MODEL, START
from tests.ingest.sources.support import import_usage, stored, write
from tests.ingest.sources.test_codex import begin, record

USAGE = {"input_tokens": 500, "cache_read.input_tokens": 50, "cache_write.input_tokens": 0, "output_tokens": 5}
SPAN = {  # as Codex 0.177 exports it: at the end of the answer, with no model and no id
    "name": "handle_responses",
    "traceId": "ab" * 16,
    "spanId": "cd" * 8,
    "startTimeUnixNano": str((START + 9) * 10**9),
    "endTimeUnixNano": str((START + 9) * 10**9 + 4_000_000),
    "attributes": [{"key": f"gen_ai.usage.{name}", "value": {"intValue": str(n)}} for name, n in USAGE.items()],
}


@pytest.mark.parametrize("step", [1, -1])
def test_a_rollout_and_codexs_own_span_of_a_call_count_once(post, project, tmp_path, step):
    export = json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": [SPAN]}]}]})
    rollout = write(tmp_path / "a.jsonl", *begin("a"), record(9, 5))
    for send in [lambda: post("/v1/traces", export), lambda: import_usage(project, rollout)][::step] * 2:
        send()
        assert len(stored(project)) == 1
    (request,) = stored(project)
    assert (request.model, request.session_id, request.output, request.flags) == (MODEL, "a", 5, 0)


@pytest.mark.parametrize("step", [1, -1])
def test_the_provider_that_its_telemetry_names_stands_over_the_rollouts(post, project, tmp_path, step):
    resource = {"attributes": [{"key": "tokenbook.provider", "value": {"stringValue": "a-relay"}}]}
    export = json.dumps({"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": [SPAN]}]}]})
    rollout = write(tmp_path / "a.jsonl", *begin("a"), record(9, 5))
    for send in [lambda: post("/v1/traces", export), lambda: import_usage(project, rollout)][::step]:
        send()
    assert [request.provider for request in stored(project)] == ["a-relay"]
