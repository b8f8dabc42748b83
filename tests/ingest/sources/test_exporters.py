"""The real OpenTelemetry SDK, exporter and instrumentations, around the real providers' SDKs, to a real server."""

import os
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import pytest

from tests.client import wire
from tests.client.loopback import Loopback, Reply

ROOT = Path(__file__).parents[3]


@pytest.mark.parametrize(
    ("library", "setting"),
    [
        ("openinference", "TOKENBOOK_KEY"),
        ("openinference", "OPENINFERENCE_HIDE_OUTPUTS"),
        ("openllmetry", "TOKENBOOK_KEY"),
    ],
)
def test_a_call_that_several_tracers_see_counts_once(server, library, setting):
    key, read_key = server.keys(f"{library}-{setting}")
    env = {
        "PYTHONPATH": os.pathsep.join(map(str, (ROOT, ROOT / "client/src"))),
        "OTEL_EXPORTER_OTLP_ENDPOINT": server.url,
        "OTEL_EXPORTER_OTLP_HEADERS": f"Authorization=Bearer%20{key}",
        "OTEL_EXPORTER_OTLP_COMPRESSION": "gzip",
        "TOKENBOOK_URL": server.url,
        setting: key if setting == "TOKENBOOK_KEY" else "true",
    }
    failures = [Reply({"error": {"message": wire.SECRET}}, 400)] * (library == "openinference")
    with Loopback() as mock:
        mock.will(*failures, wire.message(), wire.sse(wire.message_chunks()), wire.chat(), wire.response())
        subprocess.run(
            [sys.executable, Path(__file__).with_name("traced_app.py"), library, mock.url], env=env, check=True
        )

    requests = server.get(read_key, "requests")["results"][::-1]
    claude, gpt = Decimal("0.00135"), Decimal("0.000123")
    assert [Decimal(request["cost"]) for request in requests] == [0] * len(failures) + [claude, claude, gpt, gpt]
    assert {request["session_id"] for request in requests} == {"chat"}
    assert wire.SECRET not in str(requests)
    totals = server.get(read_key, "sessions/chat")
    assert (totals["tokens"]["input"], totals["tokens"]["cache_read"], totals["exempt_input"]) == (4800, 4000, 400)
