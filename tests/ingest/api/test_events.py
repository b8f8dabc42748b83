import gzip
import json

import pytest
from django.utils import timezone

from ingest.models import Key, Request
from tests.events import event


@pytest.fixture
def post(client, project):
    ingest_key = Key.issue(project, "ingest")

    def post(body, kind="application/json", key=ingest_key, **headers):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        return client.post("/api/v1/events", body, kind, headers={"Authorization": f"Bearer {key}", **headers})

    return post


def test_every_body_form_is_accepted(post):
    lines = f"\ufeff{json.dumps(event('a'))}\r\n\r\n{json.dumps(event('b'))}".encode()
    replies = [
        post(lines, "application/x-ndjson; charset=utf-8"),
        post(event("c"), "application/x-www-form-urlencoded"),
        post(gzip.compress(json.dumps([event("d"), event("e")]).encode()), **{"Content-Encoding": "gzip"}),
        post([]),
    ]
    assert [(reply.status_code, reply.json()["accepted"]) for reply in replies] == [
        (202, 2),
        (202, 1),
        (202, 2),
        (202, 0),
    ]
    assert Request.objects.count() == 5


def test_a_bad_event_is_named_and_blocks_no_other(post):
    bad = [
        7,
        {"model": "m"},
        event("x" * 201),
        event("b", billed_cost="NaN"),
        event("c", tags=["a"]),
        event("d", latency_ms=-1),
    ]
    answer = post([*bad, event("good")]).json()
    fields = ["event", "usage", "request_id", "billed_cost", "tags", "latency_ms"]
    assert [(row["index"], row["error"].split(":")[0]) for row in answer["rejected"]] == list(enumerate(fields))
    assert answer["accepted"] == 1
    assert post(bad).status_code == 400


def test_a_broken_line_spoils_only_itself(post):
    answer = post(b'{"cut\n' + json.dumps(event("a")).encode(), "application/x-ndjson").json()
    assert (answer["accepted"], answer["rejected"][0]["index"]) == (1, 0)


def test_half_a_surrogate_pair_in_message_text_loses_nothing(post):
    body = {"content": "cut \ud83d here, \\ud83d and 😀", "usage": {"input_tokens": 1, "output_tokens": 1}}
    assert post({"response": body, "user": "😀"}).status_code == 202
    assert Request.objects.get().user == "😀"


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b" ", 400),
        (b"{}\n{}", 400),
        (b"[" * 100_000, 400),
        (b"[" + b"0," * 10_000 + b"0]", 413),
        (b"[" + b"0," * 900_000 + b"0]", 413),
        (b" " * 21_000_000, 413),
    ],
    ids=["empty", "lines as JSON", "deep", "many", "very many", "large"],
)
def test_a_body_that_cannot_be_taken_is_refused_with_its_cause(post, body, status):
    reply = post(body)
    assert reply.status_code == status
    assert reply.json()["detail"]


def test_only_a_live_ingest_key_writes(post, project):
    assert post(event("a"), key=Key.issue(project, "read")).status_code == 403
    assert post(event("a"), key="wrong").status_code == 401
    Key.objects.update(revoked_at=timezone.now())
    assert post(event("a")).status_code == 401
    assert not Request.objects.exists()


def test_numbers_that_json_lacks_lose_no_event(post, api):
    odd = event("odd", response={"logprobs": [float("-inf"), float("nan")], "text": "NaN"}, user='NaN "Infinity"')
    assert post(json.dumps([event("a"), odd]).encode()).json() == {"accepted": 2, "rejected": []}
    assert api("requests/odd")["user"] == 'NaN "Infinity"'


def test_brackets_inside_text_are_not_objects(post):
    assert post(json.dumps(event("a", response={"text": "{[" * 600_000})).encode()).status_code == 202
