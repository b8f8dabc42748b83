"""The cases that the JavaScript client passes too. `fixtures/README.md` has their format."""

import json
from pathlib import Path

import httpx2
import pytest

from tokenbook_client.capture.scrub import scrub

FIXTURES = Path(__file__).parent / "fixtures"


def cases(name):
    found = [json.loads(line) for line in (FIXTURES / name).read_text().splitlines()]
    return pytest.mark.parametrize("case", found, ids=lambda case: case["name"])


def parts_of(response):
    return response.get("parts") or [json.dumps(response["json"])]


def play(book, case):
    """Makes the case's request through a tracked client, and returns the text that the app gets."""
    request, response = case["request"], case["response"]
    parts = parts_of(response)
    answer = httpx2.Response(response["status"], headers=response["headers"], content=map(str.encode, parts))
    client = book.track(httpx2.Client(transport=httpx2.MockTransport(lambda _: answer)))
    form = {"data": request["form"], "files": {"file": b"swordfish"}} if "form" in request else {}
    with book.session("fixture"):
        return client.request(
            request["method"], request["url"], json=request.get("json"), headers=request.get("headers"), **form
        ).text


def without_what_varies(event):
    return {key: value for key, value in event.items() if key not in ("timestamp", "latency_ms", "request_id")}


@cases("bodies.jsonl")
def test_a_body_keeps_only_the_allowlist(case):
    assert scrub(case["body"]) == case["kept"]


@cases("calls.jsonl")
def test_a_call_gives_its_events(case, book, sent):
    response = case["response"]
    assert play(book, case) == case.get("app_sees", "".join(parts_of(response)))
    assert list(map(without_what_varies, sent())) == case["events"]
    assert "swordfish" not in json.dumps(sent())
