"""Schemathesis calls every operation in the published schema, and holds the answers to it."""

import subprocess
import sys
import time

import pytest

from tests.events import event
from tests.server import Server

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("schema")) as server:
        ingest, read = server.keys("shop")
        fields = {"timestamp": time.time(), "session_id": "0", "model": "claude-sonnet-4-6"}
        server.post(ingest, [event("0", write=2000, **fields), event("1", **fields), event("unpriced")])
        yield server, {"POST": ingest, "GET": read}


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_every_operation_answers_as_its_schema_says(keys, method):
    server, key = keys[0], keys[1][method]
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/api/v1/schema", "--no-color"]
    options = ["--seed=1", "--max-examples=25", "--phases=coverage,fuzzing", "--generation-database=none"]
    scope = [f"--include-method={method}", f"--checks={CHECKS}", f"--header=Authorization: Bearer {key}"]
    done = subprocess.run([*command, *options, *scope], cwd=server.folder, capture_output=True, text=True)
    assert done.returncode == 0 and " passed" in done.stdout, done.stdout + done.stderr + server.log.read_text()
    assert "Traceback" not in server.log.read_text()
