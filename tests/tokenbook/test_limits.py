"""Huge bodies are refused by a server whose processes may not grow past a cap."""

import gzip
import resource
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import pytest
from opentelemetry.proto.trace.v1.trace_pb2 import ResourceSpans, TracesData

from tests.events import event
from tests.server import Server, wait_for

MB = 1024 * 1024
CAP = 400 * MB
ZEROS = gzip.compress(bytes(10 * MB))


def filled(start, piece, end, size=19 * MB):
    return gzip.compress(start + piece * (size // len(piece)) + end, 1)


BODIES = {
    "two gigabytes in two megabytes": (lambda: ZEROS * 200, 413, "20 MB"),
    "millions of events": (lambda: filled(b"[", b"0,", b"0]"), 413, "10,000 events"),
    "millions of objects": (lambda: filled(b'{"stream": [', b"{},", b"{}]}"), 413, "objects and arrays"),
    "endless nesting": (lambda: filled(b"", b"[", b""), 413, "objects and arrays"),
    "deep nesting": (lambda: filled(b'{"usage": ', b'{"a":', b"", MB), 400, "nested too deeply"),
    "a vast usage": (lambda: filled(b'{"usage": {"a": [', b'{"input_tokens":1000},', b"{}]}}", 2 * MB), 400, "1 MB"),
}


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("limits")) as server:
        key, pid = server.manage("create_key", "shop"), server.processes[0].pid
        for worker in wait_for(Path(f"/proc/{pid}/task/{pid}/children").read_text).split():
            resource.prlimit(int(worker), resource.RLIMIT_DATA, (CAP, CAP))
        yield server, key


@pytest.fixture
def post(capped):
    server, key = capped

    def send(body, encoding="gzip"):
        headers = {"Authorization": f"Bearer {key}", "Content-Encoding": encoding}
        reply = server.http.post("/api/v1/events", content=body, headers=headers)
        assert server.post(key, event("still-serving")).status_code == 202
        return reply

    return send


@pytest.mark.parametrize("name", BODIES)
def test_a_small_body_that_unpacks_to_a_huge_one_is_refused_with_the_reason(post, name):
    body, status, reason = BODIES[name]
    reply = post(body())
    assert (reply.status_code, reason in reply.text) == (status, True), reply.text


def test_protobuf_is_refused_for_its_number_of_messages_and_not_for_long_text(capped):
    server, key = capped
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/x-protobuf"}
    empty_spans = ResourceSpans(scope_spans=[{"spans": [{}] * 1000}] * 100)
    one_long_span = ResourceSpans(scope_spans=[{"spans": [{"name": "x" * 200_000, "start_time_unix_nano": 1}]}])
    for resource_spans, status in ((empty_spans, 413), (one_long_span, 200)):
        body = TracesData(resource_spans=[resource_spans]).SerializeToString() * 90
        assert server.http.post("/v1/traces", content=body, headers=headers).status_code == status


def test_an_oversized_body_is_refused_with_or_without_a_declared_length(post):
    assert post(b" " * (21 * MB), "identity").status_code == 413
    assert post((b" " * MB for _ in range(21)), "identity").status_code == 413


def test_a_declared_length_is_refused_before_the_body_is_sent(capped):
    server, key = capped
    with closing(HTTPConnection("127.0.0.1", server.port, timeout=10)) as link:
        link.request("POST", "/api/v1/events", headers={"Authorization": f"Bearer {key}", "Content-Length": 10**10})
        assert link.getresponse().status == 413


def test_a_sender_that_writes_before_it_reads_hears_why_it_was_refused(capped):
    server, key = capped
    with closing(HTTPConnection("127.0.0.1", server.port, timeout=30)) as link:
        for secret, status in ((key, 413), ("wrong", 401)):
            link.request("POST", "/api/v1/events", bytes(40 * MB), {"Authorization": f"Bearer {secret}"})
            reply = link.getresponse()
            assert (reply.status, b"detail" in reply.read()) == (status, True)
