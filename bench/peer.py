"""MLflow's tracing server on its default SQLite store, for a ratio taken in the same run."""

import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

import httpx

from bench.load import post_all, show
from bench.spans import span_batches
from tests.server import Server, wait_for

SPANS = 10_000
OFFLINE = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
}


def mlflow_rate(python: Path, folder: Path) -> float:
    """Spans a second, stored and costed. One connection is its best: it has one worker, and answers when done."""
    store, peer = folder / "mlflow.db", Server(folder, (str(python), "-m", "mlflow"), **OFFLINE)
    headers = {"Content-Type": "application/x-protobuf", "x-mlflow-experiment-id": "0"}

    def is_up() -> bool:
        with suppress(httpx.TransportError):
            return peer.http.get("/health").is_success
        return False

    try:
        peer.spawn("server", "--port", peer.port, "--workers", 1, "--backend-store-uri", f"sqlite:///{store}")
        wait_for(is_up, 180)
        post_all(peer.port, "/v1/traces", headers, span_batches(500, seed=0), 1)
        bodies, began = span_batches(SPANS, seed=1), time.perf_counter()
        post_all(peer.port, "/v1/traces", headers, bodies, 1)
        rate = SPANS / (time.perf_counter() - began)
    finally:
        peer.kill()
    with closing(sqlite3.connect(store)) as database:
        (costed,) = database.execute("SELECT count(*) FROM spans WHERE total_cost > 0").fetchone()
    show("MLflow, OTLP spans", f"{rate:,.0f}/s ({costed:,} of {SPANS + 500:,} costed)")
    return rate
