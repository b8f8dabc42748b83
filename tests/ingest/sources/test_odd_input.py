"""Real payloads with one value swapped for one of another kind are taken or refused, and never crash."""

import json
import random

import pytest

from ingest.models import FailedEvent
from tests.ingest.sources.support import FIXTURES, stored

ODD = [None, True, -1, 10**30, 1e308, "", "x" * 300, "a\0b", "\ud83d", "NaN", [], [{}], {}, {"doubleValue": "NaN"}]


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def slots(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from slots(value[key])


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/v1/traces", lines(FIXTURES / "vercel_traces.json")[0]),
        ("/v1/logs", lines(FIXTURES / "claude_gateway_logs.json")[0]),
        ("/api/v1/litellm", json.loads((FIXTURES / "litellm.json").read_text())[0]),
        ("/api/v1/agent-logs", {"lines": lines(next((FIXTURES / "claude_gateway").iterdir()))}),
        ("/api/v1/agent-logs", {"lines": lines(min((FIXTURES / "codex").iterdir()))}),
    ],
)
def test_no_value_crashes_a_source(post, project, path, body):
    pick, places = random.Random(1), list(slots(body))
    for _ in range(60):
        holder, key = pick.choice(places)
        kept, holder[key] = holder[key], pick.choice(ODD)
        assert post(path, json.dumps(body)).status_code in (200, 202, 400)
        holder[key] = kept
    assert stored(project) and not FailedEvent.objects.exists()
