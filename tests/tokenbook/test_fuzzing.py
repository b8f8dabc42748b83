"""No body gets a 500, and whatever is accepted is recorded and can be shown."""

import gzip
import json
import re
import uuid
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ingest.formats
from bench.traffic import Traffic
from ingest.calls.event import Event
from ingest.ledger.verify import verify
from ingest.models import FailedEvent, Key, Request

# The names that the parsers look for, so that random objects get past their first test.
SOURCE = "".join(path.read_text() for path in sorted(Path(ingest.formats.__file__).parent.glob("*.py")))
WORDS = st.sampled_from(sorted({*re.findall(r"[A-Za-z]\w{1,40}", " ".join(re.findall(r'"(.*?)"', SOURCE)))}))
EDGES = st.sampled_from([0, -1, 2**31, 2**63, -(2**63) - 1, 10**30, 1e308, 5e-324, "", "\0", "\ud800", "1e99", "NaN"])
SCALARS = EDGES | st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=12) | WORDS
VALUES = SCALARS | st.recursive(SCALARS, lambda v: st.lists(v, max_size=3) | st.dictionaries(WORDS, v, max_size=4))
REAL = [json.dumps(event | {"timestamp": 1786795200 + n}) for n, event in enumerate(Traffic(1, 60).batch(60))]


def objects(value):
    if isinstance(value, dict):
        yield value
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from objects(inner)


@st.composite
def damaged_events(draw):
    event = json.loads(draw(st.sampled_from(REAL)))
    for _ in range(draw(st.integers(1, 4))):
        target = draw(st.sampled_from(list(objects(event))))
        names = Event.__struct_fields__ if target is event else [*target, draw(WORDS)]
        target[draw(st.sampled_from(names))] = draw(VALUES)
    return event


@pytest.fixture
def post(client, project):
    key = Key.issue(project, "ingest")

    def send(body, kind="application/json", **headers):
        reply = client.post("/api/v1/events", body, kind, headers={"Authorization": f"Bearer {key}", **headers})
        assert reply.status_code in (202, 400), reply.text
        assert not list(FailedEvent.objects.values_list("error", "report"))
        return reply

    return send


def test_damaged_events_are_recorded_or_rejected_and_harm_no_other(post, project, admin_client):
    @settings(max_examples=250)
    @given(st.lists(damaged_events(), min_size=1, max_size=4))
    def check(events):
        good = {"request_id": uuid.uuid4().hex, "usage": {"input_tokens": 1}}
        post("\n".join(map(json.dumps, [*events, good])), "application/x-ndjson")
        assert Request.objects.filter(call_id=good["request_id"]).exists()

    check()
    assert not verify(project.pk).differences
    assert admin_client.get("/api/v1/requests", {"limit": 1000}).status_code == 200
    for pk in Request.objects.exclude(model="").values_list("pk", flat=True)[:100]:
        assert admin_client.get(f"/requests/{pk}").status_code == 200


def test_damaged_bytes_are_refused_or_read(post):
    @settings(max_examples=150)
    @given(st.sampled_from(REAL), st.integers(0, 400), st.integers(0, 20), st.binary(max_size=8), st.booleans())
    def check(text, at, cut, junk, zipped):
        body = gzip.compress(text.encode(), mtime=0) if zipped else text.encode()
        post(body[:at] + junk + body[at + cut :], **{"Content-Encoding": "gzip" if zipped else ""})

    check()
